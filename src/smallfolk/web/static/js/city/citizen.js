// One citizen: what they want, own and remember, and an interview.
import { follow, post } from "../api.js";
import { act, avatar, dialog, fill, h, hue, toast } from "../dom.js";
import { Flight } from "../run/flight.js";
import { label } from "../words.js";
import { dollars } from "./charts.js";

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

/** The interview is a run of its own, which asks its person for one question after another. */
function interview(run, name, day, signal) {
  const [said, flight, unsent] = [h("ol.feed", { "aria-live": "polite" }), new Flight(), []];
  const input = h("input", {
    required: true,
    "aria-label": `Ask ${name}`,
    placeholder: `Ask ${name} something`,
  });
  const line = (who, text) =>
    said.append(h("li.speech", { "--hue": hue(who) }, avatar(who), h("div.bubble", h("p.said", text))));
  let id, open, answered;

  function send() {
    if (!open || open === answered || !unsent.length) return;
    post(`/runs/${id}/answer`, { question: (answered = open), text: unsent.shift() }).catch((error) =>
      toast(error.message),
    );
  }

  const ended = new AbortController();
  function update(events, state) {
    for (const event of events) if (event.kind === "reply" || event.kind === "notice") line(name, event.text);
    open = state.question?.id;
    flight.update(state);
    if (events.length || state.speaking.length) input.scrollIntoView({ block: "nearest" });
    if (state.error) fill(flight.element, h("p.problem", state.error));
    if (state.status !== "running") ended.abort();
    // With the card closed, an empty question ends the run once it has answered the others.
    if (signal.aborted && !unsent.length) unsent.push("");
    send();
  }

  async function ask() {
    const text = input.value.trim();
    if (!text) return;
    if (!id) {
      const start = {
        workflow: "interview",
        arguments: { run: run.run_id, citizen: name, day },
        model: run.model,
      };
      id = (await post("/runs", start)).run_id;
      follow(id, ended.signal, { update });
    }
    input.value = "";
    line("You", text);
    unsent.push(text);
    send();
  }

  signal.addEventListener("abort", () => (unsent.push(""), send()));
  return h(
    "section.stack",
    h("h3", "Interview"),
    said,
    flight.element,
    h("form.row", { onsubmit: act(ask) }, input, h("button.primary", "Ask")),
  );
}

export function openCitizen(run, world, state, name) {
  const person = world.citizens.find((one) => one.name === name);
  // Someone who moved in today is in no night's state yet.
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
  dialog(
    name,
    h(
      "div.row.who",
      avatar(name),
      h(
        "span.what",
        h("strong", `${label(person.role)} · ${dollars(state.balances[name] ?? person.money)}`),
        h("small", state.day ? `After day ${state.day}` : "At the start"),
      ),
    ),
    person.personality && h("p", label(person.personality)),
    part("Goals", goals, "None for now."),
    part("Inventory", citizen.inventory.map(label), "Nothing."),
    part("Memories", memories, "None yet."),
    Object.hasOwn(state.citizens, name) && interview(run, name, state.day, closed.signal),
  ).addEventListener("close", () => closed.abort());
}
