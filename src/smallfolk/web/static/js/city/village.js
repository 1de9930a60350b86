// The village of a run: its map, a slider over its time, and its charts.
import { fill, h, hue, icon, iconButton, whenChanged } from "../dom.js";
import { feelingsChart, wealthChart } from "./charts.js";
import { openCitizen } from "./citizen.js";
import { VillageMap } from "./map.js";
import { clock, Timeline, wasPlayed } from "./timeline.js";

export class Village {
  #timeline = new Timeline();
  #at = 0;
  #following = true;
  #playing = null;
  #map = new VillageMap((name) => (this.#pause(), openCitizen(this.run, this.#timeline, this.#at, name)));
  #name = h("h2");
  #clock = h("strong.clock");
  #caption = h("p.caption");
  #charts = h("div.charts");
  #sequels = h("div.row");
  #slider = h("input", {
    type: "range",
    min: 0,
    max: 0,
    "aria-label": "Time",
    oninput: () => (this.#pause(), this.#go(Number(this.#slider.value))),
  });
  #play = iconButton("play", "Play", () => (this.#playing ? this.#pause() : this.#start()));
  #showCharts = whenChanged(this.#charts, ([at]) => [
    wealthChart(this.#timeline.moments, at),
    feelingsChart(this.#timeline.moments[at].state),
  ]);
  #showSequels = whenChanged(
    this.#sequels,
    (offered) =>
      offered && [
        h("a.button", { href: `#/new/continue_city?run=${this.run.run_id}` }, icon("plus"), "More days"),
        h("a.button", { href: `#/new/fork_city?run=${this.run.run_id}` }, icon("fork"), "What if…"),
      ],
  );
  element = h(
    "section.village.stack",
    { hidden: true, "aria-label": "The village" },
    h(
      "div.card.stage",
      h("div.row.spread", this.#name, this.#clock),
      this.#map.element,
      h("div.row.time", this.#play, this.#slider),
      this.#caption,
    ),
    this.#charts,
    this.#sequels,
  );

  /** `moved` gets the last event that has happened by the slider's time, or null at the slider's end. */
  constructor(run, signal, moved) {
    this.run = run;
    this.moved = moved;
    const resized = new ResizeObserver(() => requestAnimationFrame(() => this.isShown && this.#go(this.#at)));
    resized.observe(this.#map.element);
    signal.addEventListener("abort", () => (this.#pause(), resized.disconnect()));
  }

  get isShown() {
    return Boolean(this.#timeline.world);
  }

  /** The `events` are those of `withEarlierDays`. */
  update(events, state) {
    for (const event of events) {
      this.#timeline.add(event);
      if (event.kind === "village") this.element.classList.toggle("played", wasPlayed(event.data));
    }
    this.element.classList.toggle("what-if", this.run.workflow === "fork_city");
    const { world, moments } = this.#timeline;
    if (!world) return;
    this.run = { ...this.run, model: state.model };
    this.#showSequels(moments.at(-1).state.day > 0 && state.status !== "running");
    if (!events.length) return;
    for (const { name } of world.citizens) hue(name);
    this.element.hidden = false;
    this.#name.textContent = world.name;
    this.#slider.max = moments.length - 1;
    this.#go(this.#following && !this.#playing ? moments.length - 1 : this.#at);
  }

  #go(at) {
    const { moments, places } = this.#timeline;
    const { text, speaker, to, event } = moments[at];
    [this.#at, this.#slider.value, this.#following] = [at, at, at === moments.length - 1];
    this.#clock.textContent = this.#slider.ariaValueText = clock(moments[at]);
    fill(this.#caption, speaker && h("strong", { "--hue": hue(speaker) }, `${speaker} to ${to}: `), text);
    this.#map.draw(places, moments[at]);
    this.#showCharts([at, moments.length, moments[at].state.day]);
    this.moved(this.#following ? null : event);
  }

  #start() {
    const step = (at) => {
      this.#go(at);
      const time = Math.min(5000, 1200 + 25 * this.#timeline.moments[at].text.length);
      this.#playing = setTimeout(() => (this.#following ? this.#pause() : step(this.#at + 1)), time);
    };
    step(this.#following ? 0 : this.#at + 1);
    this.#label("pause", "Pause");
  }

  #pause() {
    clearTimeout(this.#playing);
    this.#playing = null;
    this.#label("play", "Play");
  }

  #label(picture, text) {
    fill(this.#play, icon(picture));
    this.#play.ariaLabel = this.#play.title = text;
  }
}
