// A village's events as moments: who is where, what is said, and what each one has. The slider moves through them.
const SHOP = "the store"; // It is in no world file, and its own name is too long for the map.

export const clock = ({ day, time }) => `Day ${day}, ${time}`;

const errandPlaces = ({ errand, places }) =>
  errand.outcome === "worked" ? places : { [errand.citizen]: SHOP };

/** A run's events, with those of the days before it if it is a village that goes on from another run. */
export const withEarlierDays = (events) =>
  events.flatMap((event) => {
    if (event.kind !== "village" || !event.data.chronicle) return [event];
    const { chronicle, earlier = [] } = event.data;
    const recorded = chronicle.days.filter(({ day }) => day < (earlier[0]?.data.day ?? Infinity));
    return [event, ...recorded.flatMap((record) => eventsOf(record, event.data)), ...earlier];
  });

/** Whether a person has lived in the village, in this run or before, so that some talks are not theirs to see. */
export const wasPlayed = ({ player, earlier = [] }) =>
  Boolean(player) || earlier.some(({ data }) => data.private);

/** The first release kept only the record of an earlier day. */
function eventsOf(record, { chronicle, player }) {
  const event = (kind, text, data, agent = "") => ({ kind, text, agent, data: { day: record.day, ...data } });
  const lines = ({ lines, citizens, place }) =>
    lines.map(({ speaker, text }) => {
      const recipients = citizens.filter((name) => name !== speaker);
      return event(
        "message",
        text,
        { place, recipients, private: player && !citizens.includes(player) },
        speaker,
      );
    });
  return [
    event("morning", `Day ${record.day}. ${record.event}`),
    ...record.hours.flatMap((hour) => [
      event("slot", `${hour.time}, ${hour.place}.`, hour),
      ...record.conversations.filter(({ time }) => time === hour.time).flatMap(lines),
    ]),
    event("message", record.summary, {}, "Narrator"),
    event("night", "", { record, state: chronicle.states[record.day] }),
  ];
}

/** The village after an event. Its `day` is the last that has ended. */
export function after(state, { transfers = [], changes = {}, balances: stated }) {
  if (!transfers.length && !stated && !Object.keys(changes).length) return state;
  const [balances, citizens] = [{ ...state.balances }, { ...state.citizens }];
  for (const name of Object.keys(changes)) {
    citizens[name] = { ...citizens[name], ...changes[name] };
    balances[name] ??= 0;
  }
  for (const { payer, payee, amount } of transfers) {
    balances[payer] -= amount;
    balances[payee] += amount;
  }
  return { ...state, citizens, balances: { ...balances, ...stated } };
}

export class Timeline {
  moments = [];
  world = null;
  /** The runs that the village goes on from, each with the last day that it shares. */
  origins = {};
  /** The citizen whom a person plays in this run, if any. */
  player = null;
  #state = null;
  /** How many events there have been since the last night. An interview is held after so many. */
  #lived = 0;
  #visited = new Set();

  add(event) {
    const { kind, text, agent, data } = event;
    if (kind === "village" && data.chronicle) return this.#begin(event);
    if (!this.world || !data.day || ["answer", "notice"].includes(kind)) return;
    this.#lived++;
    this.#state = after(this.#state, data);
    if (data.private) return;
    const now = this.moments.at(-1);
    const push = (changes) => this.#push({ event, text, ...changes });
    if (kind === "morning") push({ day: data.day, time: "morning", places: data.places ?? this.#homes() });
    else if (kind === "slot") push({ time: data.time, places: data.places, pairs: data.pairs });
    else if (kind === "message" && data.place)
      push({ speaker: agent, to: data.recipients[0], pairs: now.pairs });
    else if (kind === "message") push({ time: "night", places: this.#homes() });
    else if (kind === "talk" && text) push({ pairs: now.pairs });
    else if (kind === "errand") push({ time: "evening", places: { ...now.places, ...errandPlaces(data) } });
    else if (kind === "repayment") push({ time: "evening" });
    else if (kind === "night") {
      [this.#state, this.#lived] = [data.state, 0];
      this.moments.pop(); // The narrator's, whose words stay.
      push({ time: "night", text: data.record.summary, places: this.#homes() });
    }
  }

  /** When an interview with these arguments was held. */
  clockAt({ day, moment }) {
    const found = this.moments.findLast(({ state, lived }) => state.day === day && lived <= (moment ?? 0));
    return found && clock(found);
  }

  /** Every place that the map needs, in an order that only ever grows. */
  get places() {
    const { schedule, citizens } = this.world;
    return [...new Set([...schedule, ...citizens].map((one) => one.place).concat(SHOP, [...this.#visited]))];
  }

  #push(changes) {
    const { day, time, places } = this.moments.at(-1) ?? {};
    for (const place of Object.values(changes.places ?? {})) this.#visited.add(place);
    this.moments.push({ day, time, places, pairs: [], state: this.#state, lived: this.#lived, ...changes });
  }

  #homes() {
    return Object.fromEntries(
      this.world.citizens
        .filter(({ name }) => Object.hasOwn(this.#state.citizens, name))
        .map(({ name, place }) => [name, place]),
    );
  }

  #begin(event) {
    const { chronicle, player, origins = {} } = event.data;
    const { world, states } = chronicle;
    Object.assign(this, { world, player, origins, moments: [] });
    this.#state = states[0];
    const text = world.premise || `${world.name} is waking up.`;
    this.#push({ event, day: 1, time: "dawn", text, places: this.#homes() });
  }
}
