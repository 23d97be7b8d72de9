// JupyterLite loads this in place of Pyodide, so that Python starts with the course in it.
import { loadPyodide as loadPlainPyodide } from "./pyodide.mjs";

const HERE = new URL(".", import.meta.url);

export async function loadPyodide(options) {
  const course = fetch(new URL("course.zip", HERE), { cache: "no-cache" });
  const pyodide = await loadPlainPyodide({
    ...options,
    packages: options.packages.filter((name) => name !== "jedi"),
    env: { ...options.env, PYTHONSTARTUP: "/course/browser/first.py" },
  });
  pyodide.unpackArchive(await (await course).arrayBuffer(), "zip", { extractDir: "/course" });
  pyodide.registerJsModule("browser_host", { fetchNow, ...(await openStore()) });
  return pyodide;
}

// An import cannot wait for a promise, and a worker is allowed to block.
function fetchNow(name) {
  const request = new XMLHttpRequest();
  request.open("GET", new URL(name, HERE), false);
  request.responseType = "arraybuffer";
  request.send();
  if (request.status !== 200) throw new Error(`status ${request.status}`);
  return request.response;
}

function finished(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

// Small texts by name, for this site alone. JupyterLite's own drive would not do: it needs a
// service worker, which browsers refuse on a classroom's plain http:// address.
async function openStore() {
  const opening = indexedDB.open(`Course progress - ${HERE.pathname}`, 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("files", { keyPath: "name" });
  const database = await finished(opening);
  const files = () => database.transaction("files", "readwrite").objectStore("files");
  return {
    stored: () => finished(files().getAll()),
    store: (name, text) => finished(files().put({ name, text })),
    forget: (name) => finished(files().delete(name)),
  };
}
