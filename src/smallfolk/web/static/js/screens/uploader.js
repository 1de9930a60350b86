import { upload } from "../api.js";
import { choose, h, icon, toast } from "../dom.js";
import { fileName } from "../words.js";

const MOST_FILES = 5000;
const MOST_CHOICES = 8;

// An item is a file or a folder: {name, files}, where each of the files is [its path, File].

const isHidden = (path) =>
  path
    .split("/")
    .slice(1)
    .some((part) => part.startsWith("."));
const fileItem = (file) => ({ name: file.name, files: [["", file]] });

function folderItem(name, files) {
  const shown = files.filter(([path]) => !isHidden(path));
  return { name, isFolder: true, files: shown.map(([path, file]) => [path.slice(path.indexOf("/")), file]) };
}

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  const [reader, files] = [entry.createReader(), []];
  const next = () => new Promise((...ends) => reader.readEntries(...ends));
  for (let entries = await next(); entries.length; entries = await next())
    for (const inner of entries) if (!inner.name.startsWith(".")) files.push(...(await filesUnder(inner)));
  return files;
}

const dropped = ({ items }) =>
  [...items]
    .filter((item) => item.kind === "file")
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()])
    .map(async ([entry, file]) =>
      entry?.isDirectory ? folderItem(entry.name, await filesUnder(entry)) : fileItem(file),
    );

/** The name to upload under, and which of `held` it replaces. Nothing, if the person would rather not. */
async function freeName(name, held) {
  const [taken, namesakes] = [held.map(fileName), held.filter((one) => fileName(one) === name)];
  if (!namesakes.length) return [name];
  const isOne = namesakes.length === 1;
  const replacing = new Map(
    namesakes.slice(0, MOST_CHOICES).map((one) => [isOne ? "Replace" : `Replace ${one}`, one]),
  );
  const choice = await choose(
    `Replace ${isOne ? namesakes[0] : name}?`,
    isOne ? "There is already one of this name." : "There are already several of this name.",
    {
      ...Object.fromEntries([...replacing.keys()].map((text) => [text, isOne ? "primary" : ""])),
      "Keep both": "",
      Cancel: "plain",
    },
  );
  if (choice !== "Keep both") return replacing.has(choice) ? [name, replacing.get(choice)] : [];
  const numbered = (number) => name.replace(/(\.\w+)?$/, ` (${number})$1`);
  let number = 2;
  while (taken.includes(numbered(number))) number++;
  return [numbered(number)];
}

function randomKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * A place to choose or drop `files` or a `folder`; each of these is its button's text, if it is wanted.
 * `take(path, say, replaced)` gets each upload once it is on the server, with that of `names()` which it replaces.
 */
export function uploader({ files, folder, multiple, names, take }) {
  const progress = h("p.help", { role: "status" });
  const say = (now) => (progress.textContent = now);

  async function sendOne(item) {
    if (!(item.isFolder ? folder : files))
      throw new Error(`${item.name} is a ${item.isFolder ? "folder. Give a file" : "file. Give a folder"}.`);
    if (!item.files.length) throw new Error(`${item.name} holds no files.`);
    if (item.files.length > MOST_FILES)
      throw new Error(`${item.name} holds more than the limit of ${MOST_FILES.toLocaleString()} files.`);
    const [name, replaced] = await freeName(item.name.normalize(), multiple ? names() : []);
    if (!name) return;
    const place = item.isFolder && { folder_key: randomKey() };
    let path;
    for (const [at, [within, file]] of item.files.entries())
      path = await upload(file, { name: name + within, ...place }, (part) =>
        say(`Uploading ${name}: ${Math.round((100 * (at + part)) / item.files.length)}%`),
      );
    await take(path, say, replaced);
  }

  let [queue, waiting] = [Promise.resolve(), 0];
  function send(items) {
    for (const item of items.slice(0, multiple ? undefined : 1)) {
      [whole.ariaBusy, waiting] = ["true", waiting + 1];
      queue = queue
        .then(() => item)
        .then(sendOne)
        .catch((error) => toast(error.message))
        .then(() => --waiting || ((whole.ariaBusy = null), say("")));
    }
  }

  function zone(text, attributes, items) {
    const onchange = () => {
      if (input.files.length) send(items([...input.files]));
      input.value = "";
    };
    const input = h("input.unseen", { type: "file", ...attributes, onchange });
    return h("label.drop", input, icon(attributes.webkitdirectory ? "folder" : "upload"), text);
  }

  const asFolder = (chosen) => [
    folderItem(
      chosen[0].webkitRelativePath.split("/")[0],
      chosen.map((file) => [file.webkitRelativePath, file]),
    ),
  ];
  const whole = h(
    "div.uploader",
    {
      ondragover: (event) => event.preventDefault(),
      ondrop: (event) => (event.preventDefault(), send(dropped(event.dataTransfer))),
    },
    files && zone(files, { multiple }, (chosen) => chosen.map(fileItem)),
    folder && zone(folder, { webkitdirectory: true }, asFolder),
    progress,
  );
  return whole;
}
