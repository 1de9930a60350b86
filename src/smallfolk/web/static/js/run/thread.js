// A conversation: runs that each go on from the one before, as questions and answers over one box.
import { follow, get, post } from "../api.js";
import { act, button, fill, h, icon, iconButton, sendOnEnter, toast, whenChanged } from "../dom.js";
import { draftBox, forget } from "../drafts.js";
import { noteStarted } from "../screens/models.js";
import { AS_TYPED, ago, badge, count, fieldName, fileName, looks, status, subject } from "../words.js";
import { deleteRun, editAgain, exportLink, openExport, stopOrResume } from "./actions.js";
import { Flight } from "./flight.js";
import { questionCard } from "./question.js";
import { resultCard } from "./result.js";
import { offlineNote, troubleIn } from "./trouble.js";

const picked = (given, keys) => Object.fromEntries(keys.map((key) => [key, given[key]]));
const isAtEnd = () => scrollY + innerHeight > document.documentElement.scrollHeight - 80;

/** One question and its answer. `run` is kept up to date in place. */
function turn(run, signal, { changed, connected, deleted, askAsTyped }) {
  const [trouble, outcome, asking, standing] = [h("div.stack"), h("div"), h("div"), h("div.row")];
  const [flight, doing, notices] = [new Flight(), h("p.help"), new Set()];
  const reading = h("div.row.read-as");
  const element = h(
    "li.turn",
    h("p.asked.said", { dir: "auto" }, subject(run)),
    reading,
    trouble,
    outcome,
    flight.element,
    doing,
    asking,
    h(
      "div.row.spread.turn-foot",
      standing,
      h(
        "div.row.actions",
        h("a.button.plain", { href: `#/run/${run.run_id}?steps` }, "Steps"),
        editAgain(run, { short: true }),
        iconButton("download", "Export this answer", () => openExport(run)),
      ),
    ),
  );
  const showReading = whenChanged(reading, (text) => [
    text && h("small.said", { dir: "auto" }, `Read as: ${text}`),
    text && askAsTyped && button("plain", null, "Ask it as typed", () => askAsTyped(run)),
  ]);
  const showTrouble = troubleIn(trouble, () => lookAgain());
  const showQuestion = whenChanged(asking, ([id]) => id && questionCard(run, lookAgain));
  const showStanding = whenChanged(standing, () =>
    run.status === "done"
      ? h("small", [run.forked_from && "fork", ago(run.started)].filter(Boolean).join(" · "))
      : stopOrResume(run, lookAgain) || status(run),
  );

  function drawResult() {
    showReading(run.result?.read_as);
    fill(outcome, resultCard(run, { isTurn: true }));
  }

  async function showResult() {
    const follows = isAtEnd();
    Object.assign(run, await get(`/runs/${run.run_id}`));
    drawResult();
    if (follows && element.previousSibling) element.scrollIntoView();
    else if (follows) scrollTo(0, 0);
  }

  function update(events, state) {
    const follows = isAtEnd() && state.status === "running";
    if (state.status === "done" && run.status !== "done") showResult().catch((error) => toast(error.message));
    Object.assign(run, state);
    for (const { kind, text, data } of events) {
      if (kind === "notice") notices.add(text);
      if (kind === "read_as") showReading(text);
      if (kind === "task" && data.state === "working") doing.textContent = text;
    }
    if (state.status !== "running") doing.textContent = state.status === "interrupted" ? "Stopped." : "";
    flight.update(state, true);
    showTrouble(run, [...new Set([...notices, ...state.notices])]);
    showQuestion([state.question?.id, state.elsewhere]);
    showStanding([run.status, Boolean(run.question), run.elsewhere]);
    changed();
    if (follows) scrollTo(0, document.documentElement.scrollHeight);
  }

  const lookAgain = follow(run.run_id, signal, { update, connected, deleted: () => (element.remove(), deleted(run)) });
  if (run.status === "done") drawResult();
  showStanding([run.status, Boolean(run.question), run.elsewhere]);
  return element;
}

/** What the next question keeps, in a few words. An argument that a run left out is the one before's. */
function settings(runs, properties, keys) {
  const isCollection = (key) => properties[key]["x-kind"] === "collection";
  const hasCollection = keys.some((key) => isCollection(key) && runs.some((run) => run.arguments[key]));
  const described = keys.map((key) => {
    const given = runs
      .map((run) => run.arguments[key])
      .findLast((value) => value !== null && value?.length !== 0);
    if (given === undefined && properties[key]["x-library"]) return !hasCollection && "Your library";
    if (given === undefined || given === properties[key].default) return null;
    if (given === true) return fieldName(key);
    return Array.isArray(given) ? given.map(String).map(fileName).join(", ") : `${fieldName(key)}: ${given}`;
  });
  return described.filter(Boolean).join(" · ");
}

