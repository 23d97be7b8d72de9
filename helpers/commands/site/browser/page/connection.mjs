// The model that this tab is connected to. It is a variable and nothing more, so it ends with the page.
export const SITES_OWN = new URL("../../../v1", import.meta.url).href;
export const PATIENT = 1800; // seconds: a small computer may have a whole class to answer first
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;
const CHECK_TIMEOUT = 30_000;
const MODELS_SHOWN = 6;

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
export async function connect({ address, name = "", key = "", base = "", weather = "", timeout = PATIENT }) {
  const attempt = ++attempts;
  [name, key, base] = [name.trim(), key.trim(), base.trim()];
  address = apiAddress(address);
  key ||= keyFor(address);
  weather = weather.trim() && usable(weather, "The weather's address");
  if (/[^!-~]|["']/.test(key)) {
    throw new Error("The key holds a space, a quote or an invisible character. Paste it again.");
  }
  // The name is shown in outputs, which are saved.
  if ([name, base].some((text) => text.startsWith("sk-") || (key.length >= 8 && text.includes(key)))) {
    throw new Error("The model's name looks like a key. Move it to Key.");
  }
  name = checked(name, base, await modelsAt(address, key));
  if (attempt === attempts) change({ address, name, key, base, weather, timeout });
}

// An edit keeps the key, but only for the very address that it was given for.
const keyFor = (address) => (current?.address === address ? current.key : "");

export function keepsKey(address) {
  try {
    return Boolean(keyFor(apiAddress(address)));
  } catch {
    return false;
  }
}

// The model to ask for. `offered` is null if the server will not say what it has.
function checked(name, base, offered) {
  if (offered?.length === 0) throw new Error("This server has no models yet. Download one to it first.");
  if (!name && offered?.length === 1) return offered[0];
  // Ollama lists "llama3" as "llama3:latest", and Gemini puts "models/" before each name.
  const isOffered = (model) => [model, `${model}:latest`, `models/${model}`].some((id) => offered.includes(id));
  if (name && (!offered || isOffered(name) || isOffered(base))) return name;
  const some = offered ? ` It has ${likeliest(base || name, offered)}.` : "";
  throw new Error(
    name
      ? `This server has no model of that name.${some} For a name that it does not list, such as a ` +
          "deployment's, also give the listed model under More, as Based on."
      : `Give the name of one of this server's models.${some}`,
  );
}

// A server may have hundreds, so show those that share the most pairs of letters with what was typed.
function likeliest(typed, offered) {
  const pairs = (text) => new Set([...text].map((_, at) => text.toLowerCase().slice(at, at + 2)));
  const wanted = pairs(typed);
  const likeness = (id) => [...pairs(id)].filter((pair) => wanted.has(pair)).length / (pairs(id).size + wanted.size);
  const names = [...offered].sort((a, b) => likeness(b) - likeness(a)).slice(0, MODELS_SHOWN);
  return names.join(", ") + (offered.length > MODELS_SHOWN ? ` and ${offered.length - MODELS_SHOWN} more` : "");
}

const apiAddress = (text) => usable(text, "The address").replace(/\/chat\/completions$/, "");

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
  if (response.status === 403) return null; // a key may be allowed to ask, and not to list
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
