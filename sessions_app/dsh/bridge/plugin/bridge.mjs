// The dshadmin bridge: a DSH plugin that relays calls from dshadmin, which makes every decision,
// and records what calls change in the workspaces where an admin has asked for that.
// It listens on loopback, and leaves its port and secret in run/<pid>.json, which only the owner can read.
import { randomBytes, randomUUID, timingSafeEqual } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

import { record } from "./hooks.mjs";
import { ownFolder } from "./store.mjs";

export const name = "dshadmin-bridge";

const modulePath = fileURLToPath(import.meta.url);
const runFolder = join(ownFolder, "run");

// DSH's page reopens the session named under this key, and has no address for a session.
const openSessionFromLink = `{
  const sessionId = new URLSearchParams(location.hash.slice(1)).get("session");
  if (sessionId) {
    localStorage.setItem("dsh.sessions.current", JSON.stringify({ sessionId }));
    history.replaceState(null, "", location.pathname + location.search);
  }
}`;

export function apply(root) {
  record(root);
  // An exported inject list would make profiles without these services warn at every start.
  root.inject(["agents"], (ctx) => {
    ctx.effect(() => listen(ctx));
    ctx.on("webserver/index-inject", (rows) => {
      rows.push({ kind: "script", placement: "head", text: openSessionFromLink });
    });
  });
}

// The calls that this DSH can serve at this moment. One whose service is missing is left out.
function methodsOf(ctx) {
  const registry = ctx.get("workspaceRegistry");
  const controller = ctx.get("sessionController");
  const jobs = ctx.get("jobs");
  const jobsOf = (id) =>
    (jobs?.list?.(id) ?? []).filter((job) => job.owner === id && ["running", "stopping"].includes(job.status));

  const methods = {
    state: () => ({
      module: basename(dirname(modulePath)),
      capabilities: Object.keys(methods).filter((method) => methods[method]),
      url: pageAddress(ctx),
      agents: ctx.agents.list().map(({ id, status, session: { header } }) => ({
        id,
        running: status === "running",
        jobs: jobsOf(id).length,
        parent: header.origin === "subagent" ? header.parentSession : undefined,
      })),
    }),
    async cancel({ sessionIds }) {
      const agents = ctx.agents.list().filter((agent) => sessionIds.includes(agent.id));
      for (const agent of agents) {
        for (const job of jobsOf(agent.id)) jobs.kill(job.id, agent.id, "stopped from dshadmin");
        agent.cancel({ kind: "user" });
      }
      await Promise.all(agents.map((agent) => agent.whenIdle()));
    },
    release: ctx.fiber?._disposables && (({ sessionId }) => release(ctx, sessionId)),

    registry:
      registry?.list &&
      (() => ({
        workspaces: registry.list().map(({ id, path, title, sessionIds }) => ({ id, path, title, session_ids: sessionIds })),
        archived: registry.archivedSessionIds ?? [],
        pinned: registry.pinnedSessionIds ?? [],
      })),
    archive: registry?.archiveSession && (({ sessionId }) => registry.archiveSession(sessionId)),
    unarchive: registry?.unarchiveSession && (({ sessionId }) => registry.unarchiveSession(sessionId)),
    pin: registry?.pinSession && (({ sessionId }) => registry.pinSession(sessionId)),
    unpin: registry?.unpinSession && (({ sessionId }) => registry.unpinSession(sessionId)),
    addWorkspace: registry?.create && (async ({ path, title }) => void (await registry.create(path, title))),
    attach:
      registry?.get &&
      (async ({ workspaceId, sessionId, before }) => {
        // A workspace keeps, unseen, the id of a session that was moved away, and DSH does not start with an id in two.
        for (const other of registry.list().filter(({ id }) => id !== workspaceId)) {
          if (other.record?.sessionIds?.includes(sessionId) ?? true) await other.detachSession(sessionId);
        }
        await registry.get(workspaceId).attachSession(sessionId);
        await registry.get(workspaceId).insertSessionBefore?.(sessionId, before ?? undefined);
      }),
    detach: registry?.get && (({ workspaceId, sessionId }) => registry.get(workspaceId).detachSession(sessionId)),

    hide: controller && (({ sessionIds }) => sessionIds.forEach((id) => ctx.emit("api-session/removed", id))),
    show: controller?.list && (({ sessionIds }) => show(ctx, controller, new Set(sessionIds))),
    start:
      controller?.create &&
      controller.prompt &&
      (async ({ place, text }) => {
        const { sessionId } = await controller.create(place);
        const prompt = { sessionId, requestId: randomUUID(), mode: "queue", content: [{ type: "text", text }] };
        await controller.prompt(prompt, new AbortController().signal);
        // dshadmin looks for the log next.
        await ctx.get("sessions")?.flush?.(ctx.agents.list().find(({ id }) => id === sessionId).session);
        return sessionId;
      }),
    fork:
      controller?.fork &&
      (async ({ sessionId, atSeq }) => {
        const { sessionId: forkId } = await controller.fork({ sessionId, atSeq });
        const fork = ctx.agents.list().find(({ id }) => id === forkId);
        if (fork) await ctx.get("sessions")?.flush?.(fork.session);
        return forkId;
      }),
    deliver:
      controller?.resolveAgent &&
      (async ({ sessionId, mode, text }) => {
        const { agent, error } = await controller.resolveAgent(sessionId);
        if (error) throw error;
        const send = { inject: agent.inject, steer: agent.steer, followup: agent.followup }[mode];
        if (!send) throw new Unsupported();
        const source = senderFor(agent.session.header);
        send.call(agent, { id: randomUUID(), role: "user", content: [{ type: "text", text }], source });
      }),
    rename:
      controller?.rename &&
      (async ({ sessionId, title }) => {
        await controller.rename({ sessionId, title });
        // DSH writes in batches. dshadmin reads the title from the log next, and the next DSH to start from the cache.
        const { session } = ctx.agents.list().find(({ id }) => id === sessionId);
        await ctx.get("sessions")?.flush?.(session);
        await writeCacheRecord(ctx, session);
      }),

    // Only Electron's main process can relaunch the app.
    relaunch:
      process.type === "browser" &&
      (async () => {
        const { app } = await import("electron");
        app.relaunch();
        setTimeout(() => app.quit(), 200);
      }),
  };
  return methods;
}

