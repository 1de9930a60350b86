// A village's events as moments: who is where, and what is said. The slider moves through them.
const SHOP = "the store"; // It is in no world file, and its own name is too long for the map.

const errandPlaces = ({ errand, places }) =>
  errand.outcome === "worked" ? places : { [errand.citizen]: SHOP };

export class Timeline {
  moments = [];
  /** The village at its start, and after each whole day. */
  states = [];
  world = null;
  #visited = new Set();

  add({ kind, text, agent, data }) {
    if (kind === "village" && data.chronicle) this.#begin(data.chronicle);
    if (!this.world || data.private) return;
    const now = this.moments.at(-1);
    if (kind === "morning") this.#push({ day: data.day, time: "morning", text, places: data.places });
    else if (kind === "slot") this.#push({ time: data.time, text, places: data.places, pairs: data.pairs });
    else if (kind === "message" && data.place)
      this.#push({ text, speaker: agent, to: data.recipients[0], pairs: now.pairs });
    else if (kind === "message") this.#push({ time: "night", text });
    else if (kind === "talk" && text) this.#push({ text, pairs: now.pairs });
    else if (kind === "errand")
      this.#push({ time: "evening", text, places: { ...now.places, ...errandPlaces(data) } });
    else if (kind === "night") this.#sleep(data.record, data.state);
  }

  /** Every place that the map needs, in an order that only ever grows. */
  get places() {
    const { schedule, citizens } = this.world;
    return [...new Set([...schedule, ...citizens].map((one) => one.place).concat(SHOP, [...this.#visited]))];
  }

  #push(changes) {
    const { day, time, places } = this.moments.at(-1) ?? {};
    for (const place of Object.values(changes.places ?? {})) this.#visited.add(place);
    this.moments.push({ day, time, places, pairs: [], night: this.states.length - 1, ...changes });
  }

  #homes() {
    const here = this.states.at(-1).citizens;
    return Object.fromEntries(
      this.world.citizens
        .filter(({ name }) => Object.hasOwn(here, name))
        .map(({ name, place }) => [name, place]),
    );
  }

  #sleep(record, state) {
    this.states.push(state);
    if (this.moments.at(-1).time === "night") this.moments.pop();
    this.#push({ time: "night", text: record.summary, places: this.#homes() });
  }

  /** A village that goes on from another run brings that run's days as records. */
  #begin({ world, states, days }) {
    [this.world, this.states, this.moments] = [world, [states[0]], []];
    this.#push({
      day: 1,
      time: "dawn",
      text: world.premise || `${world.name} is waking up.`,
      places: this.#homes(),
    });
    days.forEach((record, at) => {
      this.#push({ day: record.day, time: "morning", text: record.event, places: this.#homes() });
      for (const { time, place, places, pairs } of record.hours) {
        this.#push({ time, text: `${time}, ${place}.`, places, pairs });
        for (const talk of record.conversations.filter((one) => one.time === time)) {
          const other = (name) => talk.citizens.find((one) => one !== name);
          for (const { speaker, text } of talk.lines)
            this.#push({ text, speaker, to: other(speaker), pairs });
        }
      }
      this.#sleep(record, states[at + 1]);
    });
  }
}
