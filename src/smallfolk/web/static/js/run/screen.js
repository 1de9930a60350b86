// One run: what it is, where it stands, and its parts, all kept up to date from its events.
import { follow, get } from "../api.js";
import { withEarlierDays } from "../city/timeline.js";
import { Village } from "../city/village.js";
import { button, empty, fill, h, loading, toast, whenChanged } from "../dom.js";
import { ago, badge, duration, looks, status, subject } from "../words.js";
import { fileActions, openFork, stopOrResume } from "./actions.js";
import { Feed } from "./feed.js";
import { Flight } from "./flight.js";
import { questionCard } from "./question.js";
import { resultCard } from "./result.js";
import { Table } from "./table.js";
import { Team } from "./team.js";
import { threadScreen } from "./thread.js";
import { offlineNote, troubleIn } from "./trouble.js";

function figures({ usage, tokens_per_second: now }) {
  const rate = now ?? (usage.seconds && usage.generated_tokens / usage.seconds);
  const cached = usage.prompt_tokens
    ? `${Math.round(100 - (100 * usage.evaluated_tokens) / usage.prompt_tokens)}%`
    : "–";
  return {
    "tokens/s": rate ? rate.toFixed(rate < 100 ? 1 : 0) : "–",
    "from cache": cached,
    calls: usage.calls.toLocaleString(),
    time: duration(usage.seconds),
  };
}

/** The heading, which is cut after a few lines until it is asked for in full. */
function title(text, signal) {
  const heading = h("h1", { dir: "auto" }, text);
  const more = button("plain.more", null, "Show all", () => {
    more.textContent = heading.classList.toggle("whole") ? "Show less" : "Show all";
  });
  const resized = new ResizeObserver(() => {
    more.hidden = !heading.matches(".whole") && heading.scrollHeight < heading.clientHeight + 8;
  });
  resized.observe(heading);
  signal.addEventListener("abort", () => resized.disconnect());
  return h("div.title", heading, more);
}

export async function runScreen({ name, query, signal }) {
  let run = await get(`/runs/${encodeURIComponent(name)}`);
  if (run.thread && !query.has("steps")) return threadScreen(run, signal);
  const [facts, numbers, steering] = [h("p.facts"), h("dl.figures"), h("div")];
  const [trouble, outcome, asking] = [h("div.stack"), h("div.stack"), h("div")];
  const strip = h("div.strip", numbers, steering);
  const [offline, table] = [offlineNote(), new Table()];
  const feed = new Feed(run, (event, source) => openFork(run, event, source));
  const rewind = (event) => feed.rewindTo(event) && (talk.scrollTop = talk.scrollHeight);
  const [team, flight, village] = [new Team(), new Flight(), new Village(run, signal, rewind)];
  const waiting = loading();
  const talk = h(
    "section.talk",
    { "aria-label": "What the team says" },
    feed.element,
    flight.element,
    asking,
    waiting,
  );
  const body = h("div.run-body", outcome, village.element, team.element, talk);
  const screen = h(
    "div.screen.run",
    h(
      "header.run-top",
      badge(run.workflow),
      h("div.what", title(subject(run), signal), facts),
      h(
        "div.row.actions",
        fileActions(() => run),
      ),
    ),
    strip,
    offline,
    trouble,
    body,
  );

  let origin;
  const earlier = (id, text) => id && !run.deleted.includes(id) && h("a", { href: `#/run/${id}` }, text);
  const showFacts = whenChanged(facts, () => [
    status(run),
    h(
      "span",
      [looks(run.workflow).title, run.model, ago(run.started), run.elsewhere && "in another process"]
        .filter(Boolean)
        .join(" · "),
    ),
    run.thread && h("a", { href: `#/run/${run.run_id}` }, "See the conversation"),
    earlier(origin, "See where it came from"),
    earlier(run.forked_from, "See the original"),
    run.deleted.length > 0 && h("span", "Its original was deleted"),
  ]);
  const showSteering = whenChanged(steering, () => stopOrResume(run, lookAgain));
  const showNumbers = whenChanged(numbers, (now) =>
    Object.entries(now).map(([term, value]) => h("div", h("dt", term), h("dd", value))),
  );
  const showTrouble = troubleIn(trouble, () => lookAgain());
  const showQuestion = whenChanged(asking, ([id]) => id && questionCard(run, lookAgain));

  async function showResult(scroll) {
    if (run.result === null) run = await get(`/runs/${run.run_id}`);
    if (table.isShown) table.offerDownloads(run);
    else fill(outcome, resultCard(run));
    if (village.isShown) village.element.append(outcome);
    else if (scroll) scrollTo({ top: 0, behavior: "smooth" });
  }

  let watched = false;
  function update(stored, state) {
    const events = withEarlierDays(stored);
    const pane = getComputedStyle(talk).overflowY === "auto" ? talk : document.documentElement;
    const atEnd = !watched || pane.scrollTop + pane.clientHeight > pane.scrollHeight - 80;
    // Where the map and the talk share one column, the map is what there is to watch.
    const follows = () =>
      atEnd &&
      state.status === "running" &&
      !state.question &&
      !table.isShown &&
      (pane === talk || !village.isShown);
    const asked = state.question && (!watched || state.question.id !== run.question?.id);
    const failed = state.error && !run.error;
    run = { ...run, ...state };
    waiting.remove();
    const titled = events.find((event) => event.kind === "title");
    if (titled) [screen.querySelector("h1").textContent, origin] = [titled.text, titled.data.origin];
    village.update(events, state);
    body.classList.toggle("with-village", village.isShown);
    table.update(events);
    if (table.isShown && !outcome.contains(table.element)) fill(outcome, table.element);
    body.classList.toggle("with-table", table.isShown);
    feed.add(events, state);
    flight.update(state, feed.hidesPrivate || table.isShown);
    team.update(events, state);
    showFacts([run.status, Boolean(run.question), run.model, run.elsewhere, origin]);
    showSteering([run.status, run.elsewhere]);
    strip.classList.toggle("stays", run.status !== "done");
    showNumbers(figures(state));
    showTrouble(run, state.notices);
    showQuestion([state.question?.id, state.elsewhere]);
    if (state.status === "done") showResult(watched && atEnd).catch((error) => toast(error.message));
    else if (asked) asking.scrollIntoView({ block: "nearest" });
    else if (follows()) pane.scrollTop = pane.scrollHeight;
    if (!watched) talk.scrollTop = talk.scrollHeight;
    if (failed) trouble.scrollIntoView({ block: "nearest" });
    if (asked && !document.querySelector("dialog[open]"))
      asking.querySelector("[data-first]")?.focus({ preventScroll: true });
    watched = true;
  }

  const lookAgain = follow(run.run_id, signal, {
    update,
    connected: (is) => (offline.hidden = is),
    deleted: () =>
      fill(
        screen,
        empty(
          "trash",
          "This run was deleted",
          "It is gone for good.",
          h("a.button", { href: "#/history" }, "History"),
        ),
      ),
  });
  return screen;
}