export async function threadScreen(opened, signal) {
  const [workflows, ...runs] = await Promise.all([
    get("/workflows"),
    ...opened.thread.runs.map((id) => (id === opened.run_id ? opened : get(`/runs/${id}`))),
  ]);
  const { properties } = workflows.find((one) => one.name === opened.form).parameters;
  const keys = Object.keys(properties);
  const [questionKey, runKey] = [keys[0], keys.find((key) => properties[key]["x-thread"])];
  const options = keys.filter((key) => ![questionKey, runKey, AS_TYPED].includes(key));
  const answered = () => runs.filter((run) => run.status === "done");

  const draft = `thread ${runs[0].run_id}`;
  const box = draftBox(draft, "", {
    rows: 1,
    required: true,
    "aria-label": "Ask a follow-up",
    placeholder: "Ask a follow-up",
    onkeydown: sendOnEnter,
  });
  const [facts, kept, offline] = [h("p.facts"), h("p.help.kept"), offlineNote()];
  const showFacts = whenChanged(facts, ([length, model]) =>
    [looks(opened.workflow).title, count(length, "question"), model].join(" · "),
  );
  const showKept = whenChanged(kept, ([text, last]) => [
    h("span.one-line", text),
    last && h("a", { href: `#/new/${encodeURIComponent(opened.form)}?run=${last}` }, "Change"),
  ]);

  function changed() {
    const basis = answered().length ? answered() : runs;
    showFacts([runs.length, runs.at(-1).model]);
    showKept([settings(basis, properties, options), answered().at(-1)?.run_id]);
  }

  /** The server has joined the turns after it to those before. */
  function deleted(run) {
    runs.splice(runs.indexOf(run), 1);
    if (runs.length) changed();
    else location.hash = "#/history";
  }

  async function askAsTyped(run) {
    if (run.status === "running") await post(`/runs/${run.run_id}/stop`);
    const now = await get(`/runs/${run.run_id}`);
    await start({ ...picked(now.arguments, keys), [AS_TYPED]: true }, now.model, run);
  }

  const connected = (is) => (offline.hidden = is);
  const draw = (run) =>
    turn(run, signal, { changed, connected, deleted, askAsTyped: keys.includes(AS_TYPED) && askAsTyped });
  const turns = h("ol.turns", runs.map(draw));
  if (opened !== runs[0]) turns.children[runs.indexOf(opened)].dataset.start = "";

  function inPlainWords(error) {
    if (!error.parameter) throw error;
    const name = error.parameter === questionKey ? "" : `${fieldName(error.parameter)}: `;
    throw new Error(name + error.atField);
  }

  async function start(given, model, replaced) {
    if (runs.some((run) => run.status === "running" && run !== replaced))
      throw new Error("Wait for the answer, or stop it.");
    const asked = { workflow: opened.form, arguments: given, model };
    const { run_id: id } = await post("/runs", asked).catch(inPlainWords);
    noteStarted(id);
    if (!replaced) {
      forget(draft);
      box.value = "";
    }
    // With no answer to go on from, the question begins a thread of its own.
    if (!given[runKey]) return location.assign(`#/run/${id}`);
    history.replaceState(null, "", `#/run/${id}`);
    runs.push(await get(`/runs/${id}`));
    turns.appendChild(draw(runs.at(-1))).scrollIntoView();
    changed();
  }

  function ask() {
    const earlier = answered().at(-1);
    const { arguments: before, model } = earlier ?? runs.at(-1);
    return start({ ...picked(before, options), [questionKey]: box.value, [runKey]: earlier?.run_id }, model);
  }

  const whole = exportLink(runs[0], { format: "markdown", thread: true });
  whole.classList.add("plain");
  whole.ariaLabel = whole.title = "Download the conversation";
  changed();
  return h(
    "div.screen.thread",
    h(
      "header.run-top",
      badge(opened.workflow),
      h("div.what", h("h1.one-line", subject(runs[0]).slice(0, 400)), facts),
      h(
        "div.row.actions",
        whole,
        iconButton("trash", "Delete", () => deleteRun(runs[0], { thread: true })),
      ),
    ),
    offline,
    turns,
    h(
      "form.composer",
      { onsubmit: act(ask), oninput: (event) => event.currentTarget.querySelector(".problem")?.remove() },
      h("div.row.spread", box, h("button.primary", { "aria-label": "Ask" }, icon("send"))),
      kept,
    ),
  );
}
