// The recorder's thread. It looks at a workspace whenever a call there begins, waits or ends,
// and what changed since the last look belongs to the calls that were under way.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import { parentPort } from "node:worker_threads";

import {
  Store,
  digestOf,
  filesIn,
  isAlive,
  nameOf,
  ownFolder,
  readRows,
  remove,
  rowsFile,
  sessionFile,
  storeFolder,
} from "./store.mjs";
import { Scan, TooLarge, Tree } from "./tree.mjs";

// Finding again that a workspace does not fit costs as much as a scan of the largest that does.
const REFUSED_FOR_MS = 300_000;
const MOST_IDLE_WORKSPACES = 8;
// Gaps that leave a call's changes unknown. It may still be a rival to others.
const BLIND = new Set(["home-folder", "too-large", "too-slow", "full", "failed"]);

const store = new Store();
const workspaces = new Map();
const calls = new Map();
let deadline;

class Workspace {
  calls = new Set();
  // Calls that are recorded elsewhere, by another DSH or in an enclosing workspace, and were under way at the last look.
  strangers = [];
  #erasure;
  #appended = Infinity;
  #refusal;

  constructor(root, baseline) {
    this.root = root;
    this.key = digestOf(root).slice(0, 16);
    this.baseline = baseline ?? `${this.key}-${process.pid}-${randomUUID()}`;
    this.file = rowsFile("baselines", this.baseline);
  }

  // Looks for the sake of a call that is about to run. Returns the gap, if it cannot be recorded.
  getReady(sessionId) {
    if (isHomeFolder(this.root)) return "home-folder";
    const settings = JSON.stringify([store.settings, store.erasure()]);
    if (this.#refusal?.settings === settings && Date.now() < this.#refusal.until) return this.#refusal.gap;
    const spared = [this.file, sessionFile(sessionId)];
    let gap = "full";
    try {
      this.tree ??= this.#inheritTree();
      store.tidyIfDue(spared);
      this.look();
      if (store.isShort || store.used > store.quota) {
        store.makeRoom(spared);
        this.look();
      }
      // dshadmin may have erased contents during the scan.
      if (this.#erasure !== store.erasure()) this.look();
      if (!store.isShort && store.used <= store.quota) return Date.now() < deadline ? undefined : "too-slow";
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
      [this.tree, gap] = [undefined, "too-large"];
    }
    const until = Date.now() + REFUSED_FOR_MS;
    this.#refusal = { gap, settings: JSON.stringify([store.settings, store.erasure()]), until };
    return gap;
  }

  // What an earlier DSH knew saves reading every file again.
  #inheritTree() {
    const needed = new Set(openCalls().map(({ baseline }) => baseline));
    const earlier = filesIn("baselines").filter(({ name }) => name.startsWith(this.key));
    const newest = earlier.sort((a, b) => a.time - b.time).at(-1);
    const tree = (newest && readTree(this.root, newest.path)) ?? new Tree(this.root);
    if (tree.top.entry) store.replace(this.file, Object.fromEntries(tree.stored()));
    for (const { path, time } of earlier) {
      const pid = Number(nameOf(path).split("-")[1]);
      const isLeftOver = pid === process.pid || !isAlive(pid, time);
      if (isLeftOver && path !== this.file && !needed.has(nameOf(path))) remove(path);
    }
    return tree;
  }

  // The spans are written before the baseline moves on, so a crash between the two loses nothing.
  look(ending = []) {
    const [erasure, erasureBefore] = [store.erasure(), this.#erasure];
    if (erasure !== erasureBefore) this.tree.doubt(store);
    store.isShort = false;
    const scan = new Scan(this.tree, store, deadline);
    const active = [...this.calls].filter((call) => !call.waits);
    const claims = this.#claims(scan.changes, active);
    for (const call of active) {
      const changes = claims.get(call);
      if (scan.isLate) call.gap ??= "interrupted";
      if (scan.isFlooded) call.gap ??= "flooded";
      if (!holds(this.root, call.place) || !this.tree.covers(wayTo(this.root, call.place))) call.gap ??= "outside";
      if (changes.length || ending.includes(call)) writeSpan(call, changes, ending.includes(call));
      call.started = Date.now();
    }
    this.#erasure = erasure;
    this.#saveBaseline(scan.updates, erasure !== erasureBefore);
  }

  #saveBaseline(updates, mustRewrite) {
    this.#appended += updates.size;
    if (mustRewrite || this.#appended > this.tree.count + 1000 || !fs.existsSync(this.file)) {
      store.replace(this.file, Object.fromEntries(this.tree.stored()));
      this.#appended = 0;
    } else if (updates.size) {
      store.append(this.file, Object.fromEntries([...updates].map(([path, node]) => [path, node?.stored() ?? null])));
    }
  }

  #claims(changes, active) {
    const claims = new Map(active.map((call) => [call, []]));
    const strangers = this.#strangersSinceLastLook();
    for (const change of active.length ? changes : []) {
      const path = join(this.root, change.path);
      const able = active.filter((call) => mayHaveChanged(call, path));
      // Code that waits for a tool which it called leaves the change to that call.
      const authors = able.filter((call) => !able.some((other) => isCalledBy(other, call)));
      const suspects = [...authors, ...strangers.filter((stranger) => mayHaveChanged(stranger, path))];
      for (const author of authors.filter(({ gap }) => !BLIND.has(gap))) {
        const rivals = suspects.filter((other) => other !== author).map(asRival);
        claims.get(author).push(rivals.length ? { ...change, rivals } : change);
      }
    }
    return claims;
  }

