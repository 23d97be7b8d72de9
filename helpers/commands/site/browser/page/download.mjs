// Handing in. A downloaded notebook holds its learner and their passes, for `course report`.
import { learnersOf } from "./learners.mjs";
import { around, baseName, withStandIns } from "./shared.mjs";

function saveToDisk(name, notebook) {
  const file = new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
}

export default (lab) => ({
  requires: [lab.IDocumentManager, lab.IFileBrowserFactory],
  activate({ commands, shell, serviceManager: { contents, serverSettings } }, documents, browsers) {
    const learners = learnersOf(serverSettings.baseUrl);
    const knownName = learners.name;

    async function askName(text) {
      const { value, isChecked } = await lab.InputDialog.getText({
        title: "Your name",
        label: "It goes into each notebook that you download, so that your teacher knows it is yours.",
        text,
        required: true,
        pattern: ".*\\S.*",
        // Only the learner knows whether a new name is a correction or another person.
        checkbox: knownName() ? { label: `I am ${knownName()}, and am correcting my name` } : undefined,
      });
      const name = value?.trim().replace(/\s+/g, " ");
      if (name) learners.rename(name, isChecked);
      commands.notifyCommandChanged("course:name");
      return name;
    }

    async function handIn(path) {
      const context = documents.findWidget(path, "Notebook")?.context;
      const learner = knownName() ?? (await askName(context?.model.getMetadata("course")?.learner));
      if (!learner) return;
      // If the browser's storage is full, what is on the page can still be downloaded.
      await context?.save().catch(() => {});
      const notebook = withStandIns(
        context?.model.toJSON() ?? (await contents.get(path, { content: true, format: "json" })).content,
      );
      const passed = await learners.passes().catch(() => undefined);
      notebook.metadata.course = { ...notebook.metadata.course, learner, learner_id: learners.id(), passed };
      const file = baseName(path);
      saveToDisk(file.startsWith(`${learner}_`) ? file : `${learner}_${file}`, notebook);
    }

    commands.addCommand("course:name", {
      label: ({ toolbar }) => (toolbar ? `Name: ${knownName()}` : "Change Your Name…"),
      caption: "Change the name that goes into your downloads",
      isVisible: ({ toolbar }) => !toolbar || knownName() !== null,
      execute: () => askName(knownName() ?? ""),
    });
    window.addEventListener("storage", () => commands.notifyCommandChanged("course:name"));

    // Every way to download a notebook: the button, the File menu and the file browser.
    const CHOSEN = {
      "docmanager:download": () => [shell.currentWidget?.context?.path ?? ""],
      "filebrowser:download": () =>
        [...browsers.tracker.currentWidget.selectedItems()].map((item) => item.path),
    };
    let busy = false; // a double click should ask once, and give one file
    around(commands, "execute", async (execute, id, ...rest) => {
      const paths = CHOSEN[id]?.() ?? [];
      if (!paths.length || !paths.every((path) => path.endsWith(".ipynb"))) return execute(id, ...rest);
      if (busy) return;
      busy = true;
      try {
        for (const path of paths) await handIn(path);
      } catch (error) {
        await lab.showErrorMessage("Not downloaded", error);
      } finally {
        busy = false;
      }
    });
  },
});
