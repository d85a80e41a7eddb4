// A workspace as it was last seen, and the scan that brings it up to date. It only reads the workspace.
import { isUtf8 } from "node:buffer";
import fs from "node:fs";
import { sep } from "node:path";

import { MEGABYTE, digestOf } from "./store.mjs";

const SKIPPED = new Set([".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__"]);
// Python's environments, and caches that say what they are, such as Cargo's target folder.
const CACHE_MARKS = ["pyvenv.cfg", "CACHEDIR.TAG"];
const LARGEST_FILE = 16 * MEGABYTE;
const LARGEST_WORKSPACE = 512 * MEGABYTE;
const STRAY_BYTE = /\p{Surrogate}/u;
const MAY_BE_ABSENT = { bigint: false, throwIfNoEntry: false };
// On Windows, a folder's times do not prove that its names are the same.
const FOLDER_TIMES_TELL = process.platform !== "win32";

export class TooLarge extends Error {}

const unkept = (why, size) => ({ kind: "unkept", why, size });
const modeOf = (status) => status.mode & 0o7777;

class Node {
  entry = undefined;
  children = undefined;
  // The inode, size and two times. While `isSettled`, the same stamp means the same entry.
  stamp = undefined;
  isSettled = false;
  // How many of a folder's names there was no room for.
  unlisted = 0;

  constructor(root, path) {
    this.path = path;
    this.location = onDisk(path ? root + sep + path : root);
  }

  hasStamp({ ino, size, mtimeMs, ctimeMs }) {
    const { stamp } = this;
    return stamp !== undefined && stamp[3] === ctimeMs && stamp[2] === mtimeMs && stamp[1] === size && stamp[0] === ino;
  }

  // A file written just now could be written again within one tick of the clock, which on some disks is two seconds.
  setStamp({ ino, size, mtimeMs, ctimeMs }) {
    this.stamp = [ino, size, mtimeMs, ctimeMs];
    this.isSettled = Date.now() - ctimeMs > (ctimeMs % 10 ? 50 : 2500);
  }

  *descendants() {
    for (const child of this.children?.values() ?? []) yield* [child, ...child.descendants()];
  }

  stored() {
    return { ...this.entry, stamp: this.stamp, isSettled: this.isSettled, unlisted: this.unlisted || undefined };
  }
}

export class Tree {
  count = 0;
  bytes = 0;

  constructor(root) {
    this.root = root;
    this.top = new Node(root, "");
  }

  static fromStored(root, stored) {
    const tree = new Tree(root);
    const nodes = new Map([["", tree.top]]);
    // A folder sorts before what it holds.
    for (const path of [...stored.keys()].sort()) {
      const steps = path.split("/");
      const name = steps.pop();
      const siblings = nodes.get(steps.join("/"))?.children;
      if (!stored.get(path) || (path && (!siblings || ["", ".", ".."].includes(name)))) continue;
      const { stamp, isSettled, unlisted = 0, ...entry } = stored.get(path);
      const node = Object.assign(path ? new Node(root, path) : tree.top, { stamp, isSettled, unlisted });
      if (entry.kind === "folder") node.children = new Map();
      tree.setEntry(node, entry);
      nodes.set(path, node);
      if (path) siblings.set(name, node);
    }
    tree.count = nodes.size - 1;
    return tree;
  }

  stored() {
    return new Map([this.top, ...this.top.descendants()].map((node) => [node.path, node.stored()]));
  }

  setEntry(node, entry) {
    const keptBytes = (known) => (known?.kind === "file" ? known.size : 0);
    this.bytes += keptBytes(entry) - keptBytes(node.entry);
    node.entry = entry;
  }

  // Has the next scan read again each file whose content is no longer in the store.
  doubt(store) {
    for (const node of this.top.descendants()) if (node.entry.digest && !store.has(node.entry.digest)) node.isSettled = false;
  }

  // Whether changes at this path would be seen.
  covers(path) {
    let node = this.top;
    for (const name of path.split("/").filter(Boolean)) {
      node = node.children?.get(name);
      if (!node) return true;
      if (node.entry.why === "skipped") return false;
    }
    return true;
  }
}

