// The Course menu, focus for the lesson, and room for it on a phone.
import { shownTab } from "./shared.mjs";

const MENU = ["course:model", "docmanager:download", "course:name", "course:start-again", "course:reset-progress"];
const NARROW = matchMedia("(max-width: 760px)");

// With no graphics card, drawing a spinner slows Python's start by seconds. So each turns once.
const style = new CSSStyleSheet();
style.replaceSync("*, ::before, ::after { animation-iteration-count: 1 !important; }");
document.adoptedStyleSheets = [...document.adoptedStyleSheets, style];

export default (lab) => ({
  requires: [lab.IMainMenu],
  activate({ commands, shell, restored }, menus) {
    const menu = lab.MainMenu.generateMenu(commands, { id: "course-menu", label: "Course" }, lab.nullTranslator.load(""));
    for (const command of MENU) menu.addItem({ command });
    menus.addMenu(menu, true, { rank: 0 });

    // JupyterLab hides itself for one frame when its theme arrives. A lesson that opened just then
    // could not take the focus, and Save, Download and Run would have nothing to act on.
    shell.hide = () => {};
    // Nor can a lesson take it from a dialog, so give it afterwards.
    function focusShownTab() {
      const tab = shownTab(shell);
      if (tab !== shell.currentWidget) tab?.activate();
    }
    lab.Dialog.tracker.widgetAdded.connect((_, dialog) =>
      dialog.disposed.connect(() => setTimeout(focusShownTab)),
    );

    // JupyterLite opens the file browser for the lesson in a link, and it would cover the lesson.
    const makeRoom = () => NARROW.matches && shell.collapseLeft();
    restored.then(makeRoom);
    NARROW.addEventListener("change", makeRoom);
    shell.currentChanged.connect(() => setTimeout(makeRoom));
    commands.commandExecuted.connect((_, { id, result }) => {
      if (id === "docmanager:show-in-file-browser") result.then(makeRoom);
    });
  },
});
