// The files of the progress folder, by name, for this site alone. JupyterLite's own drive would
// not do: it needs a service worker, which browsers refuse on a classroom's plain http:// address.
const NAME = `Course progress - ${new URL(".", import.meta.url).pathname}`;

function finished(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

export async function openProgress() {
  const opening = indexedDB.open(NAME, 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("files", { keyPath: "name" });
  const database = await finished(opening);
  const files = () => database.transaction("files", "readwrite").objectStore("files");
  return {
    stored: () => finished(files().getAll()),
    store: (name, text) => finished(files().put({ name, text })),
    forget: (name) => finished(files().delete(name)),
    forgetAll: () => finished(files().clear()),
  };
}
