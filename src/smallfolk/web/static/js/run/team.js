// Who is on the team, who writes to whom, and the queue of tasks.
import { avatar, h, icon, whenChanged } from "../dom.js";
import { count, label } from "../words.js";

const MOST_SHOWN = 24;
const ORDER = ["working", "waiting", "done", "dropped"];

const member = ([name, to, busy]) =>
  h(
    `li.${busy ? "busy-now" : ""}`,
    avatar(name),
    h("span.what", h("span.one-line", label(name)), to && h("small.one-line", `to ${to}`)),
    busy && h("span.dots", { role: "img", "aria-label": "working" }, h("i"), h("i"), h("i")),
  );

const task = ({ text, agent, data }) =>
  h(
    `li.${data.state}`,
    h(
      "span.mark",
      { role: "img", "aria-label": data.state },
      { done: icon("check"), dropped: icon("close") }[data.state],
    ),
    h(
      "span.what",
      h("span", text),
      h("small", [label(agent || data.role), data.outcome].filter(Boolean).join(" · ")),
    ),
  );

export class Team {
  #wroteTo = new Map();
  #tasks = new Map();
  #summary = h("summary");
  #members = h("ul.members");
  #queue = h("div");
  #showSummary = whenChanged(this.#summary, (text) => text);
  #showMembers = whenChanged(this.#members, (rows) => rows.map(member));
  #showQueue = whenChanged(
    this.#queue,
    (tasks) => tasks.length > 0 && [h("h3", "Tasks"), h("ol.tasks", tasks.map(task))],
  );
  element = h(
    "details.card.team",
    { hidden: true, open: matchMedia("(min-width: 900px)").matches },
    this.#summary,
    h(
      "div.team-lists",
      { tabindex: 0, role: "group", "aria-label": "Members and tasks" },
      this.#members,
      this.#queue,
    ),
  );

  update(events, { speaking, status }) {
    for (const event of events) {
      const { kind, agent, data } = event;
      if (kind === "task" && ORDER.includes(data.state)) this.#tasks.set(data.id, event);
      if (agent) this.#wroteTo.set(agent, data.recipients?.join(", ") || this.#wroteTo.get(agent));
    }
    const rank = ({ data }) => ORDER.indexOf(data.state);
    const urgency = ({ data }) => (data.state === "waiting" ? data.priority : 0);
    const tasks = [...this.#tasks.values()].sort((a, b) => rank(a) - rank(b) || urgency(b) - urgency(a));
    const working = status === "running" ? tasks.filter(({ data }) => data.state === "working") : [];
    const busy = new Set([...speaking, ...working].map((one) => one.agent));
    const names = [...new Set([...this.#wroteTo.keys(), ...busy])];
    const left = tasks.filter((one) => rank(one) < 2).length;
    const progress = tasks.length ? ` · ${tasks.length - left} of ${count(tasks.length, "task")} done` : "";
    const listed = names.length > MOST_SHOWN ? names.toSorted((a, b) => busy.has(b) - busy.has(a)) : names;
    this.element.hidden = !names.length;
    this.element.classList.toggle("crowded", tasks.length > 0);
    this.#showSummary(`Team of ${names.length}${progress}`);
    this.#showMembers(
      listed.slice(0, MOST_SHOWN).map((name) => [name, this.#wroteTo.get(name), busy.has(name)]),
    );
    this.#showQueue(tasks);
  }
}
