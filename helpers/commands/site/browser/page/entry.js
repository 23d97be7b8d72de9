// A JupyterLab extension with no build step. JupyterLab passes `init` its own packages, and asks
// `get` for plugins. Each module below exports a function from those packages to one plugin.
{
  const MODULES = ["files", "tabs", "download", "kernel", "queue", "again", "model", "layout"];
  const OF_THE_LAB = ["services", "apputils", "docmanager", "filebrowser", "mainmenu", "translation"];
  const PACKAGES = ["@jupyterlite/services", ...OF_THE_LAB.map((name) => `@jupyterlab/${name}`)];
  const here = document.currentScript.src;
  import(new URL("workers.mjs", here)); // first, since it starts Python
  const modules = Promise.all(MODULES.map((name) => import(new URL(`${name}.mjs`, here))));
  let shared;

  const load = async (name) => {
    const [only] = Object.values(shared[name]);
    return (await only.get())();
  };

  (window._JUPYTERLAB ??= {}).course = {
    init: (packages) => void (shared = packages),
    async get() {
      const lab = Object.assign({}, ...(await Promise.all(PACKAGES.map(load))));
      const plugins = (await modules).map((module, index) => ({
        id: `course:${MODULES[index]}`,
        autoStart: true,
        ...module.default(lab),
      }));
      return () => plugins;
    },
  };
}
