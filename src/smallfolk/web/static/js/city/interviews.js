// A citizen's interviews. Each question is a run that goes on from the last, so none is ever left waiting.
import { follow, get, post } from "../api.js";
import { act, avatar, h, hue, toast } from "../dom.js";
import { Flight } from "../run/flight.js";

const line = (who, text) =>
  h("li.speech", { "--hue": hue(who) }, avatar(who), h("div.bubble", h("p.said", { dir: "auto" }, text)));

/** Draws a run from its events. Resolves to its status once it rests. */
function drawInterview(id, name, questions, list, closed) {
  const [said, flight, rested] = [h("ol.feed", { "aria-live": "polite" }), new Flight(), new AbortController()];
  const unasked = [...questions];
  const askNext = () => unasked.length && said.append(line("You", unasked.shift()));
  askNext();
  list.append(h("div.stack", said, flight.element));
  return new Promise((resolve) => {
    const rest = (status) => (rested.abort(), resolve(status));
    function update(events, state) {
      for (const { kind, text } of events) {
        if (kind === "reply") (said.append(line(name, text)), askNext());
        else if (kind === "answer" && text) said.append(line("You", text));
        else if (kind === "notice") said.append(h("li.note", text));
      }
      flight.update(state);
      if (state.error) said.append(h("li.problem", { role: "alert" }, `No answer. ${state.error}`));
      if (state.status !== "running" || state.question) rest(state.status);
    }
    follow(id, AbortSignal.any([rested.signal, closed]), { update, deleted: rest });
  });
}

export class Interviews {
  #list = h("div.stack");
  /** Oldest first, each with its `id`, the `time` that it was held at, and a promise of its `status`. */
  #all = [];
  #loaded;
  #input;

  /** New questions go to the citizen `name` as they are at the timeline's moment `now`. */
  constructor(about, closed) {
    Object.assign(this, { about, closed });
    const label = `Ask ${about.name}`;
    this.#input = h("input", { required: true, "aria-label": label, placeholder: `${label} something` });
    const form = h("form.row", { onsubmit: act(() => this.#ask()) }, this.#input, h("button.primary", "Ask"));
    this.element = h("section.stack", h("h3", "Interview"), this.#list, form);
    this.#loaded = this.#load().catch((error) => toast(error.message));
    // A growing answer must not push the box out of sight of someone who is using it.
    const grown = new ResizeObserver(
      () => form.contains(document.activeElement) && form.scrollIntoView({ block: "nearest" }),
    );
    grown.observe(this.#list);
    closed.addEventListener("abort", () => grown.disconnect());
  }

  async #load() {
    const { run, timeline, name } = this.about;
    const isShared = ({ run, day, moment }) => (day ?? Infinity) + (moment ? 1 : 0) <= timeline.origins[run];
    const isOurs = ({ workflow, elsewhere, arguments: given }) =>
      workflow === "interview" &&
      !elsewhere &&
      given.citizen.toLowerCase() === name.toLowerCase() &&
      (given.run === run.run_id || isShared(given));
    const found = await get("/runs", { q: "interview", limit: 1000 });
    for (const past of found.filter(isOurs).reverse()) this.#add(past.run_id, past.arguments);
  }

  async #ask() {
    const { run, timeline, name, now } = this.about;
    const text = this.#input.value.trim();
    if (!text) return;
    await this.#loaded;
    const given = { run: run.run_id, citizen: name, question: [text], day: now.state.day, moment: now.lived };
    for (const { id, time, status } of this.#all)
      if (time === timeline.clockAt(given) && (await status) === "done") given.after = id;
    const started = await post("/runs", { workflow: "interview", arguments: given, model: run.model });
    this.#add(started.run_id, given);
    if (this.#input.value.trim() === text) this.#input.value = "";
  }

  #add(id, given) {
    const time = this.about.timeline.clockAt(given);
    if (time && time !== this.#all.at(-1)?.time) this.#list.append(h("p.scene", time));
    const status = drawInterview(id, this.about.name, given.question ?? [], this.#list, this.closed);
    this.#all.push({ id, time, status });
  }
}
