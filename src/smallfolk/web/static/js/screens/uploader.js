import { upload } from "../api.js";
import { h, icon, toast } from "../dom.js";

/** A place to choose or drop files. `take(path, say)` gets each once it is on the server. */
export function uploader(text, multiple, take) {
  const words = h("span", text);
  const say = (now) => (words.textContent = now);

  async function send(files) {
    zone.ariaBusy = "true";
    for (const file of [...files].slice(0, multiple ? undefined : 1)) {
      try {
        await take(
          await upload(file, (part) => say(`Uploading ${file.name}: ${Math.round(100 * part)}%`)),
          say,
        );
      } catch (error) {
        toast(error.message);
      }
    }
    [zone.ariaBusy, input.value] = [null, ""];
    say(text);
  }

  const input = h("input.unseen", { type: "file", multiple, onchange: () => send(input.files) });
  const zone = h(
    "label.drop",
    {
      ondragover: (event) => event.preventDefault(),
      ondrop: (event) => (event.preventDefault(), send(event.dataTransfer.files)),
    },
    input,
    icon("upload"),
    words,
  );
  return zone;
}
