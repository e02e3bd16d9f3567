// The WIT's imports, answered from what a test has put into a FakeHost.

import { pathIn } from "../files.js";
import { decode } from "../utf8.js";
import { show } from "../values.js";

/** @import * as wit from "../wit.js" */
/**
 * @typedef {object} ScriptedStream
 * @property {string} address
 * @property {Uint8Array[]} unread
 * @property {string} written
 * @property {boolean} isOpen
 * @property {boolean} isTaken
 */

const LINE_FEED = 0x0a;
/** @type {wit.IoError} */
const NOT_FOUND = { tag: "not-found" };
/** @type {wit.IoError} */
const REFUSED = { tag: "unreachable", val: "connection refused" };

/** @implements {wit.Imports} */
export class FakeImports {
  /** @type {Map<string, { inode: bigint, bytes: Uint8Array }>} */
  files = new Map();
  lastInode = 0n;
  /** @type {Map<string, string>} */
  links = new Map();
  /** @type {wit.RemovedDirectory[]} */
  removedDirectories = [];
  /** @type {Map<string, wit.DiskUsage>} */
  disks = new Map();
  /** @type {Map<string, wit.HttpResponse>} */
  replies = new Map();
  /** @type {wit.HttpRequest[]} */
  requests = [];
  /** A stream's id is its index. @type {ScriptedStream[]} */
  streams = [];
  /** @type {Map<string, wit.Peer>} */
  peers = new Map();
  /** @type {wit.ClockStatus | undefined} */
  clockStatus;
  /** @type {Map<string, wit.IoError>} */
  faults = new Map();
  /** @type {Uint8Array | null} */
  state = null;
  keptNextTick = false;
  /** What `directoriesChanged` last saw. @type {string | undefined} */
  listings;
  /** A task's id is its index, until it is waited for. @type {(wit.FinishedTask | null)[]} */
  #tasks = [];

