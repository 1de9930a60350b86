import { get, post } from "../api.js";
import { act, fill, h, icon } from "../dom.js";
import { forget, keep, recall } from "../drafts.js";
import { AS_TYPED, badge, looks, subject } from "../words.js";
import { field } from "./fields.js";
import { modelField, noteStarted } from "./models.js";

const UNFOLDED = 6;
const EMPTY_LIBRARY = "Your library is empty. Upload the documents to ask about.";

const fetchRun = (id) => id && get(`/runs/${encodeURIComponent(id)}`);

/**
 * The address may name the `run` that a workflow goes on from, and one to start `again` with its arguments.
 * But for a `collection`, which the form shows, it holds no arguments itself, as links come from anywhere.
 */
export async function formScreen({ name, query }) {
  const [workflows, again] = await Promise.all([get("/workflows"), fetchRun(query.get("again"))]);
  const workflow = workflows.find((one) => one.name === name);
  if (!workflow) throw Object.assign(new Error("This server has no such workflow."), { status: 404 });
  const { properties, required = [], $defs: definitions } = workflow.parameters;
  const keys = Object.keys(properties);
  const { title, examples = {}, first = keys.slice(0, UNFOLDED) } = looks(name);

  const runKey = keys.find((key) => properties[key]["x-kind"] === "run");
  const isThread = properties[runKey]?.["x-thread"];
  const earlier = await (query.has("run")
    ? fetchRun(query.get("run"))
    : fetchRun(again?.arguments[runKey])?.catch(() => null));
  const preset = runKey && earlier ? { [runKey]: earlier.run_id } : {};

  // An unsent draft is kept for the address. Once it is sent, only Back finds it.
  const address = location.hash;
  const libraryKey = keys.find((key) => properties[key]["x-library"]);
  const library = properties[libraryKey]?.["x-library"];
  const followsUp = isThread && earlier;
  const before = again ?? (followsUp && { arguments: { ...earlier.arguments, [keys[0]]: "", [AS_TYPED]: false } });
  const start = recall(address) ?? history.state?.sent ?? (before || { arguments: {} });
  const collectionKey = keys.find((key) => properties[key]["x-kind"] === "collection");
  if (collectionKey) start.arguments[collectionKey] ??= query.get("collection");
  if (libraryKey) {
    // A follow-up that names no documents reads those of the turn before, so the form shows those.
    let [paths, turn] = [start.arguments[libraryKey] ?? [], earlier];
    while (isThread && turn && !paths.length) {
      paths = turn.arguments[libraryKey] ?? [];
      turn = !paths.length && (await fetchRun(turn.arguments[runKey])?.catch(() => null));
    }
    start.arguments[libraryKey] = paths.filter((path) => path !== library);
  }
  const [model, documents] = await Promise.all([
    modelField(start.model ?? earlier?.model),
    libraryKey && (!earlier || isThread) && get("/documents"),
  ]);
  const fields = keys
    .filter((key) => key !== runKey || !(earlier || isThread))
    .filter((key) => key !== AS_TYPED || !isThread || earlier)
    .map((key) =>
      field(key, properties[key], {
        definitions,
        required: required.includes(key),
        placeholder: examples[key],
        start: start.arguments[key],
      }),
    );
  const collection = fields.find((one) => one.name === collectionKey);
  if (collection && followsUp) collection.element.querySelector("select").disabled = true;
  const isFirst = (one) => one === collection || required.includes(one.name) || first.includes(one.name);
  const folded = fields.filter((one) => !isFirst(one));
  const more = h(
    "details.more",
    { open: folded.some((one) => one.isChanged()) },
    h("summary", "More options"),
    h(
      "div.stack",
      folded.map((one) => one.element),
    ),
  );
  function read() {
    const given = { ...Object.fromEntries(fields.map((one) => [one.name, one.read()])), ...preset };
    if (followsUp && given[libraryKey]?.length === 0 && !collection?.read()) given[libraryKey] = [library];
    return { arguments: given, model: model.read() };
  }

  const needsUpload =
    documents && !documents.some((one) => one.in_library) && fields.find((one) => one.name === libraryKey);
  if (needsUpload && !earlier) fill(needsUpload.element.querySelector(".help:not([role])"), EMPTY_LIBRARY);

  function complain(wrong, text) {
    wrong.complain(text);
    wrong.element.hidden = false;
    more.open ||= folded.includes(wrong);
    const shown = (tags) => wrong.element.querySelector(`:is(${tags}):not([hidden])`);
    (shown("input, textarea") ?? shown("select")).focus();
    wrong.element.scrollIntoView({ block: "nearest" });
  }

  async function send() {
    if (form.querySelector(".uploader[aria-busy]")) throw new Error("A file is still being uploaded.");
    for (const one of [...fields, model]) one.complain();
    const doubled = fields.find((one) => one.objection?.());
    if (doubled) return complain(doubled, doubled.objection());
    // Other sources, such as the web, are among the folded options.
    if (needsUpload && ![needsUpload, collection, ...folded].some((one) => one?.isChanged()))
      return complain(needsUpload, "There is nothing to read yet.");
    const sent = read();
    try {
      const started = await post("/runs", { workflow: name, ...sent });
      noteStarted(started.run_id);
      forget(address);
      history.replaceState({ sent }, "");
      location.hash = `#/run/${started.run_id}`;
    } catch (error) {
      const wrong = [...fields, model].find((one) => one.name === error.parameter);
      if (!wrong) throw error;
      complain(wrong, error.atField);
    }
  }

  async function suggest() {
    if (!keys.some((key) => properties[key]["x-suggests"])) return;
    const path = `/workflows/${encodeURIComponent(name)}/suggestions`;
    const offered = await post(path, read().arguments).catch(() => ({}));
    for (const one of fields) one.suggest(offered[one.name] ?? []);
  }

  let pause;
  function changed() {
    keep(address, read());
    clearTimeout(pause);
    pause = setTimeout(suggest, 300);
  }

  const form = h(
    "form.card.stack",
    { onsubmit: act(send), oninput: changed },
    fields.filter(isFirst).map((one) => one.element),
    model.element,
    folded.length > 0 && more,
    h("button.primary.wide", icon("play"), "Start"),
  );
  more.addEventListener("invalid", () => (more.open = true), true);
  form.querySelector("textarea[required]")?.setAttribute("data-first", "");
  await suggest();
  return h(
    "div.screen.narrow",
    h("header.heading.with-badge", badge(name), h("div", h("h1", title), h("p", workflow.description))),
    preset[runKey] &&
      h(
        "p.note",
        "This goes on from ",
        h("a", { href: `#/run/${earlier.run_id}` }, subject(earlier).slice(0, 200)),
      ),
    form,
  );
}
