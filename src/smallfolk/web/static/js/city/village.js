// The village of a run: its map, a slider over its time, and its charts.
import { fill, h, hue, icon, iconButton, whenChanged } from "../dom.js";
import { feelingsChart, wealthChart } from "./charts.js";
import { openCitizen } from "./citizen.js";
import { VillageMap } from "./map.js";
import { Timeline } from "./timeline.js";

export class Village {
  #timeline = new Timeline();
  #at = 0;
  #following = true;
  #playing = null;
  #map = new VillageMap((name) => {
    const { world, states, moments } = this.#timeline;
    openCitizen(this.run, world, states[moments[this.#at].night], name);
  });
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
  #showCharts = whenChanged(this.#charts, ([night]) => [
    wealthChart(this.#timeline.states, night),
    feelingsChart(this.#timeline.states[night]),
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

  constructor(run, signal) {
    this.run = run;
    const resized = new ResizeObserver(() => requestAnimationFrame(() => this.isShown && this.#go(this.#at)));
    resized.observe(this.#map.element);
    signal.addEventListener("abort", () => (this.#pause(), resized.disconnect()));
  }

  get isShown() {
    return Boolean(this.#timeline.world);
  }

  update(events, state) {
    for (const event of events) this.#timeline.add(event);
    const { world, moments, states } = this.#timeline;
    if (!world) return;
    this.run = { ...this.run, model: state.model };
    this.#showSequels(states.length > 1 && state.status !== "running");
    if (!events.length) return;
    for (const { name } of world.citizens) hue(name);
    this.element.hidden = false;
    this.#name.textContent = world.name;
    this.#slider.max = moments.length - 1;
    this.#go(this.#following && !this.#playing ? moments.length - 1 : this.#at);
  }

  #go(at) {
    const { moments, places, states } = this.#timeline;
    const { day, time, text, speaker, to, night } = moments[at];
    [this.#at, this.#slider.value, this.#following] = [at, at, at === moments.length - 1];
    this.#clock.textContent = this.#slider.ariaValueText = `Day ${day}, ${time}`;
    fill(this.#caption, speaker && h("strong", { "--hue": hue(speaker) }, `${speaker} to ${to}: `), text);
    this.#map.draw(places, moments[at]);
    this.#showCharts([night, states.length]);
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
