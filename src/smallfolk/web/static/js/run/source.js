// Where a quote comes from: its passage, and its page if that is a PDF's.
import { getFile } from "../api.js";
import { dialog, h, link } from "../dom.js";
import { fileName } from "../words.js";

const LEAD_IN = 60;

export const sourceName = ({ name, title, source }) =>
  name || (/^https?:/i.test(source) && title) || fileName(source);

/** Text with these parts marked. Their offsets count code points. */
export function marked(text, parts) {
  const [letters, pieces] = [[...text], []];
  let at = 0;
  for (const { start, end } of parts.toSorted((a, b) => a.start - b.start)) {
    if (end <= at) continue;
    pieces.push(
      letters.slice(at, start).join(""),
      h("mark", letters.slice(Math.max(at, start), end).join("")),
    );
    at = end;
  }
  return [pieces, letters.slice(at).join("")];
}

/** A passage that is a table ends with a line for each row. */
function table({ passage, table: { caption, columns, rows } }, quotes) {
  const lines = rows.map((cells) => [...cells.map((cell) => cell || "–").join(" | ")].length + 1);
  let end = [...passage].length + 1 - lines.reduce((sum, length) => sum + length, 0);
  const row = (cells, at) => {
    const start = end;
    end += lines[at];
    const isQuoted = (from, to) => quotes.some((quote) => quote.start < to && quote.end > from);
    let next = start;
    const cell = (text) => {
      const [from, to] = [next, next + [...(text || "–")].length];
      next = to + " | ".length;
      return h("td", text && isQuoted(from, to) ? h("mark", text) : text);
    };
    return h("tr", { class: isQuoted(start, end - 1) && "quoted" }, cells.map(cell));
  };
  const head = columns.map((name) => h("th", { scope: "col" }, name));
  return h(
    "div.scrolls.passage",
    { tabindex: 0 },
    h(
      "table.grid-table",
      caption && h("caption", caption),
      head.length > 0 && h("thead", h("tr", head)),
      h("tbody", rows.map(row)),
    ),
  );
}

/** A quote may start with the words that lead up to it and a "⟦", which tell it from its like on the page. */
export function pdfPage(source, number, quotes) {
  if (!number || !/\.pdf$/i.test(source) || /^https?:/i.test(source)) return null;
  const asked = [
    ["source", source],
    ["number", number],
    ...quotes.map((text) => ["quote", text.slice(0, 500)]),
  ];
  const picture = h("img", { alt: `Page ${number} of ${fileName(source)}` });
  const whole = h("a.pdf-page", { target: "_blank", title: "Open at full size" });
  getFile("/documents/page", asked.slice(0, 10)).then(
    ({ address }) => {
      whole.href = picture.src = address;
      whole.append(picture);
    },
    () =>
      whole.replaceWith(
        h("p.help", "The page itself cannot be shown. The file may have been moved or removed."),
      ),
  );
  return whole;
}

/** `quotes` are those of one citation, which share a passage. */
export function openSource(quotes) {
  const [first] = quotes;
  const { passage, source, heading, date, place, page } = first;
  const facts = [place, !heading?.includes(date) && date].filter(Boolean).join(" · ");
  const letters = (from, to) => [...passage].slice(Math.max(0, from), to).join("");
  const box = dialog(
    sourceName(first),
    h("p.help", /^https?:/i.test(source) && [link(source, source), facts && " · "], facts),
    heading && h("h3.headings", { dir: "auto" }, heading.replaceAll(" > ", " › ")),
    first.table ? table(first, quotes) : h("blockquote.passage", { dir: "auto", tabindex: 0 }, marked(passage, quotes)),
    pdfPage(
      source,
      page,
      quotes.map(({ start, end }) => `${letters(start - LEAD_IN, start)}⟦${letters(start, end)}`),
    ),
  );
  box.querySelector("mark")?.scrollIntoView({ block: "nearest" });
}
