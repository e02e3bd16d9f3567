// A host in memory, for unit tests under Node. Importing this also points `fetch` at it.

import { fetch } from "./fetch.js";
import { attach } from "./host.js";
import { Request, Response } from "./messages.js";
import { Instance } from "./plugin.js";
import { hooks, settleNext } from "./tasks.js";
import { FakeImports } from "./testing/imports.js";
import { decode } from "./utf8.js";
import { bytesOf, namesAndValues, tableOf } from "./values.js";

/** @import { Definition } from "./plugin.js" */
/** @import * as wit from "./wit.js" */
/** @typedef {string | Uint8Array} Content */

Object.assign(globalThis, { fetch, Request, Response });
hooks.afterStart = () => void Promise.resolve().then(settleNext);

/** One is in use at a time, so tests in a file must not run concurrently. */
export class FakeHost {
  #imports = new FakeImports();

  /** Makes a file, or replaces what one holds. @param {string} path @param {Content} content */
  write(path, content) {
    const inode = this.#imports.files.get(path)?.inode ?? ++this.#imports.lastInode;
    this.#imports.files.set(path, { inode, bytes: bytesOf("a file", content) });
  }

  /** @param {string} path @param {Content} content */
  append(path, content) {
    const before = this.#imports.files.get(path)?.bytes ?? [];
    this.write(path, Uint8Array.from([...before, ...bytesOf("a file", content)]));
  }

  /** @param {string} from @param {string} to */
  rename(from, to) {
    const file = this.#imports.files.get(from);
    if (!file) throw new Error(`there is no ${from} to rename`);
    this.remove(from);
    this.#imports.files.set(to, file);
  }

  /** @param {string} path */
  remove(path) {
    this.#imports.files.delete(path);
    this.#imports.links.delete(path);
  }

  /** @param {string} path @param {string} target */
  link(path, target) {
    this.#imports.links.set(path, target);
  }

  /**
   * Has the next `watchDirectories` give it.
   * @param {string} path @param {Record<string, Content>} contents By file, with any `{}`.
   * @param {{ inode?: bigint, appearedAt?: number | null, removedAt?: number }} options
   */
  addRemovedDirectory(path, contents, { inode = 1n, appearedAt = null, removedAt = 0 } = {}) {
    const readings = Object.entries(contents).map(([file, content]) => {
      return { file, bytes: bytesOf("a reading", content), readAt: removedAt };
    });
    this.#imports.removedDirectories.push({ path, inode, appearedAt, removedAt, readings });
  }

  /**
   * Answers each request for this URL. Any other is unreachable.
   * @param {string} url @param {Content} body
   * @param {{ status?: number, headers?: Record<string, string> }} options
   */
  reply(url, body, { status = 200, headers = {} } = {}) {
    const reply = { status, headers: namesAndValues(headers), body: bytesOf("a body", body) };
    this.#imports.replies.set(url, reply);
  }

  /** The HTTP requests so far. */
  get requests() {
    return this.#imports.requests.map(({ method, url, headers, body }) => {
      return { method, url, headers: tableOf(headers), body: decode(body) };
    });
  }

  /**
   * Takes one more connection to this address. Its reads give the chunks, and then it is closed.
   * @param {string} address @param {Content[]} chunks
   */
  accept(address, chunks) {
    const unread = chunks.map((chunk) => bytesOf("a chunk", chunk));
    const stream = { address, unread, written: "", isOpen: false, isTaken: false };
    this.#imports.streams.push(stream);
    return /** @type {{ readonly written: string, readonly isOpen: boolean }} */ (stream);
  }

  /** @param {string} address @param {wit.Peer} peer */
  setPeer(address, peer) {
    this.#imports.peers.set(address, peer);
  }

  /** @param {wit.ClockStatus} status */
  setClockStatus(status) {
    this.#imports.clockStatus = status;
  }

  /** @param {string} mountPoint @param {wit.DiskUsage} usage */
  setDiskUsage(mountPoint, usage) {
    this.#imports.disks.set(mountPoint, usage);
  }

  /**
   * Fails all that is asked of a path, a URL or an address, until `mend`.
   * @param {string} subject @param {wit.IoError["tag"]} kind
   */
  fail(subject, kind, why = "") {
    this.#imports.faults.set(subject, /** @type {wit.IoError} */ ({ tag: kind, val: why }));
  }

  /** @param {string} subject */
  mend(subject) {
    this.#imports.faults.delete(subject);
  }

  /** Whether the last collection called `keepNextTick`. */
  get keptNextTick() {
    return this.#imports.keptNextTick;
  }

  /** What the last report saved, and what the next `start` loads. */
  get savedState() {
    return this.#imports.state && JSON.parse(decode(this.#imports.state));
  }

  set savedState(state) {
    this.#imports.state = bytesOf("the state", JSON.stringify(state));
  }

  /**
   * Starts an instance. Variables of the plugin's module keep their values, as Node loads it once.
   * @template Config @param {Definition<Config, any>} source @param {Partial<Config>} config
   */
  async start(source, config = {}) {
    const instance = new Instance(source);
    const imports = this.#imports;
    imports.listings = undefined;
    const attached = () => {
      attach(imports);
      return instance;
    };
    await attached().init(JSON.stringify(config));
    return {
      /** @param {Partial<wit.Call>} call */
      async collect(call = {}) {
        imports.keptNextTick = false;
        const usual = { source: source.name, scheduled: true, timeoutMs: 10_000 };
        return new Collected(await attached().getMetrics({ ...usual, ...call }));
      },

      /**
       * Posts one batch.
       * @param {{ kind: string, labels?: Record<string, string>,
       *   fields?: Record<string, number> }[]} batch
       */
      async post(batch) {
        if (!source.onEvent) throw new Error("the plugin has no `onEvent`");
        const events = batch.map(({ kind, labels = {}, fields = {} }) => ({
          kind,
          labels: namesAndValues(labels),
          fields: Object.entries(fields).map(([name, value]) => ({ name, value })),
        }));
        await attached().onEvents(events);
      },
    };
  }
}

/** A report, for a test to look into. */
class Collected {
  /** @param {{ records: wit.MetricRecord[], warnings: string[] }} report */
  constructor({ records, warnings }) {
    this.warnings = warnings;
    this.series = records.flatMap(({ labels, metrics, finished }) =>
      metrics.map(({ name, value }) => {
        return { name, labels: tableOf(labels), type: value.tag, value: value.val, finished };
      }),
    );
  }

  /**
   * The value of the series that has at least these labels, or undefined if none has.
   * @param {string} name @param {Record<string, string>} labels
   */
  value(name, labels = {}) {
    const wanted = Object.entries(labels);
    const found = this.series.filter(
      (series) =>
        series.name === name && wanted.every(([key, text]) => series.labels[key] === text),
    );
    if (found.length > 1) throw new Error(`${found.length} series of ${name} have these labels`);
    return found[0]?.value;
  }
}
