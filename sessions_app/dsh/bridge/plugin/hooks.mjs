// Tells the recorder when a call that may write begins and ends. The recorder has a thread of its own,
// so a slow or dead disk cannot stop DSH, and nothing here throws or waits past the deadline.
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { Worker } from "node:worker_threads";

import { readSettings } from "./store.mjs";

const RUNNERS = /^(bash|pwsh|run_code|terminal_open|terminal_send|apply_patch|mcp__.*)$/;
const FILE_TOOLS = /^(write|edit|str_replace_editor)$/;
const QUESTIONS = /^(ask_user_question|exit_plan_mode)$/;
// The recorder judges by the deadline itself. This is for its answer to arrive.
const GRACE_MS = 100;
// A recorder that is this many deadlines behind is not waited for.
const STUCK_AFTER = 3;

export function record(ctx) {
  const recorder = new Recorder((error) => ctx.logger.warn(`dshadmin-bridge: ${error}`));
  const turns = new WeakMap();
  const running = new Set();
  const jobs = new Map();
  ctx.effect(() => () => recorder.close());

  ctx.on("session/event", (session, event) => {
    if (event?.type !== "turn/start") return;
    turns.set(session, event.data?.turn);
    // The first copy of a workspace takes seconds, which can pass while the model thinks.
    if (isOn()) recorder.ask("prepare", { cwd: session.header?.cwd, sessionId: session.id });
  });

  async function aroundCall(exec, next) {
    // Code may ask a question, and then its call waits for a person.
    if (QUESTIONS.test(exec.name)) return whileWaiting(exec.agent?.id, exec.rootCallId, next);
    const call = describe(ctx, exec, turns);
    if (!call) return next();
    const tracked = { call, endedJobs: new Set() };
    running.add(tracked);
    await recorder.ask("begin", call);
    let jobId;
    try {
      const result = await next();
      jobId = result?.value?.jobId;
      return result;
    } finally {
      running.delete(tracked);
      const goesOn = jobId && !tracked.endedJobs.has(jobId) && !jobs.has(jobId);
      if (goesOn) jobs.set(jobId, call);
      await recorder.ask(goesOn ? "detach" : "end", call);
    }
  }

  // What changes while a person makes up their mind is not the call's doing.
  async function whileWaiting(sessionId, callId, next) {
    const ofSession = [...running].map(({ call }) => call).filter((call) => call.sessionId === sessionId);
    const asking = ofSession.find((call) => call.callId === callId);
    if (!asking) return next();
    const keys = ofSession.filter((call) => call === asking || call.callId === asking.rootCallId).map(({ key }) => key);
    await recorder.ask("pause", { keys });
    try {
      return await next();
    } finally {
      await recorder.ask("resume", { keys });
    }
  }

  function endJob(job) {
    for (const { endedJobs } of running) endedJobs.add(job?.id);
    if (jobs.has(job?.id)) recorder.ask("end", jobs.get(job.id));
    jobs.delete(job?.id);
  }

  ctx.on("tools/execute", aroundCall, { prepend: true });
  ctx.on("approval/request", (request, next) => whileWaiting(request.agent?.id, request.callId, next), { prepend: true });
  ctx.inject(["jobs"], ({ jobs: service }) => {
    if (service?.events) service.events.subscribe({ owners: "all" }, ({ type, job }) => type === "settled" && endJob(job));
    else service?.onJobDone?.(endJob);
  });
}

function isOn() {
  const { everywhere, workspaces } = readSettings();
  return everywhere || Object.values(workspaces).includes(true);
}

// Nothing, for a call that is not to be recorded.
function describe(ctx, { name, callId, rootCallId, agent, arguments: given }, turns) {
  try {
    const isFileTool = FILE_TOOLS.test(name) && given.command !== "view";
    if (!(isFileTool || RUNNERS.test(name)) || !isOn()) return undefined;
    const { session } = agent;
    const directory = ctx.get("workingDirectory")?.get(session) ?? session.header.cwd;
    const place = isFileTool ? (given.file_path ?? given.path) : given?.workdir;
    return {
      key: randomUUID(),
      sessionId: session.id,
      callId,
      rootCallId: rootCallId ?? callId,
      tool: name,
      turn: turns.get(session),
      cwd: session.header.cwd,
      place: resolve(directory, typeof place === "string" ? place : "."),
      isFileTool,
    };
  } catch {
    return undefined;
  }
}

// The recorder's thread, which starts with the first request and takes requests in order.
class Recorder {
  #worker;
  #pending = [];
  #isClosed = false;

  constructor(warn) {
    this.warn = warn;
  }

  ask(step, subject) {
    if (this.#isClosed) return undefined;
    return new Promise((done) => {
      const settings = readSettings();
      const [askedAt, patience] = [Date.now(), settings.deadlineSeconds * 1000];
      const isStuck = askedAt - (this.#pending[0]?.askedAt ?? askedAt) > STUCK_AFTER * patience;
      const wait = isStuck ? 0 : patience;
      (this.#worker ??= this.#start()).postMessage({ step, subject, settings, deadline: askedAt + wait });
      const timer = setTimeout(done, wait + GRACE_MS);
      this.#pending.push({ askedAt, answer: () => done(clearTimeout(timer)) });
    }).catch(this.warn);
  }

  close() {
    const closing = this.#worker && this.ask("close");
    this.#isClosed = true;
    return closing;
  }

  #start() {
    // DSH's own start-up options are not for this thread.
    const worker = new Worker(new URL("recorder.mjs", import.meta.url), { execArgv: [], env: {} });
    worker.on("message", (problem) => {
      if (problem) this.warn(problem);
      this.#pending.shift()?.answer();
    });
    worker.on("error", this.warn);
    worker.on("exit", () => {
      this.#worker = undefined;
      for (const { answer } of this.#pending.splice(0)) answer();
    });
    worker.unref();
    return worker;
  }
}
