// The way to the host, be it the real one or a test's, and its errors.

/** @import { Imports, IoError, Result } from "./wit.js" */

/** @type {Imports | undefined} */
let attached;

/** @param {Imports} imports */
export function attach(imports) {
  attached = imports;
}

/** False in the build, where top-level code runs. */
export const hasHost = () => attached !== undefined;

/**
 * The raw bindings, for the rest of the WIT: `host.getDiskUsage("/")`. They throw an Error with a
 * `payload`, and stop the instance if an argument has the wrong type.
 */
export const host = new Proxy(/** @type {Imports} */ ({}), {
  get:
    (_, /** @type {keyof Imports} */ name) =>
    (/** @type {unknown[]} */ ...values) => {
      if (!attached) throw new Error("top-level code runs with no host: move this into `start`");
      return Reflect.apply(attached[name], attached, values);
    },
});

/** What the helper's functions throw. Its message names the path or address, and the cause. */
export class HostError extends Error {
  /** @param {string} subject @param {IoError} cause */
  constructor(subject, cause) {
    super(`${subject}: ${("val" in cause && cause.val) || CAUSES[cause.tag] || cause.tag}`);
    this.name = "HostError";
    this.kind = cause.tag;
  }
}

/** @type {Record<string, string>} */
const CAUSES = {
  "not-found": "not found",
  "too-large": "over a size limit, which `gaugebox status` names",
  "timed-out": "no answer in time",
};

/** @template T @param {string} subject @param {Result<T>} result */
export function unwrap(subject, result) {
  if (result.tag === "err") throw new HostError(subject, result.val);
  return result.val;
}

/**
 * Calls the host, and makes a HostError of its failure.
 * @template T @param {string} subject @param {() => T} hostCall
 */
export function ask(subject, hostCall) {
  try {
    return hostCall();
  } catch (/** @type {any} */ error) {
    throw error.payload ? new HostError(subject, error.payload) : error;
  }
}

/** Cuts a URL's user, password, query and fragment, for an error. @param {string} url */
export function withoutSecrets(url) {
  // An unescaped password may hold a slash, so only a socket's path keeps what is before an `@`.
  const [beforeQuery] = url.split(/[?#]/);
  if (/^(unix:)?\//.test(url)) return beforeQuery;
  // Here the `?` or `#` may be inside a password.
  const mayBeCut = url.includes("@", beforeQuery.length) && /:(?!\/\/|\d+\/)/.test(beforeQuery);
  return mayBeCut ? "the URL" : beforeQuery.replace(/^(\w+:\/\/)?.*@/s, "$1");
}

/** What adjtimex(2) tells. Needs `allow.kernel = ["clock"]`. */
export const getClockStatus = () => ask("the clock", () => host.getClockStatus());

/**
 * Has the next scheduled call made on time, where that of a `refresh` source may wait for a reader.
 * Call it in each `collect` while you follow things that can end unseen between two calls.
 */
export const keepNextTick = () => host.keepNextTick();
