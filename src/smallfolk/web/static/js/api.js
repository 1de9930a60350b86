// The server. Its token is kept in localStorage, which, unlike a cookie, no other port of the host gets.
const AWAY = "The server does not answer. Is smallfolk still running?";
const FILE_MS = 30 * 60 * 1000;

function failure(status, body) {
  if (status === 401) dispatchEvent(new Event("locked"));
  const text =
    body?.detail ?? (status ? `The server failed (status ${status}). Its terminal says why.` : AWAY);
  // A problem that is no sentence of its own reads on from its field's name.
  const problem = body?.problem ?? text;
  const atField = /[.?]$/.test(problem) ? problem : `This ${problem}.`;
  return Object.assign(new Error(text), { status, parameter: body?.parameter, atField });
}

const authorization = () => `Bearer ${localStorage.token ?? ""}`;

async function request(path, { body, ...options } = {}) {
  const headers = { authorization: authorization(), ...(body && { "content-type": "application/json" }) };
  const response = await fetch(path, { headers, body: JSON.stringify(body), ...options }).catch(() => null);
  if (!response) throw failure(0);
  if (!response.ok) throw failure(response.status, await response.json().catch(() => null));
  return response;
}

const call = async (method, path, body) =>
  (await request(`/api${path}`, { method, body })).json().catch(() => null);

/** Keep the token that a link's `token` stands for. A wrong link does not replace one that works. */
export async function admit(link) {
  const { token } = await (await request("/token", { method: "POST", body: { link } })).json();
  if (token) localStorage.token = token;
}

/** A picture or a download, at an address that lasts a while. The browser's own requests have no token. */
export async function getFile(path, query) {
  const response = await request(`/api${path}?${new URLSearchParams(query)}`);
  const name = response.headers.get("content-disposition")?.match(/filename="(.*)"/)[1];
  const address = URL.createObjectURL(await response.blob());
  setTimeout(() => URL.revokeObjectURL(address), FILE_MS);
  return { name, address };
}

export const get = (path, query) => call("GET", query ? `${path}?${new URLSearchParams(query)}` : path);
export const post = (path, body = {}) => call("POST", path, body);
export const remove = (path, query) => call("DELETE", query ? `${path}?${new URLSearchParams(query)}` : path);

const MOST_MB = 200;

/** Resolves to the path at which the server keeps the file. */
export function upload(file, place, onProgress) {
  return new Promise((resolve, reject) => {
    // The server refuses it too, but a browser that is still sending may not hear why.
    if (file.size > MOST_MB * 1e6) throw new Error(`${file.name} is larger than the limit of ${MOST_MB} MB.`);
    const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.open("POST", `/api/uploads?${new URLSearchParams(place)}`);
    sending.setRequestHeader("authorization", authorization());
    sending.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    sending.onloadend = () =>
      sending.status === 201
        ? resolve(sending.response.path)
        : reject(failure(sending.status, sending.response));
    sending.send(file);
  });
}

const RETRY_MS = 1500;
const SILENCE_MS = 25000; // The server speaks at least every ten seconds.

/** Calls `take(name, value)` for each server-sent event. EventSource takes a task for each, and is far slower. */
async function listen(path, signal, take) {
  const response = await request(`/api${path}`, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const messages = (unfinished + part.value).split("\n\n");
    unfinished = messages.pop();
    for (const message of messages) {
      const [head, data] = message.split("\ndata: ");
      if (!signal.aborted) take(head.startsWith("event: ") ? head.slice(7) : "", JSON.parse(data));
    }
  }
}

/**
 * Follow a run until it is done or `signal` aborts. `update(events, state)` gets each stored event once, in
 * order. Returns a function that looks again at once, for use after resuming or answering.
 */
export function follow(id, signal, { update, connected = () => {}, deleted = () => {} }) {
  let connection, timer, done;
  let last = 0;
  let fresh = [];

  function again(delay) {
    connection?.abort();
    clearTimeout(timer);
    // A browser has only six connections to a server, so a hidden page holds none.
    if (!done && !signal.aborted && !document.hidden) timer = setTimeout(open, delay);
  }

  function expectMore() {
    clearTimeout(timer);
    timer = setTimeout(() => again(0), SILENCE_MS);
  }

  function tell(state) {
    const events = fresh;
    [fresh, done] = [[], state.status === "done"];
    expectMore();
    connected(true);
    try {
      update(events, state);
    } catch (error) {
      reportError(error); // It is no fault of the connection.
    }
  }

  async function open() {
    const own = (connection = new AbortController());
    let ending;
    expectMore();
    await listen(`/runs/${id}/events?after=${last}`, own.signal, (name, value) => {
      if (name === "state") tell(value);
      else if (name) ending = name;
      else {
        fresh.push(value);
        last = value.number;
      }
    }).catch((error) => (ending ??= error.status === 404 ? "deleted" : null));
    if (own.signal.aborted) return;
    done ||= ending === "deleted";
    if (ending === "deleted") deleted();
    else if (!ending) connected(false);
    again(ending ? 2 * RETRY_MS : RETRY_MS); // Someone else may resume a run that has ended.
  }

  document.addEventListener("visibilitychange", () => again(0), { signal });
  signal.addEventListener("abort", () => again());
  open();
  return () => again(0);
}
