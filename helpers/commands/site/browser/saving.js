// What commands/saving.py does for JupyterLab, which here has no server to do it in.
// Without it, a reopened widget says "model not found".
function keepOnlyStandIns(notebook) {
  for (const output of (notebook.cells ?? []).flatMap((cell) => cell.outputs ?? [])) {
    if (output.data?.["text/html"]) delete output.data["application/vnd.jupyter.widget-view+json"];
  }
}

// JupyterLite hands over its application by setting this name.
Object.defineProperty(window, "jupyterapp", {
  set({ serviceManager: { contents } }) {
    const save = contents.save.bind(contents);
    contents.save = (path, model, ...rest) => {
      if (model?.type === "notebook" && model.content) {
        model = structuredClone(model); // the outputs on the page must keep their widgets
        keepOnlyStandIns(model.content);
      }
      return save(path, model, ...rest);
    };
  },
});
