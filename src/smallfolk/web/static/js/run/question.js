// What a run asks of the person: a turn in a talk, a choice, or leave to run code.
import { post } from "../api.js";
import { act, button, confirmed, fill, h, sendOnEnter, settle } from "../dom.js";
import { draftBox, forget } from "../drafts.js";
import { asked, label } from "../words.js";
import { codeBlock } from "./code.js";

function words(key, send) {
  const box = draftBox(key, "", {
    rows: 2,
    "aria-label": "Your answer",
    "data-first": true,
    onkeydown: sendOnEnter,
  });
  const leave = async () => {
    if (await confirmed("Leave the talk?", "You are not asked again in this run.", "Leave"))
      await send({ closed: true });
  };
  return h(
    "form.stack",
    { onsubmit: act(() => send({ text: box.value })) },
    box,
    h(
      "div.row",
      h("button.primary", "Send"),
      button("", null, "Pass", () => send({})),
      button("plain", null, "Leave the talk", leave),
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
    settle(whole);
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
      draftBox(`${key} why`, "", { rows: 2, "aria-label": "Why not?", placeholder: "Why not? (optional)" }),
      "Deny",
    );
  const quit = async () => {
    if (await confirmed("End the run?", "It ends with no answer, and cannot be resumed.", "End it"))
      await send({ choice: "quit" });
  };
  const known = {
    approve: ["primary", "check", "Approve"],
    edit: ["", null, "Edit", edit],
    deny: ["", null, "Deny…", deny],
    quit: ["plain", null, "End the run", quit],
  };

  function offer() {
    settle(whole);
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
  const key = `answer ${id} ${question.id}`;
  const send = async (answer) => {
    await post(`/runs/${id}/answer`, { question: question.id, ...answer }).finally(changed);
    card.inert = true;
    forget(key);
  };
  const isApproval = question.code && question.choices.length > 0;
  const turn = question.agent ? `Your turn, as ${label(question.agent)}` : "Your turn";
  const title = isApproval ? "Your approval is needed" : turn;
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
  const card = h(
    "section.card.stack.question",
    { "aria-label": "A question for you" },
    h("h2", { role: "alert" }, title),
    h("p.said", { dir: "auto" }, asked(question.text)),
    way,
  );
  return settle(card);
}