  // Those under way then, those under way now, and those that came and went, which left word in our calls' files.
  #strangersSinceLastLook() {
    const passed = [...this.calls].flatMap((call) => {
      const unread = readRows(call.file).slice(call.rowsRead);
      call.rowsRead += unread.length;
      return unread.filter(Boolean);
    });
    const earlier = this.strangers;
    this.strangers = this.openElsewhere().map(({ span, reach }) => ({ ...span, ...reach }));
    const all = [...earlier, ...passed, ...this.strangers];
    return [...new Map(all.map((call) => [`${call.sessionId} ${call.callId}`, call])).values()];
  }

  openElsewhere() {
    const overlaps = ({ root }) => holds(root, this.root) || holds(this.root, root);
    return openCalls().filter((open) => open.baseline !== this.baseline && !isAbandoned(open) && overlaps(open));
  }

  // The call's file lets dshadmin, or the next DSH, tell what it changed if this one dies.
  open(call) {
    const reach = { root: this.root, place: call.place, isFileTool: call.isFileTool };
    store.replace(call.file, { span: spanOf(call), pid: process.pid, baseline: this.baseline, root: this.root, reach });
    this.calls.add(call);
    const others = this.openElsewhere();
    this.strangers = others.map((other) => ({ ...other.span, ...other.reach }));
    for (const { path } of others) {
      try {
        store.append(path, { ...asRival(call), ...reach }, { mustExist: true });
      } catch {
        // That call has just ended.
      }
    }
  }

  close(ending) {
    for (const call of ending) call.waits = 0;
    if (this.tree && [...this.calls].some(({ gap }) => !BLIND.has(gap))) this.look(ending);
    else for (const call of ending) writeSpan(call, [], true);
    for (const call of ending) {
      remove(call.file);
      this.calls.delete(call);
      calls.delete(call.key);
    }
  }
}

const steps = {
  prepare({ cwd, sessionId }) {
    const workspace = workspaceAt(cwd);
    if (workspace && !workspace.tree) workspace.getReady(sessionId);
  },
  begin(described) {
    const workspace = workspaceAt(described.cwd);
    if (!workspace) return;
    const call = newCall({ ...described, place: realPath(described.place) }, workspace, rowsFile("open", described.key));
    calls.set(call.key, call);
    call.gap = workspace.getReady(call.sessionId);
    call.started = Date.now();
    // An unrecorded call can still be the author of what a recorded one sees change.
    if (workspace.tree) workspace.open(call);
    if (Date.now() >= deadline) call.gap ??= "too-slow";
  },
  pause({ keys }) {
    afterLooking(keys, (call) => (call.waits += 1));
  },
  resume({ keys }) {
    afterLooking(keys, (call) => {
      call.waits = Math.max(0, call.waits - 1);
      call.started = Date.now();
      if (Date.now() >= deadline) call.gap ??= "too-slow";
    });
  },
  detach({ key }) {
    afterLooking([key], (call) => (call.isJob = true));
  },
  end({ key }) {
    const call = calls.get(key);
    call?.workspace.close([call]);
  },
  close() {
    for (const workspace of workspaces.values()) {
      for (const call of workspace.calls) call.gap ??= "interrupted";
      workspace.close([...workspace.calls]);
    }
  },
};

function afterLooking(keys, change) {
  const chosen = keys.map((key) => calls.get(key)).filter((call) => call?.workspace.calls.has(call));
  chosen[0]?.workspace.look();
  chosen.forEach(change);
}

function newCall(facts, workspace, file) {
  return { part: 0, started: Date.now(), ...facts, workspace, root: workspace.root, file, waits: 0, rowsRead: 1 };
}

function spanOf({ sessionId, callId, rootCallId, tool, turn, started, part, isJob, gap, workspace }) {
  return { sessionId, callId, rootCallId, tool, turn, started, ended: Date.now(), part, isJob, gap, workspace: workspace.key };
}

function writeSpan(call, changes, isLast) {
  store.append(sessionFile(call.sessionId), { ...spanOf(call), isLast, changes });
  call.part += 1;
}

const asRival = ({ sessionId, callId, turn, isJob }) => ({ sessionId, callId, turn, isJob });

