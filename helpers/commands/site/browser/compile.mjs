// node compile.mjs KERNEL OUTPUT: start Python as a browser will, and keep the bytecode of all
// that it imports. Bytecode suits one version of Python, so only Pyodide itself can make it.
import { readFileSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { pathToFileURL } from "node:url";

// Node would print the line that failed, and Pyodide is one line of a megabyte.
process.on("uncaughtException", (error) => {
  console.error(error.message || error.stack);
  process.exit(1);
});

const [kernel, output] = process.argv.slice(2);
const { startPython } = await import(pathToFileURL(join(kernel, "python.mjs")));
const fetchNow = (name) => new Uint8Array(readFileSync(join(kernel, name)));
const open = async (name) => new Response(fetchNow(name));
const pyodide = await startPython(open, { indexURL: kernel + sep });
pyodide.registerJsModule("browser_host", { fetchNow });
writeFileSync(output, pyodide.runPython("import browser.compiling as c; c.compiled()").toJs());
