// The stored events of a run, in order. Only the last ones are drawn, so a long run opens at once.
import { wasPlayed } from "../city/timeline.js";
import { avatar, button, fill, h, hue, icon, iconButton } from "../dom.js";
import { asked, label, squeezed } from "../words.js";
import { codeBlock } from "./code.js";

const PAGE = 100;
const SPOKEN = new Set(["reply", "message", "answer"]);
const DONE = { approve: "Approved", deny: "Denied", edit: "Edited the code", quit: "Ended the run" };

export class Feed {
  #events = [];
  #shown = [];
  #lastSaid = new Map();
  #drafts = new Map();
  #room = PAGE;
  #everything = false;
  #last = null;
  #list = h("ol.feed");
  #earlier = button("wide", null, "Show earlier", () => ((this.#room += 5 * PAGE), this.#redraw()));
  #silence = h("p.help", { hidden: true }, "Nothing has been said aloud.");

  constructor(run, fork) {
    this.run = run;
    this.fork = fork;
    /** A person who takes part sees only what was sent to them, unless they ask for everything. */
    this.hidesPrivate = Boolean(run.arguments.interactive && !run.arguments.show_all);
    const onchange = (event) => ((this.#everything = event.target.checked), this.#redraw());
    const all = h(
      "label.small-switch",
      h("input", { type: "checkbox", role: "switch", onchange }),
      "Every step",
    );
    this.#earlier.hidden = true;
    this.element = h(
      "div.stack",
      h("div.row.spread", h("h2.section", "Conversation"), all),
      this.#earlier,
      this.#list,
      this.#silence,
    );
  }

  add(events, state) {
    for (const event of events) this.#take(event);
    this.hidesPrivate ||= events.some((event) => event.kind === "village" && wasPlayed(event.data));
    if (this.#last) return;
    const fresh = events.filter((event) => this.#isShown(event));
    for (const event of fresh) this.#shown.push(event);
    this.#list.append(...fresh.slice(-this.#room).map((event) => this.#item(event)));
    // Never more than a few pages, and never so few that the text moves under a reader all the time.
    if (fresh.length > this.#room || this.#list.childElementCount > this.#room + 3 * PAGE) this.#redraw();
    this.#earlier.hidden = this.#list.childElementCount === this.#shown.length;
    this.#silence.hidden = this.#shown.length > 0 || state.status === "running" || Boolean(state.question);
  }

  /** Show nothing that came after this event, or everything again for null. True if that changes anything. */
  rewindTo(event) {
    if (event === this.#last) return false;
    this.#last = event;
    this.#redraw();
    return true;
  }

  /** A person's answer that comes back as their message is shown once, as that message. */
  #take(event) {
    const { kind, agent, text } = event;
    if (kind === "reply" || kind === "answer") {
      this.#lastSaid.set(agent, event);
      const drafts = this.#drafts.get(agent) ?? [];
      if (drafts.some((one) => one.isUsed)) drafts.length = 0;
      this.#drafts.set(agent, [...drafts.slice(-PAGE), event]);
      event.source = !event.data.choice && event;
    }
    if (kind === "message") event.source = this.#sourceOf(event);
    const answer = kind === "message" && this.#lastSaid.get(agent);
    if (answer?.kind === "answer" && !answer.data.choice && squeezed(answer.text).includes(squeezed(text))) {
      [event.isOwn, answer.isSent] = [true, true];
      const at = this.#everything ? -1 : this.#shown.lastIndexOf(answer);
      if (at >= 0) this.#list.children[this.#list.childElementCount - this.#shown.length + at]?.remove();
      if (at >= 0) this.#shown.splice(at, 1);
    }
    this.#events.push(event);
  }

  #isShown({ kind, text, data, isSent }) {
    if (kind === "answer") return this.#everything || (!isSent && Boolean(text || data.choice));
    if (kind === "row" && data.row) return this.#everything;
    if (kind === "question") return this.#everything || Boolean(data.code);
    if (this.#everything) return Boolean(text);
    return Boolean(text) && !data.quiet && !(data.private && this.hidesPrivate);
  }

  #redraw() {
    const end = this.#last ? this.#events.indexOf(this.#last) + 1 : undefined;
    this.#shown = this.#events.slice(0, end).filter((event) => this.#isShown(event));
    fill(
      this.#list,
      this.#shown.slice(-this.#room).map((event) => this.#item(event)),
    );
    this.#earlier.hidden = this.#shown.length <= this.#room;
    this.#silence.hidden ||= this.#shown.length > 0;
  }

  /** What a fork at a message can edit: the reply that it was made of, among its sender's latest. */
  #sourceOf({ agent, text }) {
    const said = squeezed(text);
    const fitting = (this.#drafts.get(agent) ?? []).filter((one) => {
      const words = one.source && said && squeezed(one.text);
      return words && (words.includes(said) || (said.includes(words) && 3 * words.length > said.length));
    });
    // Replies that were written side by side are sent in the order of their steps, whichever ended first.
    const equal = fitting.filter((one) => !one.isUsed && squeezed(one.text) === said);
    equal.sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
    const source = equal[0] ?? fitting.at(-1);
    if (source) source.isUsed = true;
    return source;
  }

  #item(event) {
    const { kind, text, agent, data } = event;
    if (SPOKEN.has(kind)) return this.#speech(event);
    if (kind === "code" || data.code) {
      const code = h(
        "details",
        { open: kind === "code" },
        h("summary", `${label(agent)} ${data.code ? "proposed" : "runs"} code`),
        codeBlock(data.code || text),
      );
      return h("li.aside", code);
    }
    if (kind === "output") return h("li.aside", h(`pre.${data.failed ? "problem" : ""}`, text));
    if (kind === "notice" || kind === "briefing") return h("li.note", text);
    if (kind === "morning" || kind === "slot") return h(`li.scene.${kind}`, text);
    return h(
      "li.aside",
      kind === "check" && icon("check"),
      agent && h("strong", { "--hue": hue(agent) }, `${label(agent)} `),
      kind === "question" ? asked(text) : text,
    );
  }

  #speech(event) {
    const { kind, agent, data } = event;
    const isOwn = kind === "answer" || event.isOwn;
    const name = isOwn ? "You" : agent;
    const chosen = Object.hasOwn(DONE, data.choice) ? DONE[data.choice] : data.choice;
    const text = data.choice === "edit" ? chosen : [chosen, event.text].filter(Boolean).join(": ");
    const marks = [
      isOwn && !data.choice && !["You", "User"].includes(agent) && `as ${agent}`,
      data.recipients?.length && `to ${data.recipients.join(", ")}`,
      data.edited && "edited",
      data.cut_off && "stopped at its token limit",
    ];
    const canFork = this.run.offered && event.step;
    return h(
      `li.speech.${isOwn ? "answer" : kind}.${data.private || data.quiet ? "private" : ""}`,
      { "--hue": hue(name), "data-number": event.number },
      avatar(name),
      h(
        "div.bubble",
        h(
          "header",
          h("strong", label(name)),
          h("small", marks.filter(Boolean).join(" · ")),
          canFork && iconButton("fork", "Fork from here", () => this.fork(event, event.source)),
        ),
        data.reasoning && h("details", h("summary", "Reasoning"), h("p.said", data.reasoning)),
        h("p.said", { dir: "auto" }, text),
      ),
    );
  }
}
