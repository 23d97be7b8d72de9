// The kernel's worker runs this first, so Python starts without waiting to be asked. JupyterLite
// then takes this module for Pyodide, and finds Python running with the course in it.
import * as model from "./model.mjs";
import { openProgress } from "./progress.mjs";
import { startPython } from "./python.mjs";
import createPyodideModule from "./pyodide.asm.mjs";

const HERE = new URL(".", import.meta.url);
const PAUSES = [500, 2000]; // before a second and a third try, in milliseconds

// Have the page run one of the course's commands: see page/kernel.mjs.
function tellPage(command, text) {
  postMessage({ course: { command, text } });
}

const plainFetch = fetch;
async function fetchWhole(name) {
  for (let tries = 0; ; tries++) {
    try {
      // These files must all be from one build, so a cached one is checked with the server.
      const response = await plainFetch(new URL(name, HERE), { cache: "no-cache" });
      if (!response.ok) throw new Error(`status ${response.status}`);
      return new Response(await response.blob(), { headers: response.headers });
    } catch (error) {
      if (tries === PAUSES.length) {
        // Pyodide would only log some of these, and wait for ever.
        tellPage("failed", `${String(name).split("/").pop()} could not be fetched`);
        return new Promise(() => {});
      }
      await new Promise((resume) => setTimeout(resume, PAUSES[tries]));
    }
  }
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

async function start() {
  globalThis.fetch = fetchWhole; // for Pyodide's own files
  const pyodide = await startPython(fetchWhole, { indexURL: HERE.href, createPyodideModule });
  globalThis.fetch = plainFetch;
  pyodide.registerJsModule("browser_host", { fetchNow, tellPage, ...model, ...(await openProgress()) });
  pyodide.runPython("import browser.startup; browser.startup.start()");
  tellPage("started");
  return pyodide;
}

const starting = start();
starting.catch((error) => tellPage("failed", error.message.trim().split("\n").pop()));

export async function loadPyodide({ env = {} }) {
  const pyodide = await starting;
  pyodide.pyimport("os").environ.update(pyodide.toPy(env));
  return pyodide;
}