// Later releases refuse to convert a log older than format 3 that holds a kind of our own, and format 4 refuses "plugin".
function senderFor({ version }) {
  return version >= 3 ? { kind: "dshadmin" } : { kind: "plugin", plugin: "dshadmin" };
}

function pageAddress(ctx) {
  try {
    return ctx.get("webApp").getAdvertisedUrl().match(/^https?:.*/)[0];
  } catch {
    // This profile serves no web page, or is not listening yet.
    return undefined;
  }
}

class Unsupported extends Error {}

// DSH has no public way to close a session, so this runs the disposer of the effect that keeps it open.
async function release(ctx, sessionId) {
  const agent = ctx.agents.list().find(({ id }) => id === sessionId);
  if (!agent) return;
  const label = `agentLoop.lifecycle(${sessionId})`;
  const dispose = [...ctx.registry.values()]
    .flatMap((plugin) => [...plugin.fibers])
    .flatMap((fiber) => [...fiber._disposables])
    .find((disposer) => disposer[Symbol.for("cordis.effect")]?.label === label);
  if (!dispose) throw new Unsupported();
  await dispose();
  // Closing starts a write of the session's cache record, which must not land after the record has been moved.
  // Writes are queued in order, so waiting for one more waits for it.
  await writeCacheRecord(ctx, agent.session);
}

// It fails for ids that DSH does not cache.
function writeCacheRecord(ctx, session) {
  return ctx.get("sessionProjectionCache")?.write?.(session).catch(() => {});
}

async function show(ctx, controller, sessionIds) {
  const { items } = await controller.list({}, new AbortController().signal);
  const shown = items.filter(({ sessionId }) => sessionIds.has(sessionId));
  await noteMoves(ctx.get("workspaceRegistry"), shown);
  const patience = AbortSignal.timeout(5000);
  for (const item of shown) {
    const projections = item.projections ?? (await recache(ctx, controller, item.sessionId, patience).catch(() => undefined));
    ctx.emit("api-session/added", projections ? { ...item, projections } : item);
  }
}

// The registry remembers each session's folder from when DSH started, and would refuse a moved one its new workspace.
async function noteMoves(registry, items) {
  const hasMoved = ({ id, cwd }) => registry?.headers?.has(id) && registry.headers.get(id).cwd !== cwd;
  if (!items.some(({ sessionId, cwd }) => hasMoved({ id: sessionId, cwd }))) return;
  await registry.indexHeaders((await registry.listStoredHeaders()).filter(hasMoved));
}

// DSH reads its cache of titles only when it starts, so a session that was away then would come back untitled.
async function recache(ctx, controller, sessionId, signal) {
  const projections = await controller.projections({ sessionId }, signal);
  // Any other kind is a log in an older format, which is left alone.
  if (projections.kind !== "sequenced") return undefined;
  const { session, inheritedEventCount, events } = await ctx.get("sessionQuery").readSession(sessionId);
  ctx.get("sessionProjectionCache").coldSnapshot(session, inheritedEventCount, events);
  return projections;
}

async function answer(ctx, request, secret) {
  const given = Buffer.from(request.headers.authorization ?? "");
  const expected = Buffer.from(`Bearer ${secret}`);
  // Only browsers send Origin, and no web page has any business here.
  if ("origin" in request.headers || given.length !== expected.length || !timingSafeEqual(given, expected)) {
    return [403, { outcome: "refused", value: "not paired" }];
  }
  try {
    const method = new Map(Object.entries(methodsOf(ctx))).get(request.url.slice(1));
    if (!method) throw new Unsupported();
    return [200, { outcome: "done", value: await method(await json(request)) }];
  } catch (error) {
    return [400, { outcome: error instanceof Unsupported ? "unsupported" : "refused", value: String(error?.message) }];
  }
}

function listen(ctx) {
  const secret = randomBytes(32).toString("hex");
  const pairingFile = join(runFolder, `${process.pid}.json`);
  const unpair = () => rmSync(pairingFile, { force: true });
  const warn = (error) => ctx.logger.warn(`${name}: ${error}`);
  const server = createServer(async (request, response) => {
    const [status, reply] = await answer(ctx, request, secret);
    response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify(reply));
  });
  // The bridge must neither crash DSH nor keep a one-shot run alive.
  server.on("error", warn).unref();
  server.listen(0, "127.0.0.1", () => {
    try {
      mkdirSync(runFolder, { recursive: true, mode: 0o700 });
      removeStalePairings();
      const pairing = { pid: process.pid, port: server.address().port, secret };
      writeFileSync(pairingFile, JSON.stringify(pairing), { mode: 0o600 });
    } catch (error) {
      warn(error);
    }
  });
  process.on("exit", unpair);
  return () => {
    process.off("exit", unpair);
    unpair();
    server.close();
  };
}

function removeStalePairings() {
  for (const file of readdirSync(runFolder)) {
    try {
      process.kill(Number.parseInt(file), 0);
    } catch (error) {
      if (error.code === "ESRCH") rmSync(join(runFolder, file), { force: true });
    }
  }
}
