import { get, post } from "../api.js";
import { act, h, icon } from "../dom.js";
import { badge, looks, subject } from "../words.js";
import { field } from "./fields.js";
import { modelField } from "./models.js";

const UNFOLDED = 6;

/** The address may name the run that a workflow goes on from, and nothing else, as links come from anywhere. */
export async function formScreen({ name, query }) {
  const from = query.get("run") ?? query.get("follow_up");
  const earlier = from && (await get(`/runs/${encodeURIComponent(from)}`));
  const [workflows, model] = await Promise.all([
    get("/workflows"),
    modelField(earlier?.model ?? sessionStorage.model),
  ]);
  const workflow = workflows.find((one) => one.name === name);
  if (!workflow) throw Object.assign(new Error("This server has no such workflow."), { status: 404 });
  const { properties, required = [], $defs: definitions } = workflow.parameters;
  const { title, example, first = Object.keys(properties).slice(0, UNFOLDED) } = looks(name);
  const preset = ["run", "follow_up"].filter((key) => key in properties && query.has(key));
  const fields = Object.entries(properties)
    .filter(([key]) => !preset.includes(key))
    .map(([key, schema]) =>
      field(key, schema, {
        definitions,
        required: required.includes(key),
        placeholder: key === required[0] && example,
      }),
    );
  const isFirst = (one) => required.includes(one.name) || first.includes(one.name);
  const folded = fields.filter((one) => !isFirst(one));
  const more = h(
    "details.more",
    h("summary", "More options"),
    h(
      "div.stack",
      folded.map((one) => one.element),
    ),
  );

  async function start() {
    if (form.querySelector(".drop[aria-busy]")) throw new Error("A file is still being uploaded.");
    for (const one of fields) one.complain();
    const given = [
      ...fields.map((one) => [one.name, one.read()]),
      ...preset.map((key) => [key, earlier.run_id]),
    ];
    try {
      const started = await post("/runs", {
        workflow: name,
        arguments: Object.fromEntries(given),
        model: model.read(),
      });
      sessionStorage.model = model.read();
      location.hash = `#/run/${started.run_id}`;
    } catch (error) {
      const wrong = fields.find((one) => one.name === error.parameter);
      if (!wrong) throw error;
      wrong.complain(error.message);
      more.open ||= folded.includes(wrong);
      wrong.element.querySelector("[id]").focus();
    }
  }

  const form = h(
    "form.card.stack",
    { onsubmit: act(start) },
    fields.filter(isFirst).map((one) => one.element),
    model.element,
    folded.length > 0 && more,
    h("button.primary.wide", icon("play"), "Start"),
  );
  more.addEventListener("invalid", () => (more.open = true), true);
  form.querySelector("textarea[required]")?.setAttribute("data-first", "");
  return h(
    "div.screen.narrow",
    h("header.heading.with-badge", badge(name), h("div", h("h1", title), h("p", workflow.description))),
    preset.length > 0 &&
      h("p.note", "This goes on from ", h("a", { href: `#/run/${earlier.run_id}` }, subject(earlier))),
    form,
  );
}
