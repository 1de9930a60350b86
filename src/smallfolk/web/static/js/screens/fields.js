// A control for each parameter of a workflow, from its JSON schema.
import { button, fill, h, sendOnEnter, whenChanged } from "../dom.js";
import { fieldName, label } from "../words.js";
import { files } from "./files.js";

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

// Each of these gives {element, read}, and may have an `objection` to what it holds.
// An empty control reads as undefined, which leaves the default.

function choice(schema, shared, start) {
  const options = schema.enum ?? [true, false];
  const unset = !options.includes(schema.default);
  const element = h(
    "select",
    shared,
    unset && h("option", { value: "" }, shared.required ? "Choose…" : "Default"),
    options.map((one, at) => h("option", { value: at, selected: one === start }, label(String(one)))),
  );
  return { element, read: () => (element.value === "" ? undefined : options[element.value]) };
}

/** One of the values that the workflow suggests. With none to choose from, it is not shown. */
function collection(schema, shared, start) {
  const element = h("select", shared);
  const suggest = (names) => {
    const chosen = element.length ? element.value : start;
    const others = [...new Set([...names, chosen])].filter((name) => name && name !== "default");
    const options = others.map((name) => h("option", { value: name, selected: name === chosen }, name));
    fill(element, h("option", { value: "" }, "Default"), options);
    if (element.parentElement) element.parentElement.hidden = !others.length;
  };
  suggest([]);
  return { element, read: () => element.value || null, suggest };
}

function toggle(schema, shared, start) {
  const element = h("input", {
    ...shared,
    required: false,
    type: "checkbox",
    role: "switch",
    checked: start,
  });
  return { element, read: () => element.checked };
}

function number(schema, shared, start) {
  const step = schema.type === "integer" ? 1 : "any";
  const element = h("input", {
    ...shared,
    type: "number",
    step,
    min: schema.minimum,
    max: schema.maximum,
    value: start,
  });
  // As text, since JavaScript would round a long seed.
  return { element, read: () => element.value || (schema.nullable ? null : undefined) };
}

function text(schema, shared, start) {
  const long = shared.required && !schema.format;
  const element = long
    ? h("textarea", { ...shared, rows: 3, onkeydown: sendOnEnter })
    : h("input", { ...shared, type: schema.format === "date" ? "date" : "text" });
  element.value = start ?? "";
  return { element, read: () => element.value || (schema.nullable ? null : schema.default ? "" : undefined) };
}

function lines(schema, shared, start) {
  const element = h(
    "textarea",
    { ...shared, rows: 3, placeholder: shared.placeholder ?? "One on each line" },
    start?.join("\n"),
  );
  const read = () =>
    element.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  return { element, read: () => (read().length || schema.default ? read() : undefined) };
}

function json(schema, shared, start) {
  const written = typeof start === "string" ? start : JSON.stringify(start ?? undefined);
  const keys = Object.keys(schema.properties ?? {})
    .map((key) => `"${key}": …`)
    .join(", ");
  const element = h(
    "textarea.code",
    { ...shared, rows: 3, placeholder: keys ? `{${keys}}` : "JSON", spellcheck: "false" },
    written,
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

function control(schema, shared, start, definitions) {
  const item = schema.items && plain(schema.items, definitions);
  if (PATHS.includes((item ?? schema).format)) return files(schema, shared, start, item);
  let make = ["string", "integer", "number"].includes(item?.type) ? lines : json;
  if (schema["x-kind"] === "collection") make = collection;
  else if (schema.enum || (schema.type === "boolean" && schema.nullable)) make = choice;
  else if (schema.type === "boolean") make = toggle;
  else if (schema.type === "integer" || schema.type === "number") make = number;
  else if (schema.type === "string") make = text;
  return make(schema, shared, start);
}

/** `start` is its first value, in place of the default. */
export function field(name, given, { definitions, required, placeholder, start }) {
  const schema = plain(given, definitions);
  const id = `field-${++made}`;
  const shared = { id, required, placeholder, "aria-describedby": `${id}-help ${id}-problem` };
  const { element, read, objection, suggest } = control(
    schema,
    shared,
    start === undefined ? schema.default : start,
    definitions,
  );
  const problem = h("p.problem", { id: `${id}-problem`, role: "alert" });
  const help = h(
    "p.help",
    { id: `${id}-help` },
    schema.description?.replace(" Repeatable.", "").replaceAll("`", ""),
  );
  const offered = h("div.row.suggested");
  const take = (value) => {
    element.value = value;
    element.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const optional =
    !required && !schema.enum && !suggest && [null, undefined, ""].includes(schema.default) && h("small", " optional");
  const whole = h(
    `div.field.${element.type === "checkbox" ? "switch" : ""}`,
    { oninput: () => fill(problem) },
    h("label", { for: id }, fieldName(name), optional),
    element,
    offered,
    help,
    problem,
  );
  return {
    name,
    read,
    objection,
    element: whole,
    isChanged: () => String(read() ?? "") !== String(schema.default ?? ""),
    complain: (text) => fill(problem, text),
    suggest:
      suggest ?? whenChanged(offered, (values) => values.map((one) => button("", null, one, () => take(one)))),
  };
}
