// One citizen at one moment: what they want, own and remember, and their interviews.
import { avatar, dialog, h } from "../dom.js";
import { label } from "../words.js";
import { dollars } from "./charts.js";
import { Interviews } from "./interviews.js";
import { clock } from "./timeline.js";

const part = (title, items, nothing) =>
  h(
    "section",
    h("h3", title),
    items.length
      ? h(
          "ul.bullets",
          items.map((item) => h("li", item)),
        )
      : h("p.help", nothing),
  );

export function openCitizen(run, timeline, at, name) {
  const { world, moments, player } = timeline;
  const { state } = moments[at];
  const person = world.citizens.find((one) => one.name === name);
  // In a village of the first release, a newcomer is in no state before their first night.
  const citizen = state.citizens[name] ?? {
    ...person,
    goals: person.goals.map((goal) => ({ goal })),
    memories: [],
  };
  const goals = citizen.goals.map(
    ({ goal }) => label(goal.aim) + (goal.needs ? ` (needs ${goal.needs})` : ""),
  );
  const memories = citizen.memories
    .toReversed()
    .map(({ day, text }) => [h("small", `Day ${day} `), text.replace(/^Day \d+: /, "")]);
  const closed = new AbortController();
  const canBeAsked = Object.hasOwn(state.citizens, name);
  dialog(
    name,
    h(
      "div.row.who",
      avatar(name),
      h(
        "span.what",
        h("strong", `${label(person.role)} · ${dollars(state.balances[name] ?? person.money)}`),
        h("small", clock(moments[at])),
      ),
    ),
    person.personality && h("p", label(person.personality)),
    part("Goals", goals, "None for now."),
    part("Inventory", citizen.inventory.map(label), "Nothing."),
    // They tell of talks that the player's own citizen did not hear.
    player && player !== name
      ? part("Memories", [], `Only ${name} knows. You can ask.`)
      : part("Memories", memories, "None yet."),
    canBeAsked && new Interviews({ run, timeline, name, now: moments[at] }, closed.signal).element,
  ).addEventListener("close", () => closed.abort());
}
