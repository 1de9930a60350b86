// Stop, resume, fork, export and delete.
import { post, remove } from "../api.js";
import { act, button, confirmed, dialog, h, icon, iconButton } from "../dom.js";
import { modelField } from "../screens/models.js";

const FORMATS = {
  markdown: "Markdown, with all that was said",
  json: "JSON, with every step",
  html: "A web page of the result",
  csv: "CSV, for a spreadsheet",
};

function openExport(run) {
  const save = (format) =>
    h(
      "a.button",
      { href: `/api/runs/${run.run_id}/export?format=${format}`, download: true },
      icon("download"),
      FORMATS[format],
    );
  dialog("Export", h("div.stack", run.formats.map(save)));
}

async function deleteRun(run) {
  if (!(await confirmed("Delete this run?", "All that was said in it is deleted for good.", "Delete")))
    return;
  await remove(`/runs/${run.run_id}`);
  location.hash = "#/history";
}

/** `current` gives the run as it stands, whose formats grow when it finishes. */
export const fileActions = (current) => [
  iconButton("download", "Export", () => openExport(current())),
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

/** Fork at a message. `source` is the reply or answer that holds its words, if there is one to edit. */
export function openFork(run, event, source) {
  const text =
    source &&
    h("textarea", { rows: 6, required: true, "aria-label": `What ${source.agent} says` }, source.text);
  const fork = async (how) => {
    const started = await post(`/runs/${run.run_id}/fork`, how);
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
