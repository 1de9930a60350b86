// Stop, resume, start again, fork, export and delete.
import { get, getFile, post, remove } from "../api.js";
import { act, button, confirmed, dialog, h, icon, iconButton } from "../dom.js";
import { draftBox, forget } from "../drafts.js";
import { modelField } from "../screens/models.js";

const FORMATS = {
  markdown: "Markdown, with all that was said",
  json: "JSON, with every step",
  html: "A web page of the result",
  csv: "CSV, for a spreadsheet",
  xlsx: "An Excel workbook",
};

export function exportLink(run, query, text) {
  const save = async () => {
    const { name, address } = await getFile(`/runs/${run.run_id}/export`, query);
    h("a", { href: address, download: name }).click();
  };
  return h("a.button", { href: `#/run/${run.run_id}`, onclick: act(save) }, icon("download"), text);
}

export function openExport(run) {
  const links = run.formats.map((format) => exportLink(run, { format }, FORMATS[format]));
  dialog("Export", h("div.stack", links));
}

export async function deleteRun(run, { thread = false } = {}) {
  const title = `Delete this ${thread ? "conversation" : "run"}?`;
  if (!(await confirmed(title, "All that was said in it is deleted for good.", "Delete"))) return;
  await remove(`/runs/${run.run_id}`, { thread });
  location.hash = "#/history";
}

export function editAgain(run, { short = false } = {}) {
  if (Object.values(run.arguments).some((value) => run.deleted.includes(value))) return null;
  const [href, text] = [`#/new/${encodeURIComponent(run.form)}?again=${run.run_id}`, "Edit and start again"];
  if (short) return h("a.button.plain", { href, title: text, "aria-label": text }, icon("edit"));
  return h("a.button", { href }, icon("edit"), text);
}

/** `current` gives the run as it stands, whose formats grow when it finishes. */
export const fileActions = (current) => [
  current().offered && editAgain(current(), { short: true }),
  iconButton("download", "Export", async () => openExport(await get(`/runs/${current().run_id}`))),
  iconButton("trash", "Delete", () => deleteRun(current())),
];

export function stopOrResume({ run_id: id, status, elsewhere }, changed) {
  const steer = (verb) => () => post(`/runs/${id}/${verb}`).then(changed);
  if (status === "running") return !elsewhere && button("", "stop", "Stop", steer("stop"));
  return ["interrupted", "failed"].includes(status) && button("primary", "play", "Resume", steer("resume"));
}

export function resumeOptions(run, changed) {
  return button("", null, "Try another model", async () => {
    const model = await modelField(run.model);
    const resume = async () => {
      await post(`/runs/${run.run_id}/resume`, { model: model.read() });
      box.close();
      changed();
    };
    const box = dialog(
      "Resume",
      h(
        "form.stack",
        { onsubmit: act(resume) },
        model.element,
        h("button.primary", "Resume with this model"),
      ),
    );
  });
}

function aboutTheText(error) {
  throw error.parameter === "reply" ? new Error(error.atField) : error;
}

/** Fork at a message. `source` is the reply or answer that holds its words, if there is one to edit. */
export function openFork(run, event, source) {
  const key = `fork ${run.run_id} ${source?.step}`;
  const text =
    source &&
    draftBox(key, source.text, { rows: 6, required: true, "aria-label": `What ${source.agent} says` });
  const fork = async (how) => {
    const started = await post(`/runs/${run.run_id}/fork`, how).catch(aboutTheText);
    forget(key);
    location.hash = `#/run/${started.run_id}`;
  };
  const edited = () => source && text.value !== source.text;
  const submit = act(() => fork(edited() ? { at: source.step, reply: text.value } : { at: event.step }));
  dialog(
    "Fork from here",
    h(
      "form.stack",
      { onsubmit: submit },
      h(
        "p.help",
        `A new run goes on from this point, and this one stays as it is. ${source ? `You can change what ${source.agent} says.` : ""}`,
      ),
      text || h("blockquote", event.text),
      h(
        "div.row",
        h("button.primary", icon("fork"), "Fork"),
        source && button("", null, "Ask again", () => fork({ at: source.step, redo: true })),
      ),
    ),
  );
}
