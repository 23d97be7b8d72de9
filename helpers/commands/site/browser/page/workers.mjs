// Python and JupyterLab each take seconds to load, so the first kernel's worker is started here,
// before JupyterLab is. JupyterLite is handed it when it asks for one.
import { watch } from "./connection.mjs";

const SCRIPT = new URL(`../../kernel/${crossOriginIsolated ? "coincident" : "comlink"}.mjs`, import.meta.url);
const SLOW = 60_000;

let listen;
const listener = new Promise((resolve) => (listen = resolve));
// Pass on what the workers tell the page, including what they have said already.
export const onNotice = listen;

class KernelWorker extends Worker {
  constructor() {
    super(SCRIPT, { type: "module" });
    this.unwatch = watch((courseModel) => this.postMessage({ courseModel }));
    const tell = (this.tell = async (notice) => (await listener)(notice, this));
    this.waiting = setTimeout(() => tell({ command: "slow" }), SLOW);
    const failed = () => tell({ command: "failed", text: "a script could not be loaded" });
    this.addEventListener("error", failed);
    this.addEventListener("message", ({ data }) => {
      if (!data?.course) return;
      clearTimeout(this.waiting);
      this.removeEventListener("error", failed);
      tell(data.course);
    });
  }

  terminate() {
    clearTimeout(this.waiting);
    this.unwatch();
    this.tell({ command: "waiting" }); // for nothing any more
    super.terminate();
  }
}

const early = [new KernelWorker()];
window.Worker = new Proxy(Worker, {
  construct: (Plain, [url, options]) =>
    /(comlink|coincident)\.worker/.test(url)
      ? (early.pop() ?? new KernelWorker())
      : new Plain(url, options),
});
