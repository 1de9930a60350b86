// Work in flight: replies as they grow, side by side, and downloads.
import { avatar, h, hue, whenChanged } from "../dom.js";
import { label } from "../words.js";

const MOST_NAMED = 6;

function job({ text, done, total, unit }) {
  const amount = (number) => Math.round(unit === "bytes" ? number / 1e6 : number).toLocaleString();
  const part = `${amount(done)}${total ? ` of ${amount(total)}` : ""} ${unit === "bytes" ? "MB" : unit}`;
  return h(
    "div.card.job",
    h("div.row.spread", h("strong", text), h("small", part)),
    h("progress", { "aria-label": text, max: total, value: total && done }),
  );
}

function thinking(names) {
  if (!names.length) return "Working…";
  const rest = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return `${names.slice(0, MOST_NAMED).map(label).join(", ")}${rest} ${names.length > 1 ? "are" : "is"} thinking…`;
}

export class Flight {
  #cards = new Map();
  #grid = h("div.flight");
  #jobs = h("div.stack");
  #busy = h("div");
  #showJobs = whenChanged(this.#jobs, (jobs) => jobs.map(job));
  #showBusy = whenChanged(
    this.#busy,
    (text) => text && h("p.busy", h("span.dots", h("i"), h("i"), h("i")), text),
  );
  element = h("div.stack", this.#jobs, this.#grid, this.#busy);

  /** A quiet reply is a draft, which may be checked, changed or kept private. */
  update({ speaking, jobs, status, question }, hidesDrafts) {
    const writing = new Map(
      speaking.filter((one) => one.text && !(one.quiet && hidesDrafts)).map((one) => [one.path, one]),
    );
    for (const [path, card] of this.#cards) {
      if (writing.has(path)) continue;
      card.remove();
      this.#cards.delete(path);
    }
    for (const [path, { agent, text, quiet }] of writing) {
      if (!this.#cards.has(path)) {
        const card = h(
          `div.bubble.live.${quiet ? "draft" : ""}`,
          { "--hue": hue(agent) },
          h("header", avatar(agent), h("strong.one-line", label(agent)), quiet && h("small", "draft")),
          h("p.said", { dir: "auto" }),
        );
        this.#cards.set(path, this.#grid.appendChild(card));
      }
      this.#cards.get(path).lastChild.textContent = text;
    }
    const silent = [...new Set(speaking.filter((one) => !writing.has(one.path)).map((one) => one.agent))];
    const unexplained = status === "running" && !question && !writing.size && !jobs.length;
    this.#showJobs(jobs);
    this.#showBusy(silent.length || unexplained ? thinking(silent) : "");
  }
}
