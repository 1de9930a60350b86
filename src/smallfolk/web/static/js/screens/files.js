// The control for a parameter that takes files or folders: uploads, or a path on the server's device.
import { fill, h, icon, iconButton, settle } from "../dom.js";
import { fileName, isUpload } from "../words.js";
import { uploader } from "./uploader.js";

const KINDS = { "file-path": "file", "directory-path": "folder" };

export function files(schema, shared, start, item) {
  const [multiple, kind] = [Boolean(item), schema["x-kind"] ?? KINDS[(item ?? schema).format]];
  let paths = [start ?? []].flat();
  const typed = h("input", {
    ...shared,
    required: false,
    placeholder: "Or a path where smallfolk runs",
    autocapitalize: "off",
    value: paths.length > 0 && !isUpload(paths.at(-1)) && paths.pop(),
  });
  const chosen = h("ul.chips");
  const chip = (path) =>
    h(
      "li",
      icon(kind === "folder" ? "folder" : "file"),
      h("span.one-line", fileName(path)),
      iconButton("close", `Remove ${fileName(path)}`, () => {
        change(paths.filter((other) => other !== path));
        settle(chosen);
      }),
    );

  function change(now) {
    paths = now;
    fill(chosen, paths.map(chip));
    chosen.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function take(path) {
    if (!multiple) typed.value = "";
    change([...paths.filter((other) => multiple && fileName(other) !== fileName(path)), path]);
  }

  const zone = uploader({
    files: kind !== "folder" && (multiple ? "Upload files" : "Upload a file"),
    folder: kind !== "file" && "Upload a folder",
    multiple,
    names: () => paths.map(fileName),
    take,
  });
  const read = () => {
    const all = [...paths, typed.value.trim().replace(/^(["'])(.*)\1$/, "$2")].filter(Boolean);
    if (!multiple && all.length < 2) return all[0];
    return all.length || !shared.required ? all : undefined;
  };
  const objection = () =>
    !multiple &&
    paths.length > 0 &&
    typed.value.trim() &&
    `This takes only one. Remove ${fileName(paths[0])}, or clear the path.`;
  change(paths);
  return { element: h("div.files", zone, chosen, typed), read, objection };
}
