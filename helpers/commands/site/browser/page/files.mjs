// JupyterLite's drive writes over whatever has the same name. Here, no file replaces another.
import {
  around, baseName, exists, forEachContext, setAside, storedCopy, withStandIns,
} from "./shared.mjs";

export default (lab) => ({
  requires: [lab.IDocumentManager, lab.IDocumentWidgetOpener],
  activate({ serviceManager: { contents } }, documents, opener) {
    const drive = contents.defaultDrive;

    async function requireFree(path) {
      // The drive reads % as an escape, so it could never find such a file again.
      if (path.includes("%")) throw new Error("A name cannot have % in it. Choose another name.");
      if (await exists(contents, path)) {
        throw new Error(`"${baseName(path)}" already exists. Choose another name.`);
      }
    }

    // Renaming and moving. The drive's own method is left alone, for Python's os.replace.
    around(documents, "rename", async (rename, from, to) => {
      await requireFree(to);
      return rename(from, to);
    });
    forEachContext(opener, (context) => {
      around(context, "rename", async (rename, name) => {
        try {
          await requireFree(context.path.replace(/[^/]*$/, () => name));
        } catch (error) {
          return lab.showErrorMessage("Not renamed", error);
        }
        return rename(name);
      });
      // Save As calls this for a name that is taken, and gives up if it throws.
      context._maybeOverWrite = (path) =>
        requireFree(path).catch(async (error) => {
          await lab.showErrorMessage("Not saved", error);
          throw error;
        });
    });

    around(contents, "save", async (save, path, model = {}) => {
      const startsUpload = model.name && (model.chunk ?? 1) === 1;
      const earlier = startsUpload && (await storedCopy(contents, path));
      if (earlier) {
        const kept = baseName(await setAside(contents, path, earlier, "earlier"));
        lab.Notification.info(`Your earlier file is kept as "${kept}".`, { autoClose: false });
      }
      const isNotebook = model.type === "notebook" && model.format === "json";
      return save(path, isNotebook ? { ...model, content: withStandIns(model.content) } : model);
    });

    // New files are numbered by a counter, which knows nothing of an uploaded Untitled.ipynb.
    around(drive, "_incrementCounter", async (next, type) => {
      const names = (await (await drive.storage).keys()).map(baseName);
      for (;;) {
        const number = await next(type);
        const taken = new RegExp(`^untitled( folder)?${number || ""}(\\.|$)`, "i");
        if (!names.some((name) => taken.test(name))) return number;
      }
    });

    // The drive fetches the site's copy even when it has the learner's. With the network down,
    // it would then take the learner's file for missing, and paste another over it.
    around(drive, "_getServerContents", async (fetchCopy, path, options) => {
      const own = await storedCopy(contents, path);
      // The drive may not have this copy: another tab can save it just after the drive has looked.
      return own && own.type !== "directory" ? own : fetchCopy(path, options);
    });
  },
});
