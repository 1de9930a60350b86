// A table that fills row by row, from a run's `columns` and `row` events.
import { dialog, fill, h, icon } from "../dom.js";
import { count } from "../words.js";
import { exportLink } from "./actions.js";
import { marked, pdfPage } from "./source.js";

const isDoubtful = ({ sure, value, note }) => !sure && (value !== null || Boolean(note));

function shown({ value, digits }) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  return Array.isArray(value) ? value.join("; ") : digits || String(value ?? "–");
}

function openCell(row, column, cell) {
  const { value, quote, place, note } = cell;
  const at = value === null ? -1 : quote.indexOf(shown(cell));
  const start = [...quote.slice(0, at)].length;
  const found = at < 0 ? [] : [{ start, end: start + [...shown(cell)].length }];
  dialog(
    `${column}: ${shown(cell)}`,
    h("p.help", [row.name, place].filter(Boolean).join(" · ")),
    isDoubtful(cell) && h("p.note", note || "This is doubtful. Check it against its document."),
    quote && h("blockquote.passage", { dir: "auto" }, marked(quote, found)),
    pdfPage(row.source, place.match(/\bpage (\d+)/)?.[1], [quote]),
  );
}

function cellOf(row, column, kind) {
  const cell = row.cells[column];
  const doubt = isDoubtful(cell) && h("span.doubt", { role: "img", "aria-label": "doubtful" }, "?");
  const opens = { type: "button", onclick: () => openCell(row, column, cell) };
  return h(
    `td.${doubt ? "doubtful" : ""}`,
    { "data-kind": kind, "data-column": column },
    cell.quote || doubt
      ? h("button.value", opens, shown(cell), doubt)
      : h("span.value", shown(cell)),
  );
}

export class Table {
  #columns = [];
  #documents = 0;
  #doubts = 0;
  #positions = [];
  #head = h("tr");
  #body = h("tbody");
  #standing = h("p.help", { role: "status" });
  #downloads = h("div.row");
  element = h(
    "section.card.stack.result",
    { "aria-label": "The table" },
    h("div.scrolls", { tabindex: 0 }, h("table.grid-table.filled", h("thead", this.#head), this.#body)),
    this.#standing,
    this.#downloads,
  );

  get isShown() {
    return this.#columns.length > 0;
  }

  update(events) {
    for (const { kind, data } of events) {
      if (kind === "columns" && data.columns) this.#begin(data);
      if (kind === "row" && data.row?.cells && this.isShown) this.#add(data.row, data.position ?? data.row.source);
    }
    if (!this.isShown || !events.length) return;
    const doubts = this.#doubts > 0 && `${count(this.#doubts, "cell")} to check, marked with ?`;
    const read = `${this.#positions.length} of ${count(this.#documents, "document")}`;
    fill(this.#standing, [read, doubts, "A cell opens its quote."].filter(Boolean).join(" · "));
  }

  offerDownloads(run) {
    const names = { xlsx: "Excel", csv: "CSV" };
    const formats = Object.keys(names).filter((format) => run.formats.includes(format));
    fill(
      this.#downloads,
      formats.map((format) => exportLink(run, { format }, names[format])),
    );
  }

  #begin({ columns, documents }) {
    [this.#columns, this.#documents] = [Object.entries(columns), documents];
    fill(
      this.#head,
      h("th", { scope: "col" }, "Document"),
      this.#columns.map(([name, kind]) => h("th", { scope: "col", "data-kind": kind }, name)),
    );
  }

  /** Rows finish in any order, and stand in that of their positions, or else of their files. */
  #add(row, position) {
    const at = this.#positions.findLastIndex((other) => other <= position) + 1;
    this.#positions.splice(at, 0, position);
    this.#doubts += Object.values(row.cells).filter(isDoubtful).length;
    const problem = row.problem && h("small.problem", icon("warning"), row.problem);
    const cells = this.#columns.map(([column, kind]) => cellOf(row, column, kind));
    const line = h("tr", h("th", { scope: "row" }, row.name, problem), cells);
    this.#body.insertBefore(line, this.#body.children[at] ?? null);
  }
}
