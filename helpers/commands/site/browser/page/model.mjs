// Where the form is found: under a cell that is tagged `model-form`, and behind a button above every lesson.
import { followLink, watch } from "./connection.mjs";
import { modelForm } from "./form.mjs";

const outcomeOfLink = () => followLink()?.then(() => null, (error) => error.message);
const atTheStart = outcomeOfLink(); // before JupyterLab can read the address

function formDialog() {
  const [dialog, form] = [document.createElement("dialog"), modelForm()];
  form.insertAdjacentHTML("beforeend", '<button name="close" type="button">Close</button>');
  form.elements.close.onclick = () => dialog.close();
  dialog.onclose = () => form.reset();
  dialog.append(form);
  return document.body.appendChild(dialog);
}

export default (lab) => ({
  requires: [lab.IDocumentWidgetOpener],
  activate({ commands, restored }, opener) {
    let name, dialog;
    commands.addCommand("course:model", {
      label: ({ toolbar }) => (name ? `Model: ${name}` : toolbar ? "Connect a model" : "Connect a Model…"),
      caption: "Choose the model that answers new questions, change its settings, or disconnect it",
      execute: () => (dialog ??= formDialog()).showModal(),
    });
    watch((connection) => {
      name = connection?.name;
      commands.notifyCommandChanged("course:model");
    });

    async function report(outcome) {
      if (!outcome) return;
      const [problem] = await Promise.all([outcome, restored]);
      if (problem) return lab.showErrorMessage("The link's model is not connected", problem);
      lab.Notification.success(`Connected to ${name}. You can ask your own questions.`, { autoClose: 8000 });
    }
    report(atTheStart);
    window.addEventListener("hashchange", () => report(outcomeOfLink()));

    const seen = new WeakSet();
    const isNew = (thing) => !seen.has(thing) && seen.add(thing);
    opener.opened.connect((_, { content: notebook, context }) => {
      if (!context.model.cells || !isNew(notebook)) return;
      function addForms() {
        for (const cell of notebook.widgets ?? []) {
          if (cell.model.getMetadata("tags")?.includes("model-form") && isNew(cell)) {
            cell.ready.then(() => cell.node.append(modelForm()));
          }
        }
      }
      context.ready.then(addForms);
      context.model.cells.changed.connect(() => setTimeout(addForms));
    });
  },
});
