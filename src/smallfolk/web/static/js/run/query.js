// The query behind an answer about a table: its text, its rows, and a chart if they are a series.
import { h, svg } from "../dom.js";
import { count } from "../words.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [360, 220, 52, 10, 150];
const [MOST_LABELS, LABEL_LETTERS] = [16, 12];
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

const isNumber = (cell) => typeof cell === "number";
/** Without separators, as it may be a year, and without the noise of binary fractions. */
const shown = (cell) => String(isNumber(cell) && cell % 1 ? Number(cell.toPrecision(14)) : (cell ?? "–"));
const cut = (text) => ([...text].length > LABEL_LETTERS ? `${[...text].slice(0, LABEL_LETTERS - 1).join("")}…` : text);

/** A bar for each row, from zero: the first column labels it, and the last is its height. */
function chart(columns, rows) {
  const values = rows.map((row) => row.at(-1)).filter(isNumber);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const y = (value) => TOP + ((BOTTOM - TOP) * (high - value)) / (high - low || 1);
  const [slot, every] = [(WIDTH - LEFT) / rows.length, Math.ceil(rows.length / MOST_LABELS)];
  const bar = (row, at) => {
    const [name, value, x] = [shown(row[0]), row.at(-1), LEFT + slot * at];
    const size = { width: 0.8 * slot, height: Math.abs(y(value) - y(0)) };
    const slanted = `translate(${x + slot / 2 + 3} ${BOTTOM + 12}) rotate(-45)`;
    return [
      isNumber(value) &&
        svg("rect", { x: x + 0.1 * slot, y: y(Math.max(0, value)), ...size }, svg("title", `${name}: ${shown(value)}`)),
      at % every === 0 && svg("text", { transform: slanted }, cut(name)),
    ];
  };
  const level = (value) => [
    svg("path", { d: `M${LEFT} ${y(value)}H${WIDTH}` }),
    svg("text", { x: LEFT - 6, y: y(value) + 4 }, short.format(value)),
  ];
  const about = `${columns.at(-1)} by ${columns[0]}`;
  return svg(
    "svg.bars",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": about },
    [...new Set([low, 0, high])].map(level),
    rows.map(bar),
  );
}

/** Nothing for a result whose `query` is something else. */
export function querySection(query) {
  if (!query?.sql || !Array.isArray(query.rows)) return null;
  const { sql, table, columns, rows, rows_used: used, rows_total: total, is_series: isSeries } = query;
  const kind = (at) => ({ "data-kind": rows.some((row) => isNumber(row[at])) && "number" });
  const kinds = columns.map((_, at) => kind(at));
  const head = columns.map((name, at) => h("th", { scope: "col", ...kinds[at] }, name));
  const body = rows.map((row) =>
    h(
      "tr",
      row.map((cell, at) => h("td", { ...kinds[at] }, shown(cell))),
    ),
  );
  return h(
    "section.stack.query",
    { "aria-label": "The query" },
    h("h2", "Query"),
    isSeries && rows.length > 1 && chart(columns, rows),
    h("div.scrolls", { tabindex: 0 }, h("table.grid-table", h("thead", h("tr", head)), h("tbody", body))),
    h("pre", sql),
    h("p.help", `It used ${used.toLocaleString()} of ${count(total, "row")} of ${table}.`),
  );
}
