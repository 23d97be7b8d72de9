// Start Pyodide, and put the course's files in place. The browser and compile.mjs both do this.
import { loadPyodide } from "./pyodide.mjs";

// site/kernel.py writes this format. Python's zipfile would take seconds over so many files.
function unpack(FS, buffer) {
  const bytes = new Uint8Array(buffer);
  let at = bytes.indexOf(10) + 1;
  const sizes = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)));
  let made;
  for (const [path, size] of Object.entries(sizes)) {
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (folder !== made) FS.mkdirTree((made = folder));
    FS.writeFile(path, bytes.subarray(at, (at += size)), { canOwn: true });
  }
}

// `open` gives a Response for a file's name.
export async function startPython(open, options) {
  const inflate = ({ body }) => new Response(body.pipeThrough(new DecompressionStream("gzip")));
  const [pyodide, packages, course] = await Promise.all([
    loadPyodide(options),
    open("packages.bin").then((response) => inflate(response).arrayBuffer()),
    open("course.zip").then((response) => response.arrayBuffer()),
  ]);
  unpack(pyodide.FS, packages);
  pyodide.unpackArchive(course, "zip", { extractDir: "/course" });
  pyodide.runPython("import importlib, sys; sys.path.insert(0, '/course'); importlib.invalidate_caches()");
  return pyodide;
}
