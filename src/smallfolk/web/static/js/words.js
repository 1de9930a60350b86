// How workflows, runs and numbers are put to a person.
import { h, icon } from "./dom.js";

// What the first screen shows of the built-in workflows. `first` are the options that a form does not fold away.
const LOOKS = {
  research: {
    title: "Research",
    hue: 165,
    first: ["docs", "depth"],
    examples: { question: "What do my notes say about the budget?" },
  },
  extract: {
    title: "Extract",
    hue: 205,
    first: ["field"],
    examples: { field: "shop: who sold it\nday (date): when it was bought\ntotal (number): the amount paid" },
  },
  digest: { title: "News digest", hue: 235, first: ["interests", "feed", "stories"] },
  solve: {
    title: "Solve",
    hue: 80,
    first: ["interactive"],
    examples: { problem: "Ann has 3 boxes of 12 pears and eats 5. How many are left?" },
  },
  debate: { title: "Debate", hue: 25, first: ["rounds"], examples: { topic: "Should cities ban cars?" } },
  corpse: { title: "Exquisite corpse", hue: 330, first: ["seed", "turns"] },
  forge: {
    title: "Forge",
    hue: 280,
    first: ["docs"],
    examples: { task: "Write a poem about the sea, and translate it into French." },
  },
  city: { title: "Mini City", hue: 135, first: ["days", "setup", "join"] },
};
const FIELDS = {
  docs: "Documents",
  follow_up: "The earlier answer",
  paths: "Documents",
  field: "Columns",
  url: "Web pages",
  web: "Search the web",
  feed: "Feeds",
  hn_api: "Hacker News API",
  searxng: "SearXNG server",
  agents_dir: "Agents folder",
  join: "Play as",
  setup: "Premise",
};
/** The switch by which a conversation's workflow leaves one question as it was typed. */
export const AS_TYPED = "as_typed";
const SEQUELS = { continue_city: "More days", fork_city: "What if…", interview: "Interview" };
const STATUS = {
  running: "Running",
  waiting: "Needs you",
  interrupted: "Stopped",
  failed: "Failed",
  done: "Done",
};

export const label = (name) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

export const fieldName = (name) => (Object.hasOwn(FIELDS, name) ? FIELDS[name] : label(name));

export function looks(workflow) {
  if (Object.hasOwn(LOOKS, workflow)) return { ...LOOKS[workflow], icon: workflow };
  if (Object.hasOwn(SEQUELS, workflow))
    return { title: SEQUELS[workflow], hue: LOOKS.city.hue, icon: "city" };
  return { title: label(workflow), hue: 200, icon: "workflow" };
}

export const badge = (workflow) =>
  h("span.badge", { "--hue": looks(workflow).hue }, icon(looks(workflow).icon));

export function subject({ workflow, arguments: given, title }) {
  if (title) return title;
  const days = given.days && `${count(given.days, "day")} in the village`;
  if (looks(workflow).icon === "city") return given.citizen ?? given.event ?? given.setup ?? days;
  if (workflow === "digest") return given.interests ? `News: ${given.interests}` : "The news";
  const first = Object.values(given)[0];
  if (Array.isArray(first) && first.length && first.every((one) => typeof one === "string"))
    return first.map(fileName).join(", ");
  if (typeof first !== "string" || !first) return looks(workflow).title;
  return isUpload(first) ? fileName(first) : first;
}

export function status(run) {
  const name = run.status === "running" && run.question ? "waiting" : run.status;
  return h(`span.status.${name}`, STATUS[name]);
}

/** The page has a button for this. A resumed run checks its questions against the stored words, so those stay. */
export const asked = (text) => text.replace(/ An empty line passes\.$/, "");

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
export const squeezed = (text) => text.replace(/[^\p{L}\p{N}]/gu, "");
export const isUpload = (path) => /[/\\]uploads[/\\][0-9a-f]{16}[/\\][^/\\]+$/.test(path);
export const fileName = (path) => (/^https?:/i.test(path) ? path : path.split(/[/\\]/).pop() || path);

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function ago(when) {
  const date = new Date(when);
  const minutes = Math.floor((Date.now() - date) / 60000);
  if (minutes < 60) return minutes < 1 ? "just now" : `${minutes} min ago`;
  return minutes < 1440
    ? `${Math.floor(minutes / 60)} h ago`
    : date.toLocaleDateString([], { dateStyle: "medium" });
}