// What is known is looked at first, so a flood of new files can use up the limits without hiding a loss.
// All sizes are known before any file is read, so a workspace that is too large is refused with nothing copied.
export class Scan {
  changes = [];
  // What the stored baseline must be told, by path.
  updates = new Map();
  isFlooded = false;
  #toList = [];
  #toRead = [];

  constructor(tree, store, deadline) {
    Object.assign(this, { tree, store, deadline });
    const isFirst = !tree.top.entry;
    const mostBytes = Math.min(LARGEST_WORKSPACE, store.quota / 2);
    this.#visit(tree.top, isFirst);
    // The list grows meanwhile.
    for (const folder of this.#toList) {
      this.#admit(folder);
      if (isFirst && this.isFlooded) throw new TooLarge();
    }
    this.isLate = Date.now() >= deadline;
    if (isFirst && this.#toRead.reduce((sum, { status }) => sum + status.size, 0) > mostBytes) throw new TooLarge();
    for (const file of this.#toRead) this.#read(file, mostBytes);
  }

  // `isUnseen` is for what was not looked at before: it may be old, so finding it is no change.
  // Returns whether anything is there.
  #visit(node, isUnseen) {
    let status;
    try {
      status = fs.lstatSync(node.location, MAY_BE_ABSENT);
    } catch (error) {
      if (error.code !== "ENOTDIR") return this.#setUnreadable(node, isUnseen);
    }
    if (!status) return this.#set(node, undefined, isUnseen);
    const hasStamp = node.hasStamp(status);
    if (hasStamp && node.isSettled && !node.children) return true;
    if (hasStamp && node.isSettled && FOLDER_TIMES_TELL && !this.#hasRoomNow(node)) {
      this.isFlooded ||= node.unlisted > 0;
      return this.#visitChildren(node);
    }
    const [, size, writtenAt] = node.stamp ?? [];
    const wasWritten = size !== status.size || writtenAt !== status.mtimeMs;
    node.setStamp(status);
    const name = node.path.slice(node.path.lastIndexOf("/") + 1);
    if (name === ".git" || (status.isDirectory() && SKIPPED.has(name))) return this.#set(node, unkept("skipped"), isUnseen);
    try {
      if (status.isDirectory()) return this.#visitFolder(node, status, isUnseen);
      if (status.isSymbolicLink()) {
        return this.#set(node, { kind: "link", target: spell(fs.readlinkSync(node.location, "buffer")) }, isUnseen);
      }
    } catch (error) {
      return error.code === "ENOENT" ? this.#set(node, undefined, isUnseen) : this.#setUnreadable(node, isUnseen);
    }
    if (!status.isFile()) return this.#set(node, unkept("special"), isUnseen);
    if (status.size > LARGEST_FILE) return this.#set(node, unkept("large", status.size), isUnseen, wasWritten);
    this.#toRead.push({ node, status, isUnseen, wasWritten });
    return true;
  }

  #hasRoomNow(folder) {
    return folder.unlisted > 0 && this.tree.count + folder.unlisted <= this.store.settings.mostEntries;
  }

  #visitChildren(folder) {
    for (const [name, child] of folder.children) {
      if (this.#visit(child, false)) continue;
      folder.children.delete(name);
      this.tree.count -= 1;
    }
    return true;
  }

