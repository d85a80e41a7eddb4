// Writes the store of recordings, and holds it to its quota and expiry. recordings/store.py describes the format.
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import { uptime } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { deflateSync } from "node:zlib";

export const ownFolder = dirname(dirname(fileURLToPath(import.meta.url)));
export const MEGABYTE = 2 ** 20;

export const storeFolder = join(ownFolder, "recordings", "v1");
const erasureMark = join(storeFolder, "erased");
const ROWS = ".rows";
const HOUR_MS = 3_600_000;
const CLOCK_SLACK_MS = 60_000;
// Another DSH may have stored a content and not yet named it.
const UNNAMED_FOR_MS = HOUR_MS / 6;
// Room is made for more than the next call, since making it means reading every recording.
const SHARE_LEFT = 0.75;

// dshadmin writes every field. Anything else is taken for "off".
export function readSettings() {
  try {
    const settings = JSON.parse(fs.readFileSync(join(ownFolder, "recording.json"), "utf8").trim());
    const { version, everywhere, workspaces, quotaMegabytes, expiryDays, deadlineSeconds, mostEntries } = settings;
    const hasLimits = [quotaMegabytes, expiryDays, deadlineSeconds, mostEntries].every((limit) => limit > 0);
    if (version === 1 && hasLimits && typeof everywhere === "boolean" && workspaces) return settings;
  } catch {
    // There are none until an admin turns recording on.
  }
  return { everywhere: false, workspaces: {}, quotaMegabytes: Infinity, expiryDays: Infinity, deadlineSeconds: 10 };
}

export const digestOf = (bytes) => createHash("sha256").update(bytes).digest("hex");
export const rowsFile = (folder, name) => join(storeFolder, folder, name + ROWS);
export const nameOf = (path) => basename(path, ROWS);
export const remove = (path) => fs.rmSync(path, { force: true });
const contentFile = (digest) => join(storeFolder, "contents", digest.slice(0, 2), digest);

