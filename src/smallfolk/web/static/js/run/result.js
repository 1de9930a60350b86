// A finished run's result: a document, with any citations and ratings, or any other value.
import { post } from "../api.js";
import { h, iconButton, link, toast } from "../dom.js";
import { label, squeezed } from "../words.js";
import { querySection } from "./query.js";
import { openSource, sourceName } from "./source.js";

const TAGS = new Set(
  "p em strong code pre blockquote ul ol li hr br h2 h3 h4 h5 h6 table thead tbody tr th td".split(" "),
);
const textOf = (node) => (typeof node === "string" ? node : node.children.map(textOf).join(""));

/** The server's tree as elements. `cite(number, textBefore)` draws a citation. */
function nodes(tree, cite) {
  let said = "";
  return tree.map((node) => {
    if (node.tag === "cite") return cite(node.number, said);
    said += textOf(node);
    if (typeof node === "string") return node;
    const children = nodes(node.children, cite);
    if (node.tag === "a") return link(node.href, children);
    if (node.tag === "table") return h("div.scrolls", { tabindex: 0 }, h("table.grid-table", children));
    return h(
      node.tag === "h1" ? "h2" : TAGS.has(node.tag) ? node.tag : "span",
      { start: node.start },
      children,
    );
  });
}

const marksIn = (tree) => tree.flatMap((node) => (node.tag === "cite" ? node.number : marksIn(node.children ?? [])));

/** Gives the function that draws a citation. Of its quotes, each opens those of the statement that it follows. */
function citing(citations, tree) {
  const [marks, drawn] = [marksIn(tree), []];
  return (number, before) => {
    const all = citations[number];
    if (!all) return h("span.cite", number);
    const statements = [...Map.groupBy(all, (quote) => quote.text).values()];
    const times = (numbers) => numbers.filter((other) => other === number).length;
    // A statement may be worded to stand alone, as a table's row is. Its place among the marks then tells it.
    const own =
      times(marks) === statements.length
        ? statements[times(drawn)]
        : statements.find(([{ text }]) => text && squeezed(before).endsWith(squeezed(text)));
    drawn.push(number);
    const onclick = () => openSource(own ?? all);
    return h("button.cite", { type: "button", "aria-label": `Source ${number}`, onclick }, number);
  };
}

const headingOf = (prose, text) => [...prose.querySelectorAll("h2")].findLast((one) => one.textContent === text);

/** The page's own drawing of a query takes the place of the document's. */
function placeQuery(prose, section) {
  const written = headingOf(prose, "Query");
  while (written?.nextElementSibling?.matches(":not(h2)")) written.nextElementSibling.remove();
  if (written) written.replaceWith(section);
  else prose.insertBefore(section, headingOf(prose, "Sources") ?? null);
}

/** The document's own list of sources becomes a way to each passage. */
function linkSources(prose, citations) {
  const title = headingOf(prose, "Sources");
  const sources = Object.entries(citations).map(([number, quotes]) =>
    h(
      "li",
      h(
        "button.plain",
        { type: "button", onclick: () => openSource(quotes) },
        h("span.cite", number),
        [sourceName(quotes[0]), quotes[0].place].filter(Boolean).join(", "),
      ),
    ),
  );
  if (sources.length) title?.nextElementSibling?.replaceWith(h("ol.sources", sources));
}

function rating(run, { story, subject, liked: earlier, quotes }) {
  const what = story ? `“${subject}”` : "this result";
  const choose = (liked) => buttons.forEach((one, at) => (one.ariaPressed = String(liked === (at === 0))));
  const buttons = [true, false].map((liked) =>
    iconButton(liked ? "up" : "down", `${liked ? "Like" : "Dislike"} ${what}`, async () => {
      const { effect } = await post(`/runs/${run.run_id}/rating`, { liked, story });
      choose(liked);
      toast(`Noted. ${effect}`);
    }),
  );
  choose(earlier);
  const evidence = quotes?.split("\n\n").map((quote) => h("blockquote", quote));
  return h(
    "div.row.spread.top.rated",
    quotes ? h("details", h("summary", "In the source's words"), evidence) : h("span"),
    h("span.row.rating", buttons),
  );
}

/** A story's rating ends the section whose heading names it. Any other stands after the whole result. */
function placeRatings(run, prose) {
  let headings = [...prose.querySelectorAll(":scope > :is(h2, h3)")];
  for (const item of run.rateable) {
    const names = (heading) => squeezed(heading.textContent).endsWith(squeezed(item.subject));
    const at = item.story ? headings.findIndex(names) : -1;
    let end = headings[at]?.nextElementSibling;
    while (end && !end.matches("h2, h3, hr")) end = end.nextElementSibling;
    headings = headings.slice(at + 1);
    if (item.story && at < 0) prose.append(h("h3", item.subject));
    prose.insertBefore(rating(run, item), end ?? null);
  }
}

function value(given) {
  if (given === null || typeof given !== "object") return h("p.said", given === null ? "–" : String(given));
  if (Array.isArray(given))
    return h(
      "ol.values",
      given.map((item) => h("li", value(item))),
    );
  return h(
    "dl.values",
    Object.entries(given).map(([key, item]) => [h("dt", label(key)), h("dd", value(item))]),
  );
}

/** A conversation shows the question, and how it was read, above this card. */
export function resultCard(run, { isTurn = false } = {}) {
  const readAs = run.result?.read_as && squeezed(`Read as ${run.result.read_as}`);
  const isShownAbove = (node) => node.tag === "h1" || squeezed(textOf(node)) === readAs;
  const tree = run.document?.filter((node) => !(isTurn && isShownAbove(node)));
  const prose = h("div.prose", tree ? nodes(tree, citing(run.citations, tree)) : [h("h2", "Result"), value(run.result)]);
  const query = querySection(run.result?.query);
  if (query) placeQuery(prose, query);
  linkSources(prose, run.citations);
  placeRatings(run, prose);
  return h(`section.card.result.${run.doubtful ? "doubtful" : ""}`, { "aria-label": "Result" }, prose);
}