function isCalledBy(call, caller) {
  return call !== caller && !call.isJob && call.sessionId === caller.sessionId && call.rootCallId === caller.callId;
}

// A file tool writes one file, and makes the folders above it.
function mayHaveChanged({ root, place, isFileTool }, path) {
  const folded = (spelling) => spelling.normalize().toLowerCase();
  return isFileTool ? holds(folded(path), folded(place)) : holds(root, path);
}

// Nothing, if recording is off there. The setting for the nearest enclosing folder counts.
function workspaceAt(cwd) {
  if (!cwd) return undefined;
  const root = realPath(cwd);
  const { everywhere, workspaces: chosen } = store.settings;
  const folders = Object.keys(chosen).filter((folder) => holds(realPath(folder), root));
  const [nearest] = folders.sort((a, b) => b.length - a.length);
  if (!(nearest ? chosen[nearest] : everywhere)) return undefined;
  try {
    settleAbandoned(root);
  } catch {
    // They stay as they are for a later try, which is no reason to leave this call unrecorded.
  }
  const workspace = workspaces.get(root) ?? new Workspace(root);
  // The map is kept in order of use.
  workspaces.delete(root);
  const idle = [...workspaces.values()].filter((other) => !other.calls.size);
  for (const other of idle.slice(0, -MOST_IDLE_WORKSPACES)) workspaces.delete(other.root);
  workspaces.set(root, workspace);
  return workspace;
}

function openCalls() {
  return filesIn("open").flatMap(({ path, time }) => {
    const [row] = readRows(path);
    const isSound = row?.span && row.reach && typeof row.root === "string" && /^[0-9a-f-]+$/.test(row.baseline);
    return isSound ? [{ ...row, path, time }] : [];
  });
}

function isAbandoned({ pid, path, time }) {
  return pid === process.pid ? !calls.has(nameOf(path)) : !isAlive(pid, time);
}

// Finishes the calls that a DSH did not outlive, before anything else changes their workspace.
function settleAbandoned(root) {
  const abandoned = openCalls().filter((open) => open.root === root && isAbandoned(open));
  for (const baseline of new Set(abandoned.map((open) => open.baseline))) {
    const workspace = new Workspace(root, baseline);
    workspace.tree = readTree(root, workspace.file);
    for (const { span, reach, path } of abandoned.filter((open) => open.baseline === baseline)) {
      const isOwn = (row) => row?.callId === span.callId && row.ended >= span.started;
      const written = readRows(sessionFile(span.sessionId)).filter(isOwn);
      const gap = BLIND.has(span.gap) ? span.gap : workspace.tree ? "interrupted" : "damaged";
      if (written.at(-1)?.isLast) remove(path);
      else workspace.calls.add(newCall({ ...span, ...reach, part: written.length, gap }, workspace, path));
    }
    workspace.close([...workspace.calls]);
  }
}

// Nothing if a line is damaged, since an older entry would then pass for the last one.
function readTree(root, file) {
  const rows = readRows(file);
  if (!rows.length || rows.includes(null)) return undefined;
  return Tree.fromStored(root, new Map(rows.flatMap(Object.entries)));
}

// After a failure the workspace is read afresh. Its calls' files and its baseline stay, to be settled like a crash.
function abandon({ key, keys = [key] } = {}) {
  const workspace = calls.get(keys[0])?.workspace;
  if (!workspace) return;
  workspaces.delete(workspace.root);
  for (const call of [...calls.values()].filter((other) => other.workspace === workspace)) {
    calls.delete(call.key);
    if (!workspace.calls.has(call)) writeSpan({ ...call, gap: "failed" }, [], true);
  }
}

function isHomeFolder(root) {
  const overlaps = (folder) => holds(root, folder) || holds(folder, root);
  return holds(root, realPath(homedir())) || [ownFolder, storeFolder].map(realPath).some(overlaps);
}

const wayTo = (outer, inner) => relative(outer, inner).replaceAll(sep, "/");

function holds(outer, inner) {
  const way = wayTo(outer, inner);
  return way.split("/")[0] !== ".." && !isAbsolute(way);
}

// Also of a path that does not exist yet.
function realPath(path) {
  try {
    return fs.realpathSync.native(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

parentPort.on("message", ({ step, subject, settings, deadline: given }) => {
  // A call that began while recording was on ends under the limits of that time.
  if (settings.version || !store.settings) store.settings = settings;
  deadline = given;
  let problem;
  try {
    steps[step](subject);
  } catch (error) {
    problem = `cannot record: ${error}`;
    try {
      if (step === "prepare") workspaces.delete(realPath(subject.cwd));
      abandon(subject);
    } catch {
      // The store cannot be written at all, so the call shows as not recorded.
    }
  }
  parentPort.postMessage(problem);
  if (step === "close") parentPort.close();
});
