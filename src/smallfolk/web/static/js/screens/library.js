import { get, post, remove } from "../api.js";
import { act, button, confirmed, dialog, empty, fill, h, heading, icon, iconButton, toast } from "../dom.js";
import { count, fileName } from "../words.js";
import { uploader } from "./uploader.js";

const PAGE = 200;

/** Ask for a collection's name, and open it. With the `old` one, that is renamed. */
function askName(title, old) {
  const input = h("input", { required: true, maxlength: 60, "aria-label": "Name", value: old });
  async function save() {
    const { name } = await post(`/collections?${new URLSearchParams(old && { collection: old })}`, {
      name: input.value,
    });
    box.close();
    location.assign(`#/library/${encodeURIComponent(name)}`);
  }
  const box = dialog(title, h("form.stack", { onsubmit: act(save) }, input, h("button.primary", "Save")));
  input.select();
}

/** The way to each collection, and what can be done with the open one. */
function collectionBar(collections, open) {
  const tab = ({ name }, at) => {
    const isOpen = open ? name === open : at === 0;
    const href = at ? `#/library/${encodeURIComponent(name)}` : "#/library";
    const label = h("span.one-line", name);
    return h(isOpen ? "a.button.primary" : "a.button", { href, "aria-current": isOpen && "true" }, label);
  };
  async function discard() {
    const fate = "Its uploaded copies are deleted, unless another collection holds them. Other files stay.";
    if (!(await confirmed(`Delete ${open}?`, fate, "Delete"))) return;
    await remove("/collections", { collection: open });
    location.replace("#/library");
  }
  return h(
    "div.row.suggested",
    { role: "group", "aria-label": "Collections" },
    collections.length > 1 && collections.map(tab),
    button("plain", "plus", "New collection", () => askName("New collection")),
    open && iconButton("edit", "Rename this collection", () => askName("Rename", open)),
    open && iconButton("trash", "Delete this collection", discard),
  );
}

export async function libraryScreen({ name: open }) {
  const within = open ? { collection: open } : {};
  const ask = open ? `#/new/research?${new URLSearchParams(within)}` : "#/new/research";
  const asking = `Ask ${open || "the library"}`;
  const list = h("div.stack");
  let [all, shown] = [[], PAGE];

  async function take({ source, name, uploaded }) {
    const fate = uploaded
      ? "The uploaded copy is deleted, unless another collection holds it. Runs keep only what they showed of it."
      : "The file itself stays as it is.";
    if (!(await confirmed(`Remove ${name}?`, fate, "Remove"))) return;
    await remove("/documents", { source, ...within });
    await refresh();
  }

  function row(one) {
    const size = one.away
      ? "Its folder cannot be reached"
      : one.passages > 0 && count(one.passages, "passage");
    return h(
      "li.entry",
      h("span.badge", icon("file")),
      h(
        "span.what",
        h("strong.two-lines", one.name),
        h("small", [size, one.uploaded ? "uploaded" : one.source].filter(Boolean).join(" · ")),
        one.problem && h("small.problem", `Not ${one.passages ? "all " : ""}read: ${one.problem}`),
      ),
      iconButton("trash", `Remove ${one.name}`, () => take(one)),
    );
  }

  async function refresh() {
    all = await get("/documents", within);
    const [kept, apart] = [true, false].map((wanted) => all.filter((one) => one.in_library === wanted));
    fill(
      list,
      kept.length
        ? h("ul.card.list", kept.slice(0, shown).map(row))
        : empty("library", "No documents yet", "Add PDFs, office files, mail or notes, and ask about them."),
      kept.length > shown && button("wide", null, "Show more", () => ((shown += PAGE), refresh())),
      kept.length > 0 &&
        h("a.button.primary.wide", { href: ask }, icon("research"), h("span.one-line", asking)),
      !open &&
        apart.length > 0 && [h("h2.section", "Uploaded for single runs"), h("ul.card.list", apart.map(row))],
    );
  }

  /** The path of all that an upload may replace, by what the person calls it: documents and uploaded folders. */
  function held() {
    const kept = all.filter((one) => one.in_library);
    return new Map([
      ...kept.filter((one) => one.upload).map((one) => [fileName(one.upload), one.upload]),
      ...kept.map((one) => [one.uploaded ? one.name : one.source, one.source]),
    ]);
  }

  async function add(path, say, replaced) {
    say(`Reading ${fileName(path)}…`);
    const replaces = replaced ? [held().get(replaced)] : [];
    (await post("/documents", { path, replaces, ...within })).notices.forEach(toast);
    await refresh();
  }

  await refresh();
  return h(
    "div.screen.narrow",
    heading("Library", "Research answers from one collection, unless you give it other documents."),
    collectionBar(await get("/collections"), open),
    uploader({
      files: "Add documents",
      folder: "Add a folder",
      multiple: true,
      names: () => [...held().keys()],
      take: add,
    }),
    list,
  );
}
