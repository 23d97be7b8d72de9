// Asking the connected model, for browser/model.py. The key is added here, and Python never has it,
// so no cell can print it. httpx2's own transport would need the key, and never hangs up on a stream.
const NEWS = /^[ \t]*[^:\s]/m; // blank lines and comments only keep a connection open
let connection = null;
const waits = new Set();

addEventListener("message", (event) => {
  const { courseModel, courseStop } = event.data ?? {};
  if (courseModel === undefined && !courseStop) return;
  event.stopImmediatePropagation(); // it is not for JupyterLite
  if (!courseStop) connection = courseModel;
  if (courseStop || !connection) for (const { line } of waits) line?.abort(named("Stopped"));
});

// The page says when a wait grows long, since a worker that is blocked cannot: see page/kernel.mjs.
function startWaiting(url, line) {
  const wait = { host: new URL(url).host, line };
  function tellPage() {
    const [first] = waits;
    postMessage({ course: { command: "waiting", text: first && { host: first.host, canStop: Boolean(first.line) } } });
  }
  waits.add(wait);
  tellPage();
  return () => waits.delete(wait) && tellPage();
}

const named = (name) => Object.assign(new Error(name), { name });

export function connected() {
  return JSON.stringify(connection && { ...connection, key: undefined });
}

// Every server's preflight allows these two headers. Several refuse those that the SDK adds.
function prepare(url, type) {
  if (!connection || !new URL(url).href.startsWith(`${connection.address}/`)) throw named("Disconnected");
  const { key } = connection;
  return {
    headers: { ...(type && { "content-type": type }), ...(key && { authorization: `Bearer ${key}` }) },
    // A server may quote the key. One as short as "none" is no secret, and may be a word of the reply.
    hide: (text) => (key.length >= 8 ? text.replaceAll(key, "[hidden]") : text),
  };
}

// `read` gives the next whole lines as they arrive, and "" at the end.
export async function ask(method, url, type, body, seconds) {
  const { headers, hide } = prepare(url, type);
  const line = new AbortController();
  async function inTime(promise) {
    const timer = seconds && setTimeout(() => line.abort(named("TimeoutError")), seconds * 1000);
    const stopWaiting = startWaiting(url, line);
    try {
      return await promise;
    } catch {
      throw line.signal.reason ?? named("NetworkError");
    } finally {
      clearTimeout(timer);
      stopWaiting();
    }
  }

  const options = { method, headers, body, signal: line.signal, redirect: "manual", cache: "no-store" };
  const response = await inTime(fetch(url, options));
  const reader = (response.body ?? new Blob().stream()).pipeThrough(new TextDecoderStream()).getReader();
  let [rest, isBetweenEvents] = ["", true];
  async function nextLines() {
    for (;;) {
      const { done, value = "" } = await reader.read();
      const text = rest + value;
      const end = done ? text.length : text.lastIndexOf("\n") + 1;
      const lines = text.slice(0, end);
      rest = text.slice(end);
      if (done) return hide(lines);
      if (!lines || (isBetweenEvents && !NEWS.test(lines))) continue;
      isBetweenEvents = /(^|\n)\r?\n$/.test(lines);
      return hide(lines);
    }
  }
  return {
    status: response.type === "opaqueredirect" ? 307 : response.status,
    headers: hide([...response.headers].map((pair) => pair.join(": ")).join("\r\n")),
    read: () => inTime(nextLines()),
    close: () => line.abort(), // so that the model stops writing, and turns to the next learner
  };
}

// For when Python cannot wait for a promise, as in a widget's click. The reply comes in one piece.
export function askNow(method, url, type, body, seconds) {
  const { headers, hide } = prepare(url, type);
  const request = new XMLHttpRequest();
  request.open(method, url, false);
  request.timeout = seconds * 1000;
  for (const header of Object.entries(headers)) request.setRequestHeader(...header);
  const stopWaiting = startWaiting(url);
  try {
    request.send(body);
  } catch (error) {
    throw named(error.name);
  } finally {
    stopWaiting();
  }
  return { status: request.status, headers: hide(request.getAllResponseHeaders()), text: hide(request.responseText) };
}
