// Stopping a cell, and a kernel that does not start.
import { around, shownTab } from "./shared.mjs";
import { onNotice } from "./workers.mjs";

const STOP = ["notebook:interrupt-kernel", "kernelmenu:interrupt"];

export default (lab) => ({
  activate({ commands, shell, restored }) {
    const { cancelButton, okButton, warnButton } = lab.Dialog;
    let slow;

    // A browser does not fetch a script again once it has failed, so only a new page will do.
    async function tryAgain() {
      const contexts = [...shell.widgets("main")].map((widget) => widget.context);
      await Promise.all(contexts.filter((open) => open?.model.dirty).map((open) => open.save()));
      // JupyterLite takes a link's lesson out of the address before it has saved what is open.
      const path = shownTab(shell)?.context?.path;
      const url = new URL(location);
      if (path && !url.searchParams.has("path")) url.searchParams.set("path", path);
      history.replaceState(history.state, "", url);
      location.reload();
    }

    let hasFailed = false;
    const NOTICES = {
      started: () => slow && lab.Notification.dismiss(slow),
      slow() {
        const actions = [{ label: "Try again", callback: tryAgain }];
        const words = "Python is still loading. The network may be slow, or down.";
        slow ??= lab.Notification.warning(words, { autoClose: false, actions });
      },
      async failed(cause) {
        if (hasFailed) return; // one outage fails several files
        hasFailed = true;
        const { button } = await lab.showDialog({
          title: "Python could not start",
          body: `Cells cannot run, because ${cause}. Check the connection. Your work is kept.`,
          buttons: [cancelButton({ label: "Just read" }), okButton({ label: "Try again" })],
        });
        hasFailed = false;
        if (button.accept) await tryAgain();
      },
    };
    restored.then(() =>
      onNotice(({ command, text }) =>
        command in NOTICES ? NOTICES[command](text) : commands.execute(`course:${command}`, { text }),
      ),
    );

    // A worker cannot be interrupted without shared memory, which a plain web server rules out.
    around(commands, "execute", async (execute, id, ...rest) => {
      const session = STOP.includes(id) && shell.currentWidget?.sessionContext;
      if (session?.session?.kernel?.status !== "busy") return execute(id, ...rest);
      const { button } = await lab.showDialog({
        title: "Stop this cell?",
        body:
          "In a browser, the only way to stop a cell is to restart Python. Your notebook and your " +
          "passes are kept. Afterwards, run the cells above this one again.",
        buttons: [cancelButton({ label: "Keep waiting" }), warnButton({ label: "Restart Python" })],
      });
      if (button.accept) await session.restartKernel();
    });
  },
});
