// The model that this tab is connected to. It is a variable and nothing more, so it ends with the page.
export const SITES_OWN = new URL("../../../v1", import.meta.url).href;
export const PATIENT = 1800; // seconds: a small computer may have a whole class to answer first
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;
const CHECK_TIMEOUT = 30_000;

let current = null;
const watchers = new Set();

// Tell `watcher` the connection, now and at each change. Returns a function that stops it.
export function watch(watcher) {
  watchers.add(watcher);
  watcher(current);
  return () => watchers.delete(watcher);
}

function change(connection) {
  current = connection;
  for (const watcher of watchers) watcher(current);
}

let attempts = 0; // so that a slow check cannot undo what the learner did after it

export function disconnect() {
  attempts++;
  change(null);
}

// Throws an error for the learner to read, unless the server answers this page and takes the key.
export async function connect({ address, name = "", key = "", weather = "", timeout = PATIENT }) {
  const attempt = ++attempts;
  [name, key] = [name.trim(), key.trim()];
  address = usable(address, "The address").replace(/\/chat\/completions$/, "");
  weather = weather.trim() && usable(weather, "The weather's address");
  if (/[^!-~]|["']/.test(key)) {
    throw new Error("The key holds a space, a quote or an invisible character. Paste it again.");
  }
  // The name is shown in outputs, which are saved.
  if (name.startsWith("sk-") || (key.length >= 8 && name.includes(key))) {
    throw new Error("The model's name looks like a key. Move it to Key.");
  }
  const offered = await modelsAt(address, key);
  if (!name && offered.length !== 1) {
    const some = offered.length ? ` This server has ${offered.slice(0, 8).join(", ")}.` : "";
    throw new Error(`Give the model's name.${some}`);
  }
  if (attempt === attempts) change({ address, name: name || offered[0], key, weather, timeout });
}

// What was typed is never quoted: keys get pasted in the wrong box.
function usable(text, label) {
  const url = /^https?:\/\/[^\s?#@]+$/i.test(text.trim()) && URL.canParse(text) && new URL(text);
  if (!url) {
    throw new Error(`${label} must start with http:// or https://, and hold no space, ?, # or @.`);
  }
  if (location.protocol === "https:" && url.protocol === "http:" && !LOOPBACK.test(url.hostname)) {
    throw new Error(
      `${label} is plain http://, which a browser does not let an https:// page ask. Give an https:// ` +
        "address, or have that computer serve the lessons too, with `course model --site`.",
    );
  }
  return url.href.replace(/\/+$/, "");
}

async function modelsAt(address, key) {
  const { host } = new URL(address);
  const ask = (options) =>
    fetch(`${address}/models`, { cache: "no-store", signal: AbortSignal.timeout(CHECK_TIMEOUT), ...options });
  // A question has these same headers, so a server that allows this allows that.
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  const response = await ask({ headers, redirect: "manual" }).catch(async (error) => {
    // A page is not told why a request failed. One that asks to read nothing is exempt from CORS.
    const isThere = error.name !== "TimeoutError" && (await ask({ mode: "no-cors" }).catch(() => null));
    throw new Error(
      isThere
        ? `${host} is running, but does not let this page ask it (CORS). Have it allow ${location.origin}. ` +
            `For Ollama, set OLLAMA_ORIGINS=${location.origin} and start it again. ` +
            "For `course model`, add --site, and open the link that it prints."
        : `Could not reach ${host}. Start the server, or check the address and the network. ` +
            "If the browser asks whether this page may reach your local network, allow it.",
    );
  });
  if (response.type === "opaqueredirect") {
    throw new Error(`${host} redirects elsewhere, and the key was not sent on. Check the address.`);
  }
  if (response.status === 401) {
    throw new Error(key ? `${host} rejected the key. Check it, or ask for a new link.` : `${host} needs a key.`);
  }
  if (response.status === 403) return []; // a key may be allowed to ask, and not to list
  if (response.status === 429 || response.status >= 500) {
    throw new Error(`${host} is busy or failing (HTTP ${response.status}). Try again in a moment.`);
  }
  const list = await response.json().catch(() => null);
  if (!response.ok || list?.data === undefined) {
    throw new Error(`${host} has no models at that address, which usually ends in /v1.`);
  }
  return (list.data ?? []).map((model) => String(model.id));
}

// `course model --site` prints a link that ends in #key=…. It can connect only this site's own model.
export function followLink() {
  const { key, weather } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (key === undefined) return null;
  history.replaceState(history.state, "", location.pathname + location.search);
  return connect({ address: SITES_OWN, key, weather });
}
