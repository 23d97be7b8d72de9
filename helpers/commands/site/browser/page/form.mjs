// The form that connects a model. It is no output and no widget, so nothing in it is ever saved.
import { connect, disconnect, keepsKey, PATIENT, SITES_OWN, watch } from "./connection.mjs";

// None is chosen at first, so that a pasted key cannot go to an address that nobody chose.
const SERVERS = {
  "Choose one": { address: "", name: "", timeout: PATIENT },
  OpenAI: { address: "https://api.openai.com/v1", name: "gpt-6-luna", timeout: 60 },
  "Ollama, on this computer": { address: "http://localhost:11434/v1", name: "qwen3:4b-instruct", timeout: PATIENT },
  "This site's own model": { address: SITES_OWN, name: "", timeout: PATIENT },
  "Another server": { address: "", name: "", timeout: PATIENT },
};

let latest; // the last connection, less its key. A form goes on showing it after Disconnect.
watch((connection) => (latest = connection ? { ...connection, key: undefined } : latest));

const HTML = `
  <b></b>
  <p role="status"></p>
  <fieldset>
    <label>Server <select name="server">${Object.keys(SERVERS).map((name) => `<option>${name}</option>`).join("")}</select></label>
    <label>Address <input name="address" required></label>
    <label>Model <input name="model" placeholder="Its name, if the server has several"></label>
    <label>Key <input name="key" type="password" autocomplete="off"></label>
    <details>
      <summary>More</summary>
      <label>Timeout <input name="timeout" type="number" min="1" max="9999" required title="In seconds"></label>
      <label>Based on <input name="base" placeholder="A deployment's model"></label>
      <label>Weather <input name="weather" placeholder="Your own server's address"></label>
    </details>
    <p>The key goes only to that address, and is forgotten when you close or reload this tab.
      OpenAI charges for each new question. New weather comes from Open-Meteo.</p>
  </fieldset>
  <p role="alert"></p>
  <button name="connect">Connect</button>
  <button name="disconnect" type="button">Disconnect</button>`;

const style = new CSSStyleSheet();
style.replaceSync(`
  .course-model { max-width: 38em; padding: 10px 14px; border-left: 4px solid #3b82f6; border-radius: 4px;
    background: #3b82f61a; color: var(--jp-content-font-color1); font: 14px/1.45 var(--jp-content-font-family); }
  .course-model:has([name=disconnect]:not([hidden])) { border-color: #16a34a; background: #16a34a1a; }
  .jp-Cell > .course-model { margin: 0 8px 12px min(84px, 8vw); }
  .course-model fieldset { min-width: 0; margin: 0; padding: 0; border: 0; }
  .course-model label { display: grid; grid-template-columns: 5em minmax(0, 1fr); align-items: center; margin: 6px 0; }
  .course-model :is(input, select) { padding: 4px 6px; border: 1px solid var(--jp-border-color0); border-radius: 3px;
    background: var(--jp-layout-color0); color: inherit; font: inherit; }
  .course-model summary { cursor: pointer; }
  .course-model p { margin: 6px 0; overflow-wrap: anywhere; }
  .course-model [role=alert]:not(:empty) { padding: 6px 10px; border-left: 4px solid #dc2626; background: #dc26261a; }
  .course-model button { padding: 5px 16px; border: 0; border-radius: 3px; background: #1d4ed8; color: white;
    font: inherit; cursor: pointer; }
  .course-model button[aria-disabled] { opacity: 0.5; }
  .course-model button[name=close] { float: right; background: none; color: inherit; }
  dialog:has(> .course-model) { width: 38em; padding: 0; border: 0; border-radius: 4px; font-size: 14px;
    background: var(--jp-layout-color1); }
`);
document.adoptedStyleSheets = [...document.adoptedStyleSheets, style];

export function modelForm() {
  const form = Object.assign(document.createElement("form"), { className: "course-model", innerHTML: HTML });
  Object.assign(form, { autocomplete: "off", spellcheck: false, ariaLabel: "Connect a model" });
  // Or JupyterLab would take typing for its shortcuts, and a double click as a wish to edit the cell.
  form.dataset.lmSuppressShortcuts = "true";
  for (const kind of ["mousedown", "dblclick", "contextmenu"]) {
    form.addEventListener(kind, (event) => event.stopPropagation());
  }
  const fields = form.elements;
  const say = (role, words) => (form.querySelector(`[role=${role}]`).textContent = words);

  let isConnected;
  const describeKey = () =>
    (fields.key.placeholder = keepsKey(fields.address.value) ? "Kept for this address" : "If the server needs one");
  fields.address.oninput = describeKey;

  function fill({ address, name, timeout, base = "", weather = "" }) {
    // Any key in the box was meant for the address that was there.
    for (const [field, value] of Object.entries({ address, model: name, timeout, base, weather, key: "" })) {
      fields[field].value = value;
    }
    describeKey();
    say("alert", "");
  }
  fields.server.onchange = () => fill({ ...SERVERS[fields.server.value], weather: fields.weather.value });

  function showLatest() {
    const known = Object.keys(SERVERS).find((server) => SERVERS[server].address === (latest?.address ?? ""));
    fields.server.value = known ?? "Another server";
    fill(latest ?? SERVERS[known]);
  }
  // For a dialog that is opened again: an edit that was never applied must not look as if it had been.
  form.onreset = (event) => {
    event.preventDefault();
    if (isConnected) showLatest();
  };

  const nameTheButton = () => (fields.connect.textContent = isConnected ? "Apply" : "Connect");
  form.onsubmit = async (event) => {
    event.preventDefault();
    // Not `disabled`, which would take the keyboard's place in the form away.
    if (fields.connect.ariaDisabled) return;
    const { model, ...values } = Object.fromEntries(new FormData(form));
    say("alert", "");
    Object.assign(fields.connect, { ariaDisabled: "true", textContent: "Connecting…" });
    await connect({ ...values, name: model }).catch((error) =>
      say("alert", isConnected ? `Nothing was changed. ${error.message}` : error.message),
    );
    fields.connect.ariaDisabled = null;
    nameTheButton();
  };
  // Inside a cell, JupyterLab cancels what Enter would do.
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("input")) return;
    event.preventDefault();
    fields.connect.click();
  };
  fields.disconnect.onclick = () => {
    disconnect();
    fields.server.focus();
  };

  watch((connection) => {
    const next = isConnected
      ? "Your change applies to the next request."
      : "If a lesson's banner still says Replay, run its cells again from the top.";
    isConnected = Boolean(connection);
    showLatest();
    nameTheButton();
    fields.disconnect.hidden = !connection;
    form.querySelector("b").textContent = connection ? `Connected to ${connection.name}` : "Connect a model";
    say("status", connection ? `New questions from this tab go to ${connection.address}. ${next}` : "");
  });
  return form;
}
