// The frame around the screens, and the way from an address to one of them.
import { admit } from "./api.js";
import { button, empty, fill, forgetHues, h, icon, iconButton, loading } from "./dom.js";
import { runScreen } from "./run/screen.js";
import { formScreen } from "./screens/form.js";
import { historyScreen } from "./screens/history.js";
import { homeScreen } from "./screens/home.js";
import { libraryScreen } from "./screens/library.js";
import { memoryScreen } from "./screens/memory.js";

// Each screen is an async function of {name, query, signal} that gives its element.
const SCREENS = new Map([
  ["", [homeScreen, ""]],
  ["new", [formScreen, ""]],
  ["history", [historyScreen, "history"]],
  ["run", [runScreen, "history"]],
  ["library", [libraryScreen, "library"]],
  ["memory", [memoryScreen, "memory"]],
]);
const TABS = [
  ["", "home", "Start"],
  ["history", "history", "History"],
  ["library", "library", "Library"],
  ["memory", "memory", "Memory"],
];
const main = document.querySelector("main");
let leaving = new AbortController();

function leave() {
  leaving.abort();
  leaving = new AbortController();
  for (const box of document.querySelectorAll("dialog")) box.close();
  return leaving.signal;
}

async function show() {
  const signal = leave();
  const [path, query] = location.hash.slice(2).split("?");
  const [kind, name = ""] = path.split("/");
  const [screen, tab] = SCREENS.get(kind) ?? SCREENS.get("");
  const tabs = TABS.map(([to, picture, text]) =>
    h("a", { href: `#/${to}`, "aria-current": to === tab && "page" }, icon(picture), text),
  );
  fill(document.querySelector("nav"), tabs);
  fill(main, loading());
  forgetHues();
  let shown;
  try {
    shown = await screen({ name: decodeURIComponent(name), query: new URLSearchParams(query), signal });
  } catch (error) {
    const way =
      error.status === 404
        ? h("a.button", { href: "#/" }, "Back to the start")
        : button("", null, "Try again", show);
    shown = empty("warning", "That did not load", error.message, way);
  }
  if (signal.aborted) return;
  fill(main, shown);
  scrollTo(0, 0);
  main.querySelector("[data-start]")?.scrollIntoView();
  document.title = [main.querySelector("h1")?.textContent.slice(0, 60), "smallfolk"]
    .filter(Boolean)
    .join(" · ");
  (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
}

function showLocked() {
  leave();
  const input = h("input", {
    required: true,
    "aria-label": "The link",
    placeholder: "http://…?token=…",
    autocomplete: "off",
  });
  const unlock = (event) => {
    event.preventDefault();
    location.assign(
      `/?${new URLSearchParams({ token: input.value.trim().split("token=").pop() })}${location.hash}`,
    );
  };
  const form = h("form.row", { onsubmit: unlock }, input, h("button.primary", "Open"));
  fill(
    main,
    empty(
      "lock",
      "This page is private",
      "Open the link that smallfolk printed when it started, or paste it here.",
      form,
    ),
  );
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (localStorage.theme || system) === "dark" ? "light" : "dark";
  document.documentElement.style.colorScheme = localStorage.theme = wanted === system ? "" : wanted;
}

document.documentElement.style.colorScheme = localStorage.theme ?? "";
document.querySelector(".bar").append(iconButton("theme", "Switch between light and dark", switchTheme));
// The link's token should not show in screenshots, nor stay in the history.
const { search } = location;
history.replaceState(history.state, "", `/${location.hash}`);
await admit(new URLSearchParams(search).get("token") ?? "").catch(
  () => history.replaceState(history.state, "", `/${search}${location.hash}`), // For a reload, once the server is back.
);
if (localStorage.token) document.querySelector("link[rel=manifest]").href += `?token=${localStorage.token}`;
addEventListener("hashchange", show);
addEventListener("locked", showLocked);
show();

const trusted = globalThis.trustedTypes?.createPolicy("worker", { createScriptURL: () => "/worker.js" });
navigator.serviceWorker?.register(trusted?.createScriptURL("") ?? "/worker.js").catch(() => {});
