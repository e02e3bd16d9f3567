// The web's Request and Response, with bodies that are held whole.

import { decode } from "./utf8.js";
import { bytesOf, text } from "./values.js";

class Message {
  #content;
  bodyUsed = false;

  /** @param {unknown} body @param {HeadersInit | undefined} headers */
  constructor(body, headers) {
    this.headers = new Headers(headers);
    const isForm = body instanceof URLSearchParams;
    if ((isForm || typeof body === "string") && !this.headers.has("content-type")) {
      const type = isForm ? "application/x-www-form-urlencoded" : "text/plain";
      this.headers.set("content-type", `${type};charset=UTF-8`);
    }
    this.#content = body == null ? null : bytesOf("a body", isForm ? String(body) : body);
  }

  /** @param {Message} message */
  static contentOf(message) {
    return message.#content;
  }

  #take() {
    if (this.bodyUsed) throw new TypeError("the body has been read already");
    this.bodyUsed = true;
    return this.#content ?? new Uint8Array();
  }

  #takeText() {
    return decode(this.#take()).replace(/^\ufeff/, "");
  }

  async bytes() {
    return this.#take().slice();
  }

  async arrayBuffer() {
    return this.#take().slice().buffer;
  }

  async text() {
    return this.#takeText();
  }

  async json() {
    // With no await before it, a syntax error's stack still holds the caller's line.
    return JSON.parse(this.#takeText());
  }
}

export class Request extends Message {
  /** @param {string | URL | Request} input @param {RequestInit} init */
  constructor(input, init = {}) {
    const base = input instanceof Request ? input : undefined;
    super(init.body ?? (base && Message.contentOf(base)), init.headers ?? base?.headers);
    /** @type {string} */
    this.url = base?.url ?? text(input);
    /** @type {string} */
    this.method = text(init.method ?? base?.method ?? "GET").toUpperCase();
    /** @type {RequestRedirect} */
    this.redirect = init.redirect ?? base?.redirect ?? "follow";
    /** @type {AbortSignal} */
    this.signal = init.signal ?? base?.signal ?? new AbortController().signal;
    if (Message.contentOf(this) && ["GET", "HEAD"].includes(this.method)) {
      throw new TypeError(`a ${this.method} request cannot have a body`);
    }
  }

  clone() {
    return new Request(this);
  }
}

export class Response extends Message {
  url = "";
  redirected = false;

  /** @param {unknown} [body] @param {ResponseInit} init */
  constructor(body, { status = 200, statusText = "", headers } = {}) {
    super(body, headers);
    this.status = status;
    this.statusText = statusText;
    this.ok = status >= 200 && status < 300;
  }

  clone() {
    const { url, redirected } = this;
    return Object.assign(new Response(Message.contentOf(this), this), { url, redirected });
  }
}
