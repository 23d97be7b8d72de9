// When a cell fails, JupyterLite drops every message that waits behind it, and answers none. Cells
// would show [*] for ever, and a widget would lose what was typed. So messages wait here instead,
// and are treated as an installed kernel treats them: cells are aborted, and the rest go on.
import { around } from "./shared.mjs";

export default (lab) => ({
  requires: [lab.IKernelSpecs],
  activate(_, { factories }) {
    async function withQueue(create, options) {
      const send = options.sendMessage;
      let [queue, running, failures] = [Promise.resolve(), null, 0];

      function sendMessage(message) {
        const failed = message.header.msg_type === "execute_reply" && message.content.status === "error";
        if (failed && running.content.stop_on_error) failures++;
        send(message);
      }

      function abort({ header }) {
        const answer = (channel, msgType, content) =>
          send(lab.KernelMessage.createMessage({ channel, msgType, content, session: header.session, parentHeader: header }));
        answer("shell", "execute_reply", { status: "aborted", execution_count: null });
        answer("iopub", "status", { execution_state: "idle" });
      }

      const kernel = await create({ ...options, sendMessage });
      around(kernel, "handleMessage", (handle, message) => {
        if (message.channel === "stdin") return handle(message); // the running cell waits for it
        const failuresBefore = failures;
        function takeTurn() {
          if (kernel.isDisposed) return;
          const isAborted = message.header.msg_type === "execute_request" && failures > failuresBefore;
          return isAborted ? abort(message) : handle((running = message));
        }
        queue = queue.then(takeTurn).catch((error) => kernel.isDisposed || console.error(error));
      });
      return kernel;
    }

    around(factories, "get", (get, name) => get(name) && ((options) => withQueue(get(name), options)));
  },
});