  #visitFolder(node, status, isUnseen) {
    const names = listNames(node.location);
    // A mark that appears in a folder of recorded files must not hide what becomes of them.
    if (node.path && !node.children?.size && CACHE_MARKS.some((mark) => names.includes(mark))) {
      return this.#set(node, unkept("skipped"), isUnseen);
    }
    const wasUnlisted = node.unlisted > 0 || ["skipped", "unreadable"].includes(node.entry?.why);
    this.#set(node, { kind: "folder", mode: modeOf(status) }, isUnseen);
    node.children ??= new Map();
    // Where case is ignored, a file is still found under the name that it was renamed from.
    const listed = new Set(names);
    for (const [name, child] of node.children) {
      if (listed.has(name)) continue;
      this.#set(child, undefined, false);
      node.children.delete(name);
      this.tree.count -= 1;
    }
    const fresh = names.filter((name) => !node.children.has(name));
    this.#toList.push({ node, fresh, isUnseen: isUnseen || wasUnlisted });
    return this.#visitChildren(node);
  }

  #admit({ node, fresh, isUnseen }) {
    const isTooMany = this.tree.count + fresh.length > this.store.settings.mostEntries;
    // Which of the names came just now is not known, if some were left out before.
    this.isFlooded ||= node.unlisted > 0 || (isTooMany && fresh.length > 0);
    node.unlisted = isTooMany ? fresh.length : 0;
    for (const name of isTooMany ? [] : fresh) {
      const child = new Node(this.tree.root, node.path ? `${node.path}/${name}` : name);
      if (!this.#visit(child, isUnseen)) continue;
      node.children.set(name, child);
      this.tree.count += 1;
    }
  }

  #read({ node, status, isUnseen, wasWritten }, mostBytes) {
    const isOnlyRead = node.entry?.why === "over-limit" && !wasWritten;
    let bytes;
    try {
      const growth = status.size - (node.entry?.kind === "file" ? node.entry.size : 0);
      if (growth <= 0 || this.tree.bytes + growth <= mostBytes) bytes = this.#bytesOf(node);
    } catch {
      return this.#setUnreadable(node, isUnseen, wasWritten);
    }
    if (!bytes) {
      this.isFlooded = true;
      node.isSettled = false;
      return this.#set(node, unkept("over-limit", status.size), isUnseen, wasWritten);
    }
    const digest = digestOf(bytes);
    if (!this.store.keep(digest, bytes)) node.isSettled = false;
    return this.#set(node, { kind: "file", mode: modeOf(status), size: bytes.length, digest }, isUnseen || isOnlyRead);
  }

  #bytesOf(node) {
    const { O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = fs.constants;
    const descriptor = fs.openSync(node.location, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    try {
      const status = fs.fstatSync(descriptor);
      // Past the deadline DSH has gone on, and only a file that is still as it was seen belongs to this scan.
      const isOvertaken = Date.now() >= this.deadline && !node.hasStamp(status);
      return status.isFile() && status.size <= LARGEST_FILE && !isOvertaken ? fs.readFileSync(descriptor) : undefined;
    } finally {
      fs.closeSync(descriptor);
    }
  }

  #setUnreadable(node, isUnseen, wasWritten) {
    node.isSettled = false;
    return this.#set(node, unkept("unreadable"), isUnseen, wasWritten);
  }

  // `wasWritten` tells of a change to a file whose content is not kept, which its entry cannot.
  #set(node, after, isUnseen, wasWritten = false) {
    if (after?.kind !== "folder" && node.children) {
      const fate = after?.why === "unreadable" ? after : undefined;
      this.isFlooded ||= node.unlisted > 0;
      for (const inner of node.descendants()) {
        this.isFlooded ||= inner.unlisted > 0;
        this.changes.push({ path: inner.path, before: inner.entry, after: fate });
        this.updates.set(inner.path, undefined);
        this.tree.setEntry(inner, undefined);
        this.tree.count -= 1;
      }
      Object.assign(node, { children: undefined, unlisted: 0 });
    }
    const before = node.entry;
    const hasChanged = wasWritten || JSON.stringify(before) !== JSON.stringify(after);
    if (hasChanged && !isUnseen && node.path) this.changes.push({ path: node.path, before, after });
    // The workspace itself may be removed and made again, and what then appears in it is new.
    this.tree.setEntry(node, after ?? (node.path ? undefined : unkept("special")));
    if (!after) node.stamp = undefined;
    this.updates.set(node.path, node.entry && node);
    return after !== undefined;
  }
}

// A name that is not UTF-8 is spelled with a lone surrogate for each high byte.
function spell(bytes) {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : 0xdc00 + byte)));
}

function onDisk(path) {
  if (!STRAY_BYTE.test(path)) return path;
  const bytesOf = (sign) => (STRAY_BYTE.test(sign) ? Buffer.of(sign.charCodeAt(0) - 0xdc00) : Buffer.from(sign));
  return Buffer.concat(Array.from(path, bytesOf));
}

function listNames(location) {
  const names = fs.readdirSync(location);
  return names.some((name) => name.includes("\ufffd")) ? fs.readdirSync(location, "buffer").map(spell) : names;
}
