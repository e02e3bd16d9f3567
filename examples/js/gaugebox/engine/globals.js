// Gives QuickJS the globals that are the helper's own work.

import { fetch } from "../fetch.js";
import { Request, Response } from "../messages.js";
import { decode, encode } from "../utf8.js";
import { bytesOf } from "../values.js";
import { AbortController, AbortSignal } from "./abort.js";
import { console } from "./console.js";
import { clearTimeout, queueMicrotask, setInterval, setTimeout } from "./event-loop.js";

class TextEncoder {
  encode = encode;
}

class TextDecoder {
  constructor(label = "utf-8") {
    if (!/^utf-?8$/i.test(label)) throw new RangeError(`only UTF-8 can be decoded, not ${label}`);
  }

  /** @param {unknown} input */
  decode(input = new Uint8Array()) {
    return decode(bytesOf("what is decoded", input)).replace(/^\ufeff/, "");
  }
}

Object.assign(globalThis, {
  AbortController,
  AbortSignal,
  Request,
  Response,
  TextDecoder,
  TextEncoder,
  clearInterval: clearTimeout,
  clearTimeout,
  console,
  fetch,
  queueMicrotask,
  self: globalThis,
  setInterval,
  setTimeout,
});

// These use the engine's job queue. core-js fills their places.
Reflect.deleteProperty(globalThis, "Promise");
Reflect.deleteProperty(globalThis, "AsyncDisposableStack");
Reflect.deleteProperty(Array, "fromAsync");

// The default of 10 can end before the author's line.
Object.assign(Error, { stackTraceLimit: 50 });
