import { get } from "../api.js";
import { button, empty, h, heading, toast, whenChanged } from "../dom.js";
import { ago, badge, looks, status, subject } from "../words.js";

const PAGE = 50;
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
        h("strong.two-lines", subject(run).slice(0, 300)),
        h(
          "small",
          [looks(run.workflow).title, run.forked_from && "fork", ago(run.started)]
            .filter(Boolean)
            .join(" · "),
        ),
      ),
      status(run),
    ),
  );

/** The newest runs, kept up to date. `nothing` is shown if there are none, and turns paging on. */
export async function runList(signal, limit, nothing) {
  const element = h("div");
  let [runs, words, more, turn] = [[], "", false, 0];
  const draw = whenChanged(element, () => [
    runs.length ? h("ul.card.list", runs.map(row)) : nothing?.(words),
    nothing && more && button("wide", null, "Show older runs", () => load(runs)),
  ]);

  async function load(kept = []) {
    const mine = ++turn;
    const page = await get("/runs", { q: words, limit, ...(kept.length && { before: kept.at(-1).run_id }) });
    if (mine !== turn) return;
    [runs, more] = [[...kept, ...page], page.length === limit];
    draw([words, more, runs.map((run) => [run.run_id, run.status, Boolean(run.question), ago(run.started)])]);
  }

  await load();
  const timer = setInterval(() => {
    if (signal.aborted) clearInterval(timer);
    else if (!document.hidden && !words && runs.length <= limit) load().catch(() => {});
  }, REFRESH_MS);
  return { element, size: () => runs.length, search: (text) => ((words = text), load()) };
}

export async function historyScreen({ signal }) {
  const list = await runList(signal, PAGE, (words) =>
    words
      ? empty("research", "Nothing matches", "No run holds all of those words.")
      : empty(
          "history",
          "No runs yet",
          "Runs from this page and from the terminal are kept here.",
          h("a.button.primary", { href: "#/" }, "Start one"),
        ),
  );
  let pause;
  const search = (event) => {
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
      oninput: search,
    }),
    list.element,
  );
}
