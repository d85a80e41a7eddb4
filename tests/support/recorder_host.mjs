// Stands in for DSH around the bridge's hooks. Each line of input is one event, and is answered when its hook is done.
import { createInterface } from "node:readline";

const { record } = await import(process.argv[2]);
const hooks = {};
const waits = new Map();
const sessions = new Map();
const ctx = {
  on: (event, hook) => (hooks[event] = hook),
  effect: (start) => (hooks.unload = start()),
  inject: (_, start) => start({ jobs: { events: { subscribe: (_, hook) => (hooks.job = hook) } } }),
  get() {},
  logger: { warn: console.error },
};
record(ctx);

function agentOf(id, cwd) {
  if (!sessions.has(id)) sessions.set(id, { id, header: { cwd } });
  return { id, session: sessions.get(id) };
}

// Runs a hook as far as its `next`, which returns when `leave` names the same key.
function enter(key, hook, subject) {
  return new Promise((entered) => {
    const finished = hook(subject, () => new Promise((resume) => entered(waits.set(key, { resume, finished: () => finished }))));
  });
}

const events = {
  begin: ({ key, sessionId, cwd, ...exec }) => enter(key, hooks["tools/execute"], { ...exec, agent: agentOf(sessionId, cwd) }),
  ask: ({ key, sessionId, callId }) => enter(key, hooks["approval/request"], { callId, agent: agentOf(sessionId) }),
  leave({ key, jobId }) {
    waits.get(key).resume({ value: { jobId } });
    return waits.get(key).finished();
  },
  settle: ({ jobId }) => hooks.job({ type: "settled", job: { id: jobId } }),
  unload: () => hooks.unload(),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { event, ...facts } = JSON.parse(line);
  await events[event](facts);
  console.log("done");
}
