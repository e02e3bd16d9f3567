// TCP, TLS and Unix sockets. Each call waits for its result, so none needs an await.

import { HostError, ask, host, withoutSecrets } from "./host.js";
import { decode } from "./utf8.js";
import { bytesOf, text, u32 } from "./values.js";

/** @typedef {{ timeoutMs?: number }} Options The default is a part of what is left of the call. */

const CHUNK_BYTES = 65536;
const LINE_FEED = 0x0a;

/**
 * Opens `HOST:PORT`, `tls://HOST:PORT` or `/PATH`. The timeout is for each later step too.
 * @param {string} address @param {Options} options
 */
export function connect(address, { timeoutMs = 0 } = {}) {
  const name = withoutSecrets(text(address));
  const timeout = u32("timeoutMs", timeoutMs);
  const id = ask(name, () => host.connect(text(address), timeout));
  return new Stream(id, name, timeout);
}

/**
 * The certificates of `HOST:PORT`, trusted or not.
 * @param {string} address @param {Options} options
 */
export function getPeer(address, { timeoutMs = 0 } = {}) {
  const name = withoutSecrets(text(address));
  return ask(name, () => host.getPeer(text(address), u32("timeoutMs", timeoutMs)));
}

/** It stays open from call to call, in a variable of the module: the state cannot hold it. */
export class Stream {
  #id;
  #name;
  #timeoutMs;
  /** What has come, and has not been given out. @type {Uint8Array} */
  #buffer = new Uint8Array();

  /** Use `connect`. @param {number} id @param {string} name @param {number} timeoutMs */
  constructor(id, name, timeoutMs) {
    this.#id = id;
    this.#name = name;
    this.#timeoutMs = timeoutMs;
  }

  /** Waits for at least one byte, and gives none once the other side has closed. */
  read(mostBytes = CHUNK_BYTES) {
    const most = u32("mostBytes", mostBytes);
    if (this.#buffer.length === 0) this.#buffer = this.#receive();
    return this.#take(most);
  }

  /** Waits for just so many bytes. @param {number} count */
  readExactly(count) {
    const wanted = u32("count", count);
    while (this.#buffer.length < wanted) this.#receiveMore();
    return this.#take(wanted);
  }

  /** Waits for a whole line, and gives it without its `\n` or `\r\n`. */
  readLine() {
    let end;
    while ((end = this.#buffer.indexOf(LINE_FEED)) < 0) this.#receiveMore();
    return decode(this.#take(end + 1)).replace(/\r?\n$/, "");
  }

  /** Sends all of it. After an error, close the stream. @param {string | Uint8Array} data */
  write(data) {
    ask(this.#name, () => host.write(this.#id, bytesOf("what is written", data), this.#timeoutMs));
  }

  /** Tells the other side that nothing more will be written. The stream can still be read. */
  finishWriting() {
    host.finishWriting(this.#id);
  }

  close() {
    host.close(this.#id);
  }

  [Symbol.dispose]() {
    this.close();
  }

  #receive() {
    return ask(this.#name, () => host.read(this.#id, CHUNK_BYTES, this.#timeoutMs));
  }

  #receiveMore() {
    const more = this.#receive();
    if (more.length === 0) {
      throw new HostError(this.#name, { tag: "unreachable", val: "closed by the other side" });
    }
    const joined = new Uint8Array(this.#buffer.length + more.length);
    joined.set(this.#buffer);
    joined.set(more, this.#buffer.length);
    this.#buffer = joined;
  }

  /** @param {number} count */
  #take(count) {
    const taken = this.#buffer.slice(0, count);
    this.#buffer = this.#buffer.subarray(count);
    return taken;
  }
}
