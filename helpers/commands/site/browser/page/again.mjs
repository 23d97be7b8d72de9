// Starting again: with a lesson, or with the whole course's progress.
import { openProgress } from "../../kernel/progress.mjs";
import { learnersOf } from "./learners.mjs";
import { baseName, setAside } from "./shared.mjs";

export default (lab) => ({
  activate({ commands, shell, serviceManager: { contents, serverSettings } }) {
    const current = () => shell.currentWidget?.context;

    async function confirm(title, body, label) {
      const buttons = [lab.Dialog.cancelButton(), lab.Dialog.okButton({ label })];
      return (await lab.showDialog({ title, body, buttons })).button.accept;
    }

    // The notebook as the site has it today, whatever the learner has stored under that name.
    async function clean(path) {
      const url = `${serverSettings.baseUrl}files/${path.split("/").map(encodeURIComponent).join("/")}`;
      const response = await fetch(url, { cache: "no-cache" });
      if (!response.ok) throw new Error(`The site has no lesson called "${baseName(path)}".`);
      return { type: "notebook", format: "json", content: await response.json() };
    }

    function add(id, options, execute) {
      const shown = (error) => lab.showErrorMessage("Nothing was changed", error);
      commands.addCommand(id, { ...options, execute: (args) => execute(args).catch(shown) });
    }

    add(
      "course:start-again",
      {
        label: ({ toolbar }) => (toolbar ? "Start again" : "Start This Lesson Again…"),
        caption: "Put a clean copy of this lesson here, and keep yours under another name",
        isEnabled: () => Boolean(current()?.model.cells),
      },
      async () => {
        const context = current();
        const lesson = await clean(context.path);
        const words = "You get a clean copy. What you have written is kept, under another name.";
        if (!(await confirm("Start this lesson again?", words, "Start again"))) return;
        await context.save();
        const own = { ...lesson, content: context.model.toJSON() };
        const kept = baseName(await setAside(contents, context.path, own, "earlier"));
        context.model.fromJSON(lesson.content);
        await context.save();
        lab.Notification.info(`Your earlier work is kept as "${kept}".`, { autoClose: 10_000 });
        await context.sessionContext.restartKernel();
      },
    );

    // `!course fresh 3`, from browser/commands.py.
    add("course:fresh", {}, async ({ text }) => {
      const path = `${current()?.path.match(/^notebooks[^/]*/)?.[0] ?? "notebooks"}/${text}`;
      const copy = await setAside(contents, path, await clean(path), "fresh");
      await commands.execute("docmanager:open", { path: copy });
    });

    add("course:reset-progress", { label: "Reset Progress…" }, async () => {
      const words = "Every exercise goes back to “to do”. Your notebooks and answers are kept.";
      if (!(await confirm("Reset your progress?", words, "Reset"))) return;
      await (await openProgress()).forgetAll();
      learnersOf(serverSettings.baseUrl).forgetPasses();
      lab.Notification.success("Your progress is reset.", { autoClose: 5000 });
    });
  },
});
