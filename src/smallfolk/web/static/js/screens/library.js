import { get, post, remove } from "../api.js";
import { button, confirmed, empty, fill, h, heading, icon, iconButton, toast } from "../dom.js";
import { count, fileName } from "../words.js";
import { uploader } from "./uploader.js";

const PAGE = 200;

export async function libraryScreen() {
  const list = h("div.stack");
  let [all, shown] = [[], PAGE];

  async function take({ source, name, uploaded }) {
    const fate = uploaded
      ? "The uploaded copy is deleted. Runs keep only what they showed of it."
      : "The file itself stays as it is.";
    if (!(await confirmed(`Remove ${name}?`, fate, "Remove"))) return;
    await remove("/documents", { source });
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
    all = await get("/documents");
    const [kept, apart] = [true, false].map((wanted) => all.filter((one) => one.in_library === wanted));
    fill(
      list,
      kept.length
        ? h("ul.card.list", kept.slice(0, shown).map(row))
        : empty("library", "No documents yet", "Add PDFs, office files, mail or notes, and ask about them."),
      kept.length > shown && button("wide", null, "Show more", () => ((shown += PAGE), refresh())),
      kept.length > 0 &&
        h("a.button.primary.wide", { href: "#/new/research" }, icon("research"), "Ask the library"),
      apart.length > 0 && [h("h2.section", "Uploaded for single runs"), h("ul.card.list", apart.map(row))],
    );
  }

  /** What the library holds: each upload as a whole, and each other document. */
  const held = () => [...new Set(all.filter((one) => one.in_library).map((one) => one.upload ?? one.source))];

  async function add(path, say) {
    say(`Reading ${fileName(path)}…`);
    const replaces = held().filter((source) => source !== path && fileName(source) === fileName(path));
    (await post("/documents", { path, replaces })).notices.forEach(toast);
    await refresh();
  }

  await refresh();
  return h(
    "div.screen.narrow",
    heading("Library", "Research answers from these, unless you give it other documents."),
    uploader({
      files: "Add documents",
      folder: "Add a folder",
      multiple: true,
      names: () => held().map(fileName),
      take: add,
    }),
    list,
  );
}
