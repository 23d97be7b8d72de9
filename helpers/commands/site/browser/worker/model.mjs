// Asking the connected model, for browser/model.py. The key is added here, and Python never has it,
// so no cell can print it. httpx2's own transport would need the key, and never hangs up on a stream.
let connection = null;

addEventListener("message", (event) => {
  if (event.data?.courseModel === undefined) return;
  event.stopImmediatePropagation(); // it is not for JupyterLite
  connection = event.data.courseModel;
});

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
    const timer = seconds && setTimeout(() => line.abort(), seconds * 1000);
    try {
      return await promise;
    } catch {
      throw named(line.signal.aborted ? "TimeoutError" : "NetworkError");
    } finally {
      clearTimeout(timer);
    }
  }

  const options = { method, headers, body, signal: line.signal, redirect: "manual", cache: "no-store" };
  const response = await inTime(fetch(url, options));
  const reader = (response.body ?? new Blob().stream()).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  return {
    status: response.type === "opaqueredirect" ? 307 : response.status,
    headers: hide([...response.headers].map((pair) => pair.join(": ")).join("\r\n")),
    async read() {
      for (;;) {
        const { done, value = "" } = await inTime(reader.read());
        const text = rest + value;
        const end = done ? text.length : text.lastIndexOf("\n") + 1;
        rest = text.slice(end);
        if (end || done) return hide(text.slice(0, end));
      }
    },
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
  try {
    request.send(body);
  } catch (error) {
    throw named(error.name);
  }
  return { status: request.status, headers: hide(request.getAllResponseHeaders()), text: hide(request.responseText) };
}