export function sessionFile(sessionId) {
  const escape = (unit) => `~${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return rowsFile("sessions", sessionId.replace(/[^\w.-]/g, escape));
}

// Plain files only, and none through a link.
export function filesIn(...steps) {
  const folder = join(storeFolder, ...steps);
  if (!fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return fs.readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const status = fs.lstatSync(path, { throwIfNoEntry: false });
    return status?.isFile() ? [{ path, name, size: status.size, time: status.mtimeMs }] : [];
  });
}

function readText(path) {
  try {
    return fs.lstatSync(path).isFile() ? fs.readFileSync(path, "utf8") : "";
  } catch (error) {
    if (error.code === "ENOENT") return "";
    throw error;
  }
}

// A damaged line gives null.
export function readRows(path) {
  const lines = readText(path).split("\n").filter(Boolean);
  return lines.map((line) => (digestOf(line.slice(9)).slice(0, 8) === line.slice(0, 8) ? JSON.parse(line.slice(9)) : null));
}

// It starts a new line, in case a crash tore the last one.
function encodeRow(row) {
  const text = JSON.stringify(row);
  return `\n${digestOf(text).slice(0, 8)} ${text}\n`;
}

// Whether the process that wrote something at that time still runs. After a reboot its id is another's.
export function isAlive(pid, time) {
  try {
    return pid > 0 && time > Date.now() - uptime() * 1000 - CLOCK_SLACK_MS && process.kill(pid, 0);
  } catch (error) {
    return error.code === "EPERM";
  }
}

export class Store {
  used = 0;
  // Something was not kept, for want of room.
  isShort = false;
  #erasure;
  #tidiedAt = 0;

  get quota() {
    return this.settings.quotaMegabytes * MEGABYTE;
  }

  append(path, row, { mustExist = false } = {}) {
    const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = fs.constants;
    this.#write(path, encodeRow(row), O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | (mustExist ? 0 : O_CREAT));
  }

  replace(path, row) {
    this.used -= fs.lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;
    this.#publish(path, encodeRow(row));
  }

  // Returns whether the store has the content now.
  keep(digest, bytes) {
    if (this.has(digest)) return true;
    try {
      const packed = deflateSync(bytes, { level: 1 });
      if (this.used + packed.length <= this.quota) {
        this.#publish(contentFile(digest), packed);
        return true;
      }
    } catch {
      // A full disk must not cost the note of what changed.
    }
    this.isShort = true;
    return false;
  }

  has(digest) {
    return fs.existsSync(contentFile(digest));
  }

  // Changes whenever anyone erases contents, which tells each workspace to check that its own are still there.
  erasure() {
    // It is missing at first, and after someone has deleted the store by hand.
    if (!readText(erasureMark)) this.#publish(erasureMark, randomUUID());
    const mark = readText(erasureMark);
    if (mark !== this.#erasure) this.#tidiedAt = 0;
    return (this.#erasure = mark);
  }

  tidyIfDue(spared) {
    this.erasure();
    if (Date.now() - this.#tidiedAt > HOUR_MS) this.tidy(spared, Infinity);
  }

  makeRoom(spared) {
    this.tidy(spared, this.quota * SHARE_LEFT);
  }

  // Drops what has expired, then the oldest recordings until the rest fits, and every content that nothing names.
  tidy(spared, mostBytes) {
    const expiry = Date.now() - this.settings.expiryDays * 24 * HOUR_MS;
    const needed = new Set([...spared, ...this.#neededByOpenCalls(expiry)]);
    const holders = [...filesIn("sessions"), ...filesIn("baselines")].sort((a, b) => a.time - b.time);
    const shelves = Array.from({ length: 256 }, (_, shelf) => shelf.toString(16).padStart(2, "0"));
    const contents = new Map(shelves.flatMap((shelf) => filesIn("contents", shelf)).map((file) => [file.name, file]));
    for (const holder of holders) {
      const digests = new Set(readText(holder.path).match(/[0-9a-f]{64}/g));
      holder.contents = [...digests].map((digest) => contents.get(digest)).filter(Boolean);
      for (const content of holder.contents) content.holders = (content.holders ?? 0) + 1;
    }
    this.used = [...holders, ...contents.values()].reduce((sum, { size }) => sum + size, 0);
    const usedBefore = this.used;
    const drop = ({ path, size }) => {
      remove(path);
      this.used -= size;
    };
    for (const file of [...contents.values(), ...filesIn("drafts").map((draft) => ({ ...draft, size: 0 }))]) {
      if (!file.holders && file.time < Date.now() - UNNAMED_FOR_MS) drop(file);
    }
    for (const holder of holders) {
      if (needed.has(holder.path) || (holder.time > expiry && this.used <= mostBytes)) continue;
      drop(holder);
      holder.contents.filter((content) => --content.holders === 0).forEach(drop);
    }
    if (this.used < usedBefore) this.#publish(erasureMark, (this.#erasure = randomUUID()));
    this.#tidiedAt = Date.now();
  }

  *#neededByOpenCalls(expiry) {
    for (const { path, time } of filesIn("open")) {
      const [call] = readRows(path);
      if (time < expiry && !isAlive(call?.pid, time)) remove(path);
      else if (call?.span) yield* [sessionFile(String(call.span.sessionId)), rowsFile("baselines", call.baseline)];
    }
  }

  #publish(path, data) {
    const draft = join(storeFolder, "drafts", randomUUID());
    try {
      this.#write(draft, data, "wx");
      inFolder(path, () => fs.renameSync(draft, path));
    } catch (error) {
      remove(draft);
      throw error;
    }
  }

  #write(path, data, flag) {
    inFolder(path, () => fs.writeFileSync(path, data, { flag, mode: 0o600 }));
    this.used += data.length;
  }
}

function inFolder(path, write) {
  try {
    write();
  } catch (error) {
    if (error.code !== "ENOENT") throw error;
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    write();
  }
}
