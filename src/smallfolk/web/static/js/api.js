// The server. The cookie that its link set carries the token.
const AWAY = "The server does not answer. Is `smallfolk serve` running?";

function failure(status, body) {
  if (status === 401) dispatchEvent(new Event("locked"));
  const text =
    body?.detail ?? (status ? `The server failed (status ${status}). Its terminal says why.` : AWAY);
  return Object.assign(new Error(text), { status, parameter: body?.parameter });
}

async function call(method, path, body) {
  const sent = body ? { body: JSON.stringify(body), headers: { "content-type": "application/json" } } : {};
  const response = await fetch(`/api${path}`, { method, ...sent }).catch(() => null);
  if (!response) throw failure(0);
  const value = await response.json().catch(() => null);
  if (!response.ok) throw failure(response.status, value);
  return value;
}

export const get = (path, query) => call("GET", query ? `${path}?${new URLSearchParams(query)}` : path);
export const post = (path, body = {}) => call("POST", path, body);
export const remove = (path, query) => call("DELETE", query ? `${path}?${new URLSearchParams(query)}` : path);

const MOST_MB = 200;

/** Resolves to the path at which the server keeps the file. */
export function upload(file, onProgress) {
  return new Promise((resolve, reject) => {
    // The server refuses it too, but a browser that is still sending may not hear why.
    if (file.size > MOST_MB * 1e6) throw new Error(`${file.name} is larger than the limit of ${MOST_MB} MB.`);
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open("POST", `/api/uploads?${new URLSearchParams({ name: file.name })}`);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onloadend = () =>
      request.status === 201
        ? resolve(request.response.path)
        : reject(failure(request.status, request.response));
    request.send(file);
  });
}

const RETRY_MS = 1500;
const SILENCE_MS = 25000; // The server speaks at least every ten seconds.

/**
 * Follow a run until it is done or `signal` aborts. `update(events, state)` gets each stored event once, in
 * order. Returns a function that looks again at once, for use after resuming or answering.
 */
export function follow(id, signal, { update, connected = () => {}, deleted = () => {} }) {
  let source, timer, done;
  let last = 0;
  let fresh = [];

  function again(delay) {
    source?.close();
    clearTimeout(timer);
    // A browser has only six connections to a server, so a hidden page holds none.
    if (!done && !signal.aborted && !document.hidden) timer = setTimeout(open, delay);
  }

  function expectMore() {
    clearTimeout(timer);
    timer = setTimeout(() => again(0), SILENCE_MS);
  }

  function gone() {
    done = true;
    again();
    deleted();
  }

  function open() {
    source = new EventSource(`/api/runs/${id}/events?after=${last}`);
    expectMore();
    source.onmessage = (message) => {
      const event = JSON.parse(message.data);
      if (event.number > last) fresh.push(event);
      last = Math.max(last, event.number);
    };
    source.addEventListener("state", (message) => {
      const [events, state] = [fresh, JSON.parse(message.data)];
      [fresh, done] = [[], state.status === "done"];
      expectMore();
      connected(true);
      update(events, state);
    });
    source.addEventListener("end", () => again(2 * RETRY_MS)); // Someone else may resume it.
    source.addEventListener("deleted", gone);
    source.onerror = () => {
      const refused = source.readyState === EventSource.CLOSED;
      again(RETRY_MS);
      connected(false);
      if (refused) get(`/runs/${id}`).catch((error) => error.status === 404 && gone());
    };
  }

  document.addEventListener("visibilitychange", () => again(0), { signal });
  signal.addEventListener("abort", () => again());
  open();
  return () => again(0);
}
