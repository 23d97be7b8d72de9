// One file, open in several tabs. Each tab follows what the others save, and if two have both
// changed it, both versions are kept.
import { around, baseName, forEachContext, setAside, storedCopy } from "./shared.mjs";

// What counts as a change. Merely starting a kernel changes a notebook's metadata.
function work(content) {
  if (!content?.cells) return String(content).replace(/\r\n?/g, "\n");
  return JSON.stringify(
    content.cells.map(({ source, execution_count, outputs }) => [
      [source].flat().join(""),
      execution_count ?? null,
      outputs?.length ?? 0,
    ]),
  );
}

export default (lab) => ({
  requires: [lab.IDocumentWidgetOpener],
  activate({ serviceManager: { contents, serverSettings } }, opener) {
    const name = `Course files - ${serverSettings.baseUrl}`;
    const otherTabs = new BroadcastChannel(name);
    const followers = new Map();

    let queue = Promise.resolve();
    function inTurn(job) {
      // A page on plain http:// has no locks between tabs.
      const locked = () => navigator.locks?.request(name, job) ?? job();
      return (queue = queue.then(locked, locked));
    }

    function watch(context) {
      // JupyterLab would ask what to do, and its default answer is to overwrite.
      context.lastModifiedCheckMargin = Infinity;
      const { model } = context;
      const onPage = () => (model.cells ? model.toJSON() : model.toString());
      let seenAt = context.contentsModel.last_modified;
      let seenWork = work(onPage());

      const plainSave = context.save.bind(context);
      async function save() {
        const saved = work(onPage());
        await plainSave();
        [seenAt, seenWork] = [context.contentsModel.last_modified, saved];
      }

      async function catchUp() {
        const theirs = await storedCopy(contents, context.path);
        if (context.isDisposed || !theirs || theirs.last_modified === seenAt) return;
        const [here, there] = [work(onPage()), work(theirs.content)];
        if (there === here) seenWork = here;
        if (there === seenWork) return;
        if (here === seenWork) {
          await context.revert();
          model.dirty = false;
          return;
        }
        const kept = baseName(await setAside(contents, context.path, theirs, "other version"));
        await save();
        lab.Notification.warning(
          `This file was also changed elsewhere, as in another tab. That version is kept as "${kept}".`,
          { autoClose: false },
        );
      }

      context.save = () =>
        inTurn(async () => {
          await catchUp();
          if (!context.isDisposed) await save();
        });
      around(context, "revert", async (revert) => {
        await revert();
        [seenAt, seenWork] = [context.contentsModel.last_modified, work(onPage())];
      });
      followers.set(context, catchUp);
      context.disposed.connect(() => followers.delete(context));
    }

    forEachContext(opener, async (context) => {
      await context.ready;
      if (context.canSave) watch(context);
    });

    function follow(path) {
      for (const [context, catchUp] of followers) if (context.path === path) inTurn(catchUp);
    }
    otherTabs.onmessage = ({ data }) => follow(data);
    contents.fileChanged.connect((_, { type, newValue }) => {
      if (type !== "save") return;
      follow(newValue.path); // an upload, or a cell, may have written it
      otherTabs.postMessage(newValue.path);
    });

    // Save on leaving the tab, so that the next one starts from this work.
    function saveAll() {
      for (const context of followers.keys()) if (context.model.dirty) context.save();
    }
    window.addEventListener("blur", saveAll);
    document.addEventListener("visibilitychange", saveAll);
  },
});
