import { get } from "../api.js";
import { h } from "../dom.js";

const OTHER = " other";

/** A choice of model, which starts at `wanted`, else at the server's default. */
export async function modelField(wanted) {
  const known = await get("/models");
  const start = wanted ?? known.default;
  const about = (model) => `${model.title} · ${model.downloaded ? "ready" : `get ${model.gigabytes.toFixed(1)} GB`}`;
  const options = new Map([
    ["auto", `Auto: ${about(known.models.find((model) => model.name === known.auto))}`],
    ...known.models.map((model) => [model.name, about(model)]),
  ]);
  if (!options.has(start)) options.set(start, start);
  options.set(OTHER, "Another model…");

  const typed = h("input", { hidden: true, "aria-label": "The model's name", placeholder: "ollama:NAME, hf:OWNER/REPO or a GGUF file", autocapitalize: "off" });
  const onchange = () => {
    typed.required = select.value === OTHER;
    typed.hidden = !typed.required;
  };
  const select = h("select", { id: "model", onchange },
    [...options].map(([value, text]) => h("option", { value, selected: value === start }, text)));
  return {
    element: h("div.field", h("label", { for: "model" }, "Model"), select, typed),
    read: () => (select.value === OTHER ? typed.value : select.value),
  };
}
