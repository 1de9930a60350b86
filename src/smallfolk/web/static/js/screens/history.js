import { get } from "../api.js";
import { button, empty, h, heading, toast, whenChanged } from "../dom.js";
import { ago, badge, count, looks, status, subject } from "../words.js";

const PAGE = 50;
const SEARCH_PAGE = 500;
const REFRESH_MS = 4000;

const row = (run) =>
  h(
    "li",
    h(
      "a.entry",
      { href: `#/run/${run.run_id}` },
      badge(run.workflow),
      h(
        "span.what",
        h("strong.two-lines", subject({ ...run, ...run.thread }).slice(0, 300)),
        h(
          "small",
          [
            looks(run.workflow).title,
            run.thread?.runs.length > 1 && count(run.thread.runs.length, "question"),
            run.forked_from && "fork",
            ago(run.started),
          ]
            .filter(Boolean)
            .join(" · "),
        ),
      ),
      status(run),
    ),
  );

/** The server searches what a run holds. The words that it did not find there may stand in the run's row. */
function matches(run) {
  const texts = document.createTreeWalker(row(run), NodeFilter.SHOW_TEXT);
  let shown = "";
  while (texts.nextNode()) shown += ` ${texts.currentNode.data}`;
  return run.lacking.every((word) => shown.normalize("NFKD").toLowerCase().includes(word));
}

/** A thread is one entry, which leads to the newest of its runs here. */
const entries = (runs) =>
  [...Map.groupBy(runs, (run) => run.thread?.runs[0] ?? run.run_id).values()].map(([newest]) => newest);

/** The newest runs, kept up to date: the `most` entries, or pages of them. `nothing` is shown for none. */
export async function runList(signal, { most, nothing, words = "" }) {
  const element = h("div");
  let [runs, before, turn] = [[], null, 0];
  const draw = whenChanged(element, () => [
    runs.length ? h("ul.card.list", entries(runs).slice(0, most).map(row)) : nothing?.(words),
    !most && before && button("wide", null, "Show older runs", () => load(runs)),
  ]);

  async function load(kept = []) {
    const mine = ++turn;
    const [found, limit] = [[], words ? SEARCH_PAGE : PAGE];
    let edge = kept.length ? before : null;
    do {
      const page = await get("/runs", { q: words, partial: true, limit, ...(edge && { before: edge }) });
      if (mine !== turn || signal.aborted) return;
      found.push(...page.filter((run) => !run.lacking.length || matches(run)));
      edge = page.length === limit ? page.at(-1).run_id : null;
    } while (edge && found.length < PAGE);
    [runs, before] = [[...kept, ...found], edge];
    draw([words, before, runs.map((run) => [run.run_id, run.status, Boolean(run.question), ago(run.started)])]);
  }

  await load();
  const timer = setInterval(() => {
    if (signal.aborted) clearInterval(timer);
    else if (!document.hidden && !words && runs.length <= PAGE) load().catch(() => {});
  }, REFRESH_MS);
  return { element, size: () => runs.length, search: (text) => ((words = text), load()) };
}

export async function historyScreen({ query, signal }) {
  const nothing = (words) =>
    words
      ? empty("research", "Nothing matches", "No run holds all of those words.")
      : empty(
          "history",
          "No runs yet",
          "Runs from this page and from the terminal are kept here.",
          h("a.button.primary", { href: "#/" }, "Start one"),
        );
  const words = query.get("q")?.slice(0, 200) ?? "";
  const list = await runList(signal, { nothing, words });
  let pause;
  const search = (event) => {
    history.replaceState(null, "", `#/history?${new URLSearchParams({ q: event.target.value })}`);
    clearTimeout(pause);
    pause = setTimeout(
      () => list.search(event.target.value.trim()).catch((error) => toast(error.message)),
      200,
    );
  };
  return h(
    "div.screen.narrow",
    heading("History"),
    h("input", {
      type: "search",
      maxlength: 200,
      placeholder: "Search all that was asked and said",
      "aria-label": "Search runs",
      value: words,
      oninput: search,
    }),
    list.element,
  );
}
