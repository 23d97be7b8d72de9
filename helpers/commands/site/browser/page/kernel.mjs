// Stopping a cell, a model that is slow to answer, and a kernel that does not start.
import { around, shownTab } from "./shared.mjs";
import { onNotice } from "./workers.mjs";

const STOP = ["notebook:interrupt-kernel", "kernelmenu:interrupt"];
const LONG_WAIT = 8000;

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

    const waits = new Map(); // by worker: its wait for the model
    const stopWaiting = (worker) => worker.postMessage({ courseStop: true });

    let hasFailed = false;
    const NOTICES = {
      started: () => slow && lab.Notification.dismiss(slow),
      slow() {
        const actions = [{ label: "Try again", callback: tryAgain }];
        const words = "Python is still loading. The network may be slow, or down.";
        slow ??= lab.Notification.warning(words, { autoClose: false, actions });
      },
      waiting(wait, worker) {
        const { timer, notice } = waits.get(worker) ?? {};
        clearTimeout(timer);
        if (notice) lab.Notification.dismiss(notice);
        if (!wait) return waits.delete(worker);
        const words = `Still waiting for the model at ${wait.host}, which may be slow or busy. To stop, press ■.`;
        const actions = wait.canStop ? [{ label: "Stop waiting", callback: () => stopWaiting(worker) }] : [];
        wait.timer = setTimeout(() => (wait.notice = lab.Notification.info(words, { autoClose: false, actions })), LONG_WAIT);
        waits.set(worker, wait);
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
      onNotice(({ command, text }, worker) =>
        command in NOTICES ? NOTICES[command](text, worker) : commands.execute(`course:${command}`, { text }),
      ),
    );

    // A worker cannot be interrupted without shared memory, which a plain web server rules out.
    around(commands, "execute", async (execute, id, ...rest) => {
      const session = STOP.includes(id) && shell.currentWidget?.sessionContext;
      if (session?.session?.kernel?.status !== "busy") return execute(id, ...rest);
      const waiting = [...waits.keys()].filter((worker) => waits.get(worker).canStop);
      const how = waiting.length
        ? "Python is waiting for the model. You can stop waiting, which keeps your variables, or restart Python."
        : "In a browser, the only way to stop a cell is to restart Python.";
      const restart = warnButton({ label: "Restart Python" });
      const { button } = await lab.showDialog({
        title: "Stop this cell?",
        body: `${how} Your notebook and your passes are kept. After a restart, run the cells above this one again.`,
        buttons: [cancelButton({ label: "Keep waiting" }), restart, ...(waiting.length ? [okButton({ label: "Stop waiting" })] : [])],
      });
      if (button.label === restart.label) await session.restartKernel();
      else if (button.accept) waiting.forEach(stopWaiting);
    });
  },
});
