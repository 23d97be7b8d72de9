// Who uses this browser. A name has a random id, since two people in a class may share a name.
import { openProgress } from "../../kernel/progress.mjs";

const PASS = /^v1-(.+)\.txt$/; // as teaching/passes.py names it

// crypto.randomUUID is withheld on a classroom's plain http:// address.
const newId = () => crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0");

export function learnersOf(site) {
  const [NAME, OWNERS] = [`Course learner - ${site}`, `Course passes' owners - ${site}`];
  const idKey = (name) => `Course learner's id - ${site} - ${name.toLowerCase()}`;
  const name = () => localStorage.getItem(NAME);

  function id() {
    if (!localStorage.getItem(idKey(name()))) localStorage.setItem(idKey(name()), newId());
    return localStorage.getItem(idKey(name()));
  }

  function rename(newName, isSamePerson) {
    if (isSamePerson) localStorage.setItem(idKey(newName), id());
    localStorage.setItem(NAME, newName);
  }

  // The browser keeps one set of passes. Each belongs to whoever downloads first after it.
  async function passes() {
    const files = await (await openProgress()).stored();
    const passed = files.flatMap((file) => PASS.exec(file.name)?.[1] ?? []);
    const owners = JSON.parse(localStorage.getItem(OWNERS)) ?? {};
    for (const exercise of passed) owners[exercise] ??= id();
    localStorage.setItem(OWNERS, JSON.stringify(owners));
    return passed.filter((exercise) => owners[exercise] === id());
  }

  return { name, id, rename, passes, forgetPasses: () => localStorage.removeItem(OWNERS) };
}
