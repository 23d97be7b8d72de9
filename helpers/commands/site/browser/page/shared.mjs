// What the plugins have in common.

// Put `wrapper` in place of a method. It gets the method itself, and then the arguments.
export function around(object, name, wrapper) {
  const original = object[name].bind(object);
  object[name] = (...values) => wrapper(original, ...values);
}

// Call `visit` once for each open file. JupyterLab calls an open file a context.
export function forEachContext(opener, visit) {
  const seen = new WeakSet();
  opener.opened.connect((_, { context }) => {
    if (!seen.has(context)) visit(context);
    seen.add(context);
  });
}

// The tab that the learner sees. JupyterLab's current one is the last that had the focus, if any.
export function shownTab(shell) {
  return [shell.currentWidget, ...shell.widgets("main")].find((tab) => tab?.isVisible);
}

export const baseName = (path) => path.split("/").pop();

// The learner's own copy of a file, or null if there is only the site's, or none.
export async function storedCopy(contents, path) {
  return (await contents.defaultDrive.storage).getItem(path);
}

export function exists(contents, path) {
  return contents.get(path, { content: false }).then(
    () => true,
    (error) => (error.response?.status === 404 ? false : Promise.reject(error)),
  );
}

// Save a file's model under a free name, such as "03_tools (earlier 2).ipynb", and give that path.
export async function setAside(contents, path, { type, format, content }, label) {
  for (let count = 1; ; count++) {
    const free = path.replace(/(\.[^./]*)?$/, ` (${label}${count > 1 ? ` ${count}` : ""})$&`);
    if (await exists(contents, free)) continue;
    await contents.save(free, { type, format, content });
    return free;
  }
}

// What learner/lab_hooks.py does for JupyterLab. Without it, a reopened widget says "model not found".
export function withStandIns(notebook) {
  const copy = structuredClone(notebook); // the outputs on the page must keep their widgets
  for (const output of (copy.cells ?? []).flatMap((cell) => cell.outputs ?? [])) {
    if (output.data?.["text/html"]) delete output.data["application/vnd.jupyter.widget-view+json"];
  }
  return copy;
}
