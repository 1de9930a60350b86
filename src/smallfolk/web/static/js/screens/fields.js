// A control for each parameter of a workflow, from its JSON schema.
import { fill, h, icon, iconButton, sendOnEnter } from "../dom.js";
import { fileName, label } from "../words.js";
import { uploader } from "./uploader.js";

const LABELS = {
  docs: "Documents",
  url: "Web pages",
  web: "Search the web",
  feed: "Feeds",
  hn_api: "Hacker News API",
  searxng: "SearXNG server",
  agents_dir: "Agents folder",
  join: "Play as",
  setup: "Premise",
};
const PATHS = ["path", "file-path", "directory-path"];
let made = 0;

/** The schema without its references, and without its leave to be null. */
function plain(schema, definitions) {
  if (schema.$ref) {
    const { $ref, ...rest } = schema;
    return { ...plain(definitions[$ref.split("/").pop()], definitions), ...rest };
  }
  const kinds = schema.anyOf?.filter((kind) => kind.type !== "null");
  if (kinds?.length !== 1) return schema;
  const { anyOf, ...rest } = schema;
  return { ...plain(kinds[0], definitions), ...rest, nullable: true };
}

// Each of these gives {element, read}. An empty control reads as undefined, which leaves the default.

function choice(schema, shared) {
  const options = schema.enum ?? [true, false];
  const unset = !options.includes(schema.default);
  const element = h(
    "select",
    shared,
    unset && h("option", { value: "" }, shared.required ? "Choose…" : "Default"),
    options.map((one, at) =>
      h("option", { value: at, selected: one === schema.default }, label(String(one))),
    ),
  );
  return { element, read: () => (element.value === "" ? undefined : options[element.value]) };
}

function toggle(schema, shared) {
  const element = h("input", {
    ...shared,
    required: false,
    type: "checkbox",
    role: "switch",
    checked: schema.default,
  });
  return { element, read: () => element.checked };
}

function number(schema, shared) {
  const step = schema.type === "integer" ? 1 : "any";
  const element = h("input", {
    ...shared,
    type: "number",
    step,
    min: schema.minimum,
    max: schema.maximum,
    value: schema.default,
  });
  // As text, since JavaScript would round a long seed.
  return { element, read: () => element.value || (schema.nullable ? null : undefined) };
}

function text(schema, shared) {
  const long = shared.required && !schema.format;
  const element = long
    ? h("textarea", { ...shared, rows: 3, onkeydown: sendOnEnter })
    : h("input", { ...shared, type: schema.format === "date" ? "date" : "text" });
  element.value = schema.default ?? "";
  return { element, read: () => element.value || (schema.nullable ? null : schema.default ? "" : undefined) };
}

function lines(schema, shared) {
  const element = h(
    "textarea",
    { ...shared, rows: 2, placeholder: "One on each line" },
    schema.default?.join("\n"),
  );
  const read = () =>
    element.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  return { element, read: () => (read().length || schema.default ? read() : undefined) };
}

function json(schema, shared) {
  const start = schema.default === undefined || schema.default === null ? "" : JSON.stringify(schema.default);
  const keys = Object.keys(schema.properties ?? {})
    .map((key) => `"${key}": …`)
    .join(", ");
  const element = h(
    "textarea.code",
    { ...shared, rows: 3, placeholder: keys ? `{${keys}}` : "JSON", spellcheck: "false" },
    start,
  );
  const read = () => {
    try {
      return element.value.trim() ? JSON.parse(element.value) : undefined;
    } catch {
      return element.value; // It may be meant as text. If not, the server says what it wants.
    }
  };
  return { element, read };
}

function files(schema, shared, multiple) {
  let paths = [schema.default ?? []].flat();
  const chosen = h("ul.chips");
  const keep = (now) => {
    paths = [...new Set(now)];
    fill(
      chosen,
      paths.map((path) =>
        h(
          "li",
          icon("file"),
          h("span.one-line", fileName(path)),
          iconButton("close", `Remove ${fileName(path)}`, () =>
            keep(paths.filter((other) => other !== path)),
          ),
        ),
      ),
    );
  };
  keep(paths);
  const typed = h("input", {
    ...shared,
    required: false,
    placeholder: "Or a path where smallfolk runs",
    autocapitalize: "off",
  });
  const zone = uploader(multiple ? "Upload files" : "Upload a file", multiple, (path) =>
    keep(multiple ? [...paths, path] : [path]),
  );
  const read = () => {
    const all = [...paths, typed.value.trim().replace(/^(["'])(.*)\1$/, "$2")].filter(Boolean);
    return multiple ? all : all.at(-1);
  };
  return { element: h("div.files", zone, chosen, typed), read };
}

function control(schema, shared, definitions) {
  const item = schema.items && plain(schema.items, definitions);
  if (schema.enum || (schema.type === "boolean" && schema.nullable)) return choice(schema, shared);
  if (schema.type === "boolean") return toggle(schema, shared);
  if (schema.type === "integer" || schema.type === "number") return number(schema, shared);
  if (PATHS.includes((item ?? schema).format)) return files(schema, shared, Boolean(item));
  if (schema.type === "string") return text(schema, shared);
  return ["string", "integer", "number"].includes(item?.type) ? lines(schema, shared) : json(schema, shared);
}

export function field(name, given, { definitions, required, placeholder }) {
  const schema = plain(given, definitions);
  const id = `field-${++made}`;
  const shared = { id, required, placeholder, "aria-describedby": `${id}-help` };
  const { element, read } = control(schema, shared, definitions);
  const problem = h("p.problem", { role: "alert" });
  const title = Object.hasOwn(LABELS, name) ? LABELS[name] : label(name);
  const help = h(
    "p.help",
    { id: `${id}-help` },
    schema.description?.replace(" Repeatable.", "").replaceAll("`", ""),
  );
  const optional =
    !required && !schema.enum && [null, undefined, ""].includes(schema.default) && h("small", " optional");
  const whole = h(
    `div.field.${element.type === "checkbox" ? "switch" : ""}`,
    h("label", { for: id }, title, optional),
    element,
    help,
    problem,
  );
  return { name, read, element: whole, complain: (text) => fill(problem, text?.replace(name, title)) };
}
