// A finished run's result: a document, a report with citations, a digest, or any other value.
import { get, post } from "../api.js";
import { dialog, h, icon, iconButton, link, toast } from "../dom.js";
import { count, fileName, label, squeezed } from "../words.js";

const TAGS = new Set(
  "p em strong code pre blockquote ul ol li hr br h2 h3 h4 h5 h6 table thead tbody tr th td".split(" "),
);
const textOf = (node) => (typeof node === "string" ? node : node.children.map(textOf).join(""));

/** The server's tree as elements. `cite(number, textBefore)` draws a citation. */
function nodes(tree, cite) {
  let said = "";
  return tree.map((node) => {
    if (node.tag === "cite") {
      const before = said;
      said = "";
      return cite?.(node.number, before);
    }
    said += textOf(node);
    if (typeof node === "string") return node;
    const children = nodes(node.children, cite);
    if (node.tag === "a") return link(node.href, children);
    if (node.tag === "table") return h("div.scrolls", { tabindex: 0 }, h("table", children));
    return h(
      node.tag === "h1" ? "h2" : TAGS.has(node.tag) ? node.tag : "span",
      { start: node.start },
      children,
    );
  });
}

/** A passage, with the quotes of these claims marked. Their offsets count code points. */
function openSource(claims) {
  const { passage, source, title, place } = claims[0];
  const [letters, parts] = [[...passage], []];
  let at = 0;
  for (const { start, end } of claims
    .filter((claim) => claim.passage === passage)
    .sort((a, b) => a.start - b.start)) {
    if (end <= at) continue;
    parts.push(
      letters.slice(at, start).join(""),
      h("mark", letters.slice(Math.max(at, start), end).join("")),
    );
    at = end;
  }
  const box = dialog(
    title || fileName(source),
    h("p.help", link(source, fileName(source)), place && `, ${place}`),
    h("blockquote.passage", { dir: "auto" }, parts, letters.slice(at).join("")),
  );
  box.querySelector("mark").scrollIntoView({ block: "nearest" });
}

function rating(run, what, story, earlier) {
  const choose = (liked) => buttons.forEach((one, at) => (one.ariaPressed = String(liked === (at === 0))));
  const buttons = [true, false].map((liked) =>
    iconButton(liked ? "up" : "down", `${liked ? "Like" : "Dislike"} ${what}`, async () => {
      await post(`/runs/${run.run_id}/rating`, { liked, story });
      choose(liked);
      toast("Noted. Later runs learn from this.");
    }),
  );
  choose(earlier?.liked);
  return h("span.row.rating", buttons);
}

function report(run, rated) {
  const { claims } = run.result;
  const cite = (number, before) => {
    const all = claims.filter((claim) => claim.citation === number);
    const own = all.filter((claim) => squeezed(before).includes(squeezed(claim.text)));
    return h(
      "button.cite",
      { type: "button", "aria-label": `Source ${number}`, onclick: () => openSource(own.length ? own : all) },
      number,
    );
  };
  const tree = run.document.filter((node) => node.tag !== "h1");
  const prose = h("div.prose", nodes(tree, cite));
  // The same list as the report's own, with names in place of paths, and each a way to its passage.
  const listed = [...prose.querySelectorAll("h2")].findLast(
    (title) => title.textContent === "Sources",
  )?.nextElementSibling;
  listed?.replaceWith(
    h(
      "ol.sources",
      [...Map.groupBy(claims, (claim) => claim.citation)].map(([number, cited]) =>
        h(
          "li",
          h(
            "button.plain",
            { type: "button", onclick: () => openSource(cited) },
            h("span.cite", number),
            [fileName(cited[0].source), cited[0].place].filter(Boolean).join(", "),
          ),
        ),
      ),
    ),
  );
  return [
    prose,
    h(
      "div.row.spread",
      h("a.button", { href: `#/new/research?follow_up=${run.run_id}` }, icon("research"), "Ask a follow-up"),
      rating(run, "this report", null, rated[0]),
    ),
  ];
}

function digest(run, rated) {
  const story = (one, at) =>
    h(
      "li",
      h("h3", link(one.url, one.title)),
      h(
        "small",
        [
          URL.canParse(one.url) && new URL(one.url).hostname.replace(/^www\./, ""),
          one.points && count(one.points, "point"),
          one.minutes && `${one.minutes} min read`,
          one.note,
          one.why,
        ]
          .filter(Boolean)
          .join(" · "),
        one.discussion && [
          " · ",
          link(one.discussion, one.comments ? count(one.comments, "comment") : "discussion"),
        ],
      ),
      one.claims.length ? h("p", one.summary) : h("p.help", `Not read: ${one.unread_reason}.`),
      h(
        "div.row.spread.top",
        one.claims.length
          ? h(
              "details",
              h("summary", "In the article's words"),
              one.claims.map((claim) => h("blockquote", claim.quote)),
            )
          : h("span"),
        rating(
          run,
          `“${one.title}”`,
          at + 1,
          rated.find((memory) => memory.source === one.url),
        ),
      ),
    );
  const { date, stories } = run.result;
  return [
    h("h2", date),
    stories.length ? h("ol.stories", stories.map(story)) : h("p.help", "There are no stories."),
  ];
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

export async function resultCard(run) {
  const own =
    run.document &&
    { "smallfolk.workflows.research:research": report, "smallfolk.workflows.digest:digest": digest }[
      run.source
    ];
  const rated =
    own && (await get("/memories")).filter((one) => one.kind === "learned" && one.run_id === run.run_id);
  const shown = own
    ? own(run, rated)
    : h("div.prose", run.document ? nodes(run.document) : [h("h2", "Result"), value(run.result)]);
  return h("section.card.stack.result", { "aria-label": "Result" }, shown);
}
