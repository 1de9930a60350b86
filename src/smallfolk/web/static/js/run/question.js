// What a run asks of the person: a turn in a talk, a choice, or leave to run code.
import { post } from "../api.js";
import { act, button, fill, h, sendOnEnter } from "../dom.js";
import { label } from "../words.js";
import { codeBlock } from "./code.js";

/** What was typed outlives a reload, as when a phone drops the page to save memory. */
function draftBox(key, start, attributes) {
  const box = h("textarea", { ...attributes, oninput: () => (sessionStorage[key] = box.value) });
  box.value = sessionStorage[key] ?? start;
  return box;
}

function words(key, send) {
  const box = draftBox(key, "", {
    rows: 2,
    "aria-label": "Your answer",
    "data-first": true,
    onkeydown: sendOnEnter,
  });
  return h(
    "form.stack",
    { onsubmit: act(() => send({ text: box.value })) },
    box,
    h(
      "div.row",
      h("button.primary", "Send"),
      button("", null, "Pass", () => send({})),
      button("plain", null, "Leave the talk", () => send({ closed: true })),
    ),
  );
}

function approval(key, { code, choices }, send) {
  const whole = h("div.stack");
  const write = (choice, box, verb) => {
    fill(
      whole,
      choice === "deny" && codeBlock(code),
      h(
        "form.stack",
        { onsubmit: act(() => send({ choice, text: box.value })) },
        box,
        h("div.row", h("button.primary", verb), button("", null, "Back", offer)),
      ),
    );
    box.focus();
  };
  const edit = () =>
    write(
      "edit",
      draftBox(key, code, {
        class: "code",
        rows: Math.min(20, code.split("\n").length + 3),
        "aria-label": "The code",
        spellcheck: "false",
        autocapitalize: "off",
      }),
      "Save and review",
    );
  const deny = () =>
    write(
      "deny",
      h("textarea", { rows: 2, "aria-label": "Why not?", placeholder: "Why not? (optional)" }),
      "Deny",
    );
  const known = {
    approve: ["primary", "check", "Approve"],
    edit: ["", null, "Edit", edit],
    deny: ["", null, "Deny…", deny],
    quit: ["plain", null, "End the run"],
  };

  function offer() {
    fill(
      whole,
      codeBlock(code),
      h(
        "div.row",
        choices.map((choice) => {
          const [style, picture, text, work] = Object.hasOwn(known, choice)
            ? known[choice]
            : ["", null, label(choice)];
          return button(style, picture, text, work ?? (() => send({ choice })));
        }),
      ),
    );
  }

  offer();
  return whole;
}

export function questionCard({ run_id: id, question, elsewhere }, changed) {
  const key = `draft ${id} ${question.id}`;
  const send = async (answer) => {
    await post(`/runs/${id}/answer`, { question: question.id, ...answer }).finally(changed);
    sessionStorage.removeItem(key);
  };
  const isApproval = question.code && question.choices.length > 0;
  const title = isApproval ? "Your approval is needed" : "Your turn";
  let way = [question.code && codeBlock(question.code), words(key, send)];
  if (elsewhere)
    way = [
      way[0],
      h("p.help", "This run was started elsewhere. Answer it there, or stop it there and resume it here."),
    ];
  else if (isApproval) way = approval(key, question, send);
  else if (question.choices.length)
    way = h(
      "div.row",
      question.choices.map((choice) => button("", null, label(choice), () => send({ choice }))),
    );
  return h(
    "section.card.stack.question",
    { "aria-label": "A question for you" },
    h("h2", { role: "alert" }, title),
    h("p.said", { dir: "auto" }, question.text),
    way,
  );
}