  /** @param {string[]} paths */
  readFiles = (paths) => eachResult(paths, (path) => this.#file(path).bytes.slice());

  /** @param {string[]} paths */
  readLinks = (paths) => eachResult(paths, (path) => this.#found(path, this.links.get(path)));

  /** @param {string[]} paths */
  statFiles = (paths) =>
    eachResult(paths, (path) => {
      const isDir = this.#below(path).length > 0;
      const sizeBytes = isDir ? this.#found(path, 0) : this.#file(path).bytes.length;
      return { isDir, sizeBytes, modified: 0, links: 1 };
    });

  /** @param {string} path */
  listDir(path) {
    const below = this.#below(path);
    const names = [...new Set(below.map((rest) => rest.split("/")[0]))].sort();
    return this.#found(path, names.length > 0 ? names : undefined).map((name) => ({
      name,
      isDir: !below.includes(name),
      inode: this.files.get(asFolder(path) + name)?.inode ?? 0n,
    }));
  }

  /** @param {string} path @param {bigint} offset @param {number} mostBytes */
  readPart(path, offset, mostBytes) {
    const { bytes, inode } = this.#file(path);
    const part = bytes.slice(Number(offset), Number(offset) + mostBytes);
    return { bytes: part, sizeBytes: bytes.length, device: 0n, inode };
  }

  /** @param {string} path @param {wit.Position} start */
  readLines(path, start) {
    const { bytes, inode } = this.#file(path);
    const mark = String(inode);
    const isSameFile = ["", mark].includes(start.mark) && start.offset <= bytes.length;
    const from = isSameFile ? Number(start.offset) : 0;
    const end = Math.max(from, bytes.lastIndexOf(LINE_FEED) + 1);
    return {
      bytes: bytes.slice(from, end),
      next: { offset: BigInt(end), mark },
      hasMore: false,
      sizeBytes: bytes.length,
      unreadBytes: 0,
    };
  }

  /** @param {string[]} directories @param {string[]} files */
  readInDirectories(directories, files) {
    const paths = directories.flatMap((directory) => files.map((file) => pathIn(directory, file)));
    const contents = this.readFiles(paths);
    return {
      bytes: Uint8Array.from(contents.flatMap((each) => (each.tag === "ok" ? [...each.val] : []))),
      lengths: contents.map((each) =>
        each.tag === "ok" ? { ...each, val: each.val.length } : each,
      ),
    };
  }

  /** @param {string[]} paths */
  directoriesChanged(paths) {
    const before = this.listings;
    const now = attempt(() => paths.map((path) => [path, this.listDir(path)]));
    this.listings = show(now);
    return now.tag === "err" || this.listings !== before;
  }

  /** @param {wit.Watch} watch */
  watchDirectories = (watch) => this.#found(watch.root, this.removedDirectories).splice(0);

  /** @param {string} mountPoint */
  getDiskUsage = (mountPoint) => this.#found(mountPoint, this.disks.get(mountPoint));

  /** @param {string[]} mountPoints */
  getDiskUsages = (mountPoints) => eachResult(mountPoints, this.getDiskUsage);

  keepNextTick() {
    this.keptNextTick = true;
  }

  pageSize = () => 4096;

  /** @param {wit.HttpRequest} request */
  sendRequest(request) {
    this.requests.push(request);
    return this.#found(request.url, this.replies.get(request.url), REFUSED);
  }

  loadState = () => this.state;

  /** @param {Uint8Array} state */
  saveState(state) {
    this.state = state;
  }

  /** @param {string} address */
  connect(address) {
    const waiting = this.streams.find((stream) => stream.address === address && !stream.isTaken);
    const stream = this.#found(address, waiting, REFUSED);
    stream.isTaken = stream.isOpen = true;
    return this.streams.indexOf(stream);
  }

  /** @param {number} id @param {number} mostBytes */
  read(id, mostBytes) {
    const { unread } = this.#openStream(id);
    const chunk = unread.shift() ?? new Uint8Array();
    if (chunk.length > mostBytes) unread.unshift(chunk.subarray(mostBytes));
    return chunk.slice(0, mostBytes);
  }

  /** @param {number} id @param {Uint8Array} bytes */
  write(id, bytes) {
    this.#openStream(id).written += decode(bytes);
  }

  /** The fake servers send what they have unasked, so none waits for this. */
  finishWriting() {}

  /** @param {number} id */
  close(id) {
    this.streams[id].isOpen = false;
  }

  /** @param {string} address */
  getPeer = (address) => this.#found(address, this.peers.get(address), REFUSED);

  getClockStatus = () => this.#found("clock", this.clockStatus);

  /** @param {wit.HttpRequest} request */
  startRequest = (request) =>
    this.#start(() => ({ tag: "response", val: this.sendRequest(request) }));

  /** @param {string} address */
  startConnect = (address) =>
    this.#start(() => {
      this.close(this.connect(address));
      return { tag: "connected" };
    });

  /** @param {string} address */
  startGetPeer = (address) => this.#start(() => ({ tag: "peer", val: this.getPeer(address) }));

  /** @param {number[]} ids */
  waitForTask(ids) {
    const task = ids.map((id) => this.#tasks[id]).find(Boolean) ?? null;
    if (task) this.#tasks[task.id] = null;
    return task;
  }

  /** A fake task is finished as soon as it starts. @param {() => wit.Answer} work */
  #start(work) {
    const id = this.#tasks.length;
    this.#tasks.push({ id, seconds: 0, outcome: attempt(work) });
    return id;
  }

  /** @param {string} path */
  #file(path) {
    return this.#found(path, this.files.get(path));
  }

  /** The rest of each path that is in this folder. @param {string} path */
  #below(path) {
    const folder = asFolder(path);
    const all = [...this.files.keys(), ...this.links.keys()];
    return all.filter((file) => file.startsWith(folder)).map((file) => file.slice(folder.length));
  }

  /** @param {number} id */
  #openStream(id) {
    const stream = this.streams[id];
    const closed = /** @type {const} */ ({ tag: "other", val: "the stream is closed" });
    return this.#found(stream.address, stream.isOpen ? stream : undefined, closed);
  }

  /**
   * Gives the value, or throws as the real bindings do.
   * @template T @param {string} subject @param {T | undefined} value @param {wit.IoError} ifMissing
   */
  #found(subject, value, ifMissing = NOT_FOUND) {
    const fault = this.faults.get(subject);
    if (!fault && value !== undefined) return value;
    const payload = fault ?? ifMissing;
    throw Object.assign(new Error(payload.tag), { payload });
  }
}

/** @param {string} path */
const asFolder = (path) => path.replace(/\/?$/, "/");

/** @template T @param {string[]} paths @param {(path: string) => T} read */
const eachResult = (paths, read) => paths.map((path) => attempt(() => read(path)));

/** @template T @param {() => T} work @returns {wit.Result<T>} */
function attempt(work) {
  try {
    return { tag: "ok", val: work() };
  } catch (/** @type {any} */ error) {
    return { tag: "err", val: error.payload };
  }
}
