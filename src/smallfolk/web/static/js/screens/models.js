import { get } from "../api.js";
import { fill, h } from "../dom.js";

const OTHER = " other";

/** A choice of model, which starts at `wanted`, else at the server's default. */
export async function modelField(wanted) {
  const known = await get("/models");
  const start = wanted ?? known.default;
  const auto = known.models.find((model) => model.name === known.auto);
  const models = new Map([
    ["auto", { ...auto, title: `Auto: ${auto.title}` }],
    ...known.models.map((model) => [model.name, model]),
  ]);
  if (!models.has(start)) models.set(start, { title: start });
  models.set(OTHER, { title: "Another model…" });

  const typed = h("input", {
    "aria-label": "The model's name",
    placeholder: "ollama:NAME, hf:OWNER/REPO or a GGUF file",
    autocapitalize: "off",
  });
  const about = h("p.help", { id: "model-help" });
  const onchange = () => {
    const { downloaded, gigabytes } = models.get(select.value);
    typed.required = select.value === OTHER;
    typed.hidden = !typed.required;
    fill(
      about,
      downloaded
        ? "It is on this device."
        : gigabytes && `It is downloaded first: ${gigabytes.toFixed(1)} GB, once.`,
    );
  };
  const select = h(
    "select",
    { id: "model", "aria-describedby": about.id, onchange },
    [...models].map(([value, { title, downloaded }]) =>
      h("option", { value, selected: value === start }, title, downloaded && " ✓"),
    ),
  );
  onchange();
  return {
    element: h("div.field", h("label", { for: "model" }, "Model"), select, typed, about),
    read: () => (select.value === OTHER ? typed.value : select.value),
  };
}
