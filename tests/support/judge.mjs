// A plugin that has DSH open many logs, one after the other, and writes down why it refuses each. See resuming.py.
import { EventEmitter } from "node:events";
import fs from "node:fs";
import { createRequire, syncBuiltinESMExports } from "node:module";
import path from "node:path";
import threads from "node:worker_threads";

export const name = "judge";
export const inject = ["sessionPersistence", "sessions", "sessionProjections"];

// DSH verifies each converted log in a new thread, which takes ten times as long as the verifying. Run that code here.
function verifyInThisThread() {
  let verifier;
  threads.Worker = class extends EventEmitter {
    constructor(entry, { workerData }) {
      super();
      verifier ??= new Function("require", "__filename", "exports", fs.readFileSync(entry.pathname, "utf8"));
      const parentPort = { postMessage: (result) => this.emit("message", result), close: () => this.emit("exit", 0) };
      const load = createRequire(entry);
      verifier((id) => (id === "node:worker_threads" ? { parentPort, workerData } : load(id)), entry.pathname, {});
    }
    async terminate() {}
  };
  syncBuiltinESMExports();
}

async function refusalOf(root, id) {
  let handle;
  try {
    handle = await root.sessionPersistence.open(id, "write");
    const { events, eventState } = await handle.read(0);
    const { header, inheritedEventCount } = handle;
    const session = root.sessions.prepare(id, { seed: [...events], meta: { ...header }, inheritedEventCount, eventState });
    root.sessionProjections.snapshot(session);
    return "";
  } catch (error) {
    return String(error);
  } finally {
    await handle?.close();
  }
}

async function judge(root, folder) {
  verifyInThisThread();
  const refusals = {};
  // Each is alone in the home, because opening an older log reads the first line of every other.
  for (const [id, source, target] of JSON.parse(fs.readFileSync(path.join(folder, "cases.json"), "utf8"))) {
    fs.cpSync(source, target, { recursive: true });
    refusals[id] = await refusalOf(root, id);
    fs.rmSync(target, { recursive: true });
  }
  fs.writeFileSync(path.join(folder, "unfinished"), JSON.stringify(refusals));
  fs.renameSync(path.join(folder, "unfinished"), path.join(folder, "refusals.json"));
}

export function apply(root) {
  const folder = import.meta.dirname;
  // The list comes only once DSH has started, and all its plugins are there to be asked.
  const waiting = setInterval(() => {
    if (!fs.existsSync(path.join(folder, "cases.json"))) return;
    clearInterval(waiting);
    judge(root, folder);
  }, 50);
}
