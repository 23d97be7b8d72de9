// Keeps one notebook's scores true. It reads the passes itself, so it needs no running kernel.
// Wherever this cannot run or cannot read them, a score goes on saying that it is a saved copy.
(({ prefix, green, grey }) => {
  const notebook = document.currentScript?.closest(".jp-Notebook");
  if (!notebook) return;
  if (notebook.refreshScores) return notebook.refreshScores();
  const config = JSON.parse(document.getElementById("jupyter-config-data").textContent);

  async function list(folder) {
    // Without no_track_activity, a hub would never find this server idle.
    const address = `${config.baseUrl}api/contents/${folder}?no_track_activity=1`;
    const headers = config.token ? { Authorization: `token ${config.token}` } : {};
    const reply = await fetch(address, { headers, cache: "no-store", signal: AbortSignal.timeout(5000) });
    return (await reply.json()).content.map((file) => file.name);
  }

  async function fromServer() {
    const top = await list("");
    if (!top.includes("notebooks") || !top.includes("data")) throw new Error("not the course's folder");
    return top.includes("progress") ? list("progress") : [];
  }

  // The browser version's kernel keeps them here: see site/browser/worker/progress.mjs.
  function fromBrowser() {
    return new Promise((resolve, reject) => {
      const opening = indexedDB.open(`Course progress - ${new URL("../kernel/", location).pathname}`);
      opening.onupgradeneeded = () => opening.transaction.abort(); // only the kernel may create it
      opening.onerror = reject;
      opening.onsuccess = () => {
        const reading = opening.result.transaction("files").objectStore("files").getAllKeys();
        reading.onsuccess = () => resolve(reading.result);
        reading.onerror = reject;
        opening.result.close();
      };
    });
  }

  function write(element, text) {
    if (element.textContent !== text) element.textContent = text;
  }

  function draw(row, files) {
    const chips = [...row.querySelectorAll("span")];
    const passed = chips.filter((chip) => {
      const [exercise] = chip.textContent.split(" ");
      const done = files.includes(`${prefix}${exercise}.txt`);
      write(chip, `${exercise} ${done ? "passed" : "to do"}`);
      chip.style.backgroundColor = done ? green : grey;
      return done;
    });
    write(row.querySelector("b"), `${passed.length} of ${chips.length} passed`);
  }

  let latest = 0;
  async function refresh() {
    const turn = ++latest;
    const rows = () => notebook.querySelectorAll("[class^=course-score-]");
    const isSeen = !document.hidden && notebook.offsetParent && rows().length;
    const read = config.litePluginSettings ? fromBrowser : fromServer;
    const files = isSeen && (await read().catch(() => null));
    if (turn !== latest) return;
    if (files) rows().forEach((row) => draw(row, files));
    for (const note of notebook.querySelectorAll(".course-saved-copy")) {
      note.style.visibility = files ? "hidden" : "";
    }
  }

  notebook.refreshScores = refresh;
  new IntersectionObserver(refresh).observe(notebook); // on leaving its tab, and on coming back
  (async () => {
    while (notebook.isConnected) {
      await refresh();
      await new Promise((wake) => setTimeout(wake, 2000));
    }
    delete notebook.refreshScores;
  })();
})
