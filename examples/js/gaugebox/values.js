// Makes values fit for the host. One of the wrong type would stop the instance.

import { decode, encode } from "./utf8.js";

/** @typedef {Record<string, unknown>} Table */

/** Such as "object", "array", "map" or "null". @param {unknown} value */
export function kindOf(value) {
  return Object.prototype.toString.call(value).slice("[object ".length, -1).toLowerCase();
}

/** @param {unknown} value @returns {string} */
export function text(value) {
  return value instanceof Uint8Array ? decode(value) : String(value ?? "").toWellFormed();
}

/** @param {string} what @param {unknown} value */
export function bytesOf(what, value) {
  if (typeof value === "string") return encode(value);
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  if (!ArrayBuffer.isView(value)) throw new TypeError(`${what} is a string or a Uint8Array`);
  return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
}

/** @param {string} what @param {number} value */
export function u32(what, value) {
  if (typeof value === "number" && value >= 0) return Math.min(Math.ceil(value), 2 ** 31 - 1);
  throw new RangeError(`${what} must be a number, 0 or more, not ${show(value)}`);
}

/** @param {string} what @param {number | bigint} value */
export function u64(what, value) {
  const isWhole = typeof value === "bigint" || Number.isInteger(value);
  if (isWhole && value >= 0 && value < 2 ** 64) return BigInt(value);
  throw new RangeError(`${what} must be a whole number, 0 or more, not ${show(value)}`);
}

/** @param {string} what @param {string[]} paths */
export function pathsOf(what, paths = []) {
  if (Array.isArray(paths)) return Array.from(paths, text);
  throw new TypeError(`${what} must be an array of paths, not ${show(paths)}`);
}

/** @param {Table} table */
export function namesAndValues(table) {
  if (kindOf(table) !== "object") throw new TypeError("labels and headers are plain objects");
  return Object.entries(table).map(([name, value]) => ({ name: text(name), value: text(value) }));
}

/** @template T @param {import("./wit.js").Named<T>[]} list */
export const tableOf = (list) => Object.fromEntries(list.map(({ name, value }) => [name, value]));

/** Describes any value, for a message or the log. @param {unknown} value @returns {string} */
export function show(value) {
  if (value instanceof Error) {
    return "payload" in value ? `HostError: ${show(value.payload)}` : String(value);
  }
  if (typeof value !== "object") return String(value);
  try {
    return JSON.stringify(value, (_, item) => {
      if (item instanceof Map || item instanceof Set) return [...item];
      return typeof item === "bigint" ? String(item) : item;
    });
  } catch {
    return `[${kindOf(value)}]`;
  }
}
