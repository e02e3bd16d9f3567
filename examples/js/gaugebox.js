// Turns a `collect` function into a gaugebox plugin. The engine is QuickJS: it has the language,
// but no Node or browser API and no event loop, and Math.random is seeded in the build. This file
// adds console, TextEncoder and TextDecoder.

import * as raw from "gaugebox:metrics/host@1.0.0";
import { getStderr } from "wasi:cli/stderr@0.2.12";

// The raw bindings, for the rest of wit/metrics.wit: `host.getDiskUsage("/")`. They throw an Error
// with a `payload`, and stop the instance if an argument has the wrong type.
export const host = { ...raw };
for (const [name, call] of /** @type {[string, Function][]} */ (Object.entries(raw))) {
  /** @type {Table} */ (host)[name] = (/** @type {unknown[]} */ ...values) => {
    if (!stderr) throw new Error("top-level code runs with no host: move this into `start`");
    return call(...values);
  };
}

/** @typedef {number | bigint | boolean} Numeric */
/** @typedef {Iterable<readonly [Numeric, Numeric]>} Pairs An array of pairs, or a Map. */
/** @typedef {Record<string, unknown>} Table */
/**
 * @typedef {object} Call
 * @property {string} source
 * @property {boolean} scheduled False for an extra call, made for a reader or before a stop.
 * @property {number} timeoutMs
 */

/** The metrics of one thing. A counter or gauge of null or undefined is left out. */
class MetricRecord {
  #metrics;
  #help;

  /** @param {object[]} metrics @param {Map<string, string>} help */
  constructor(metrics, help) {
    this.#metrics = metrics;
    this.#help = help;
  }

  /** @param {string} name @param {string} help @param {Numeric | null | undefined} value */
  counter(name, help, value) {
    requireHelp(arguments);
    return value == null ? this : this.#add(name, help, "counter", number(name, value));
  }

  /** @param {string} name @param {string} help @param {Numeric | null | undefined} value */
  gauge(name, help, value) {
    requireHelp(arguments);
    return value == null ? this : this.#add(name, help, "gauge", number(name, value));
  }

  /**
   * A bucket is a finite bound, and how many observations were at most that.
   * @param {string} name @param {string} help
   * @param {{ count: Numeric, sum: Numeric, buckets: Pairs }} value
   */
  histogram(name, help, value) {
    requireHelp(arguments);
    const { count, sum, buckets } = value;
    return this.#add(name, help, "histogram", {
      count: number(name, count),
      sum: number(name, sum),
      buckets: sortedPairs(name, buckets).map(([upperBound, count]) => ({ upperBound, count })),
    });
  }

  /**
   * A quantile is a rank, from 0 to 1, and its value.
   * @param {string} name @param {string} help
   * @param {{ count: Numeric, sum: Numeric, quantiles?: Pairs }} value
   */
  summary(name, help, value) {
    requireHelp(arguments);
    const { count, sum, quantiles = [] } = value;
    return this.#add(name, help, "summary", {
      count: number(name, count),
      sum: number(name, sum),
      quantiles: sortedPairs(name, quantiles).map(([rank, value]) => ({ rank, value })),
    });
  }

  /** @param {string} name @param {string} help @param {string} tag @param {unknown} val */
  #add(name, help, tag, val) {
    this.#metrics.push({ name: text(name), value: { tag, val } });
    if (help) this.#help.set(name, help);
    return this;
  }
}

/** @param {IArguments} given */
function requireHelp(given) {
  if (given.length < 3) throw new TypeError(`${given[0]} needs a help text and then a value`);
}

/** What one call returns. */
export class Report {
  /** @type {{ labels: object[], metrics: object[], finished: boolean }[]} */
  #records = [];
  /** @type {Map<string, string>} */
  #help = new Map();
  /** @type {string[]} */
  #warnings = [];

  /** Starts the record of one thing, such as a disk or a queue. @param {Table} labels */
  record(labels = {}) {
    return this.#start(labels, false);
  }

  /** The same for a thing that is gone. Report it once. @param {Table} labels */
  finishedRecord(labels = {}) {
    return this.#start(labels, true);
  }

  /** Says what could not be measured, which marks the source degraded. @param {unknown} warning */
  warn(warning) {
    this.#warnings.push(text(warning instanceof Error ? warning.message : warning));
  }

  /** @param {Table} labels @param {boolean} finished */
  #start(labels, finished) {
    const record = { labels: namesAndValues(labels), metrics: [], finished };
    this.#records.push(record);
    return new MetricRecord(record.metrics, this.#help);
  }

  /** @param {Report} report */
  static toWit(report) {
    return {
      records: report.#records.filter((record) => record.metrics.length > 0),
      help: [...report.#help].map(([name, help]) => ({ name: text(name), help: text(help) })),
      warnings: report.#warnings,
    };
  }
}

/** What the functions below throw. Its message names the path or URL, and the cause. */
export class HostError extends Error {
  /** @param {string} subject @param {raw.IoError} cause */
  constructor(subject, cause) {
    super(`${subject}: ${"val" in cause && cause.val ? cause.val : CAUSES[cause.tag]}`);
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

/** @param {string} path */
export const readFile = (path) => unwrap(path, host.readFiles([text(path)])[0]);

/** @param {string} path */
export const stat = (path) => unwrap(path, host.statFiles([text(path)])[0]);

/** @param {string} path */
export const listDir = (path) => ask(path, () => host.listDir(text(path)));

/**
 * Gives the response, whatever its status.
 * @param {string} method @param {string} url @param {Table} headers
 * @param {string | Uint8Array} body
 */
export function request(method, url, headers = {}, body = "") {
  if (typeof body === "string") body = encode(body);
  if (!(body instanceof Uint8Array)) throw new TypeError("a body is a string or a Uint8Array");
  const message = { method: text(method), url: text(url), headers: namesAndValues(headers), body };
  return ask(url, () => host.sendRequest({ ...message, timeoutMs: 0 }));
}

/** @param {string} url @param {Table} headers */
export const get = (url, headers = {}) => request("GET", url, headers);

/** Encodes text as UTF-8. @param {string} string */
export function encode(string = "") {
  const binary = unescape(encodeURIComponent(text(string)));
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** Decodes UTF-8, with U+FFFD for bytes that are not. @param {Uint8Array | ArrayBuffer} input */
export function decode(input = new Uint8Array()) {
  const bytes = input instanceof ArrayBuffer ? new Uint8Array(input) : input;
  if (!(bytes instanceof Uint8Array)) throw new TypeError(`cannot decode a ${kindOf(input)}`);
  const parts = [];
  for (let start = 0, end; start < bytes.length; start = end) {
    end = start + DECODE_CHUNK_BYTES;
    // Never part a character from its continuation bytes.
    for (let extra = 0; extra < 3 && (bytes[end] & 0xc0) === 0x80; extra++) end++;
    // The engine's built-in functions are far faster than a loop over the bytes.
    const binary = atob(bytes.subarray(start, end).toBase64());
    parts.push(strictUtf8(binary) ?? binary.replace(SEQUENCE, (it) => strictUtf8(it) ?? "\ufffd"));
  }
  return parts.join("");
}

const DECODE_CHUNK_BYTES = 16384;
const SEQUENCE =
  /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{1,2}|[\xf0-\xf4][\x80-\xbf]{1,3}|[\x80-\xff]/g;

/** @param {string} binary One character a byte. */
function strictUtf8(binary) {
  try {
    return decodeURIComponent(escape(binary));
  } catch {
    return null;
  }
}

/**
 * Gives what plugin.js must export as `source`.
 *
 * `config` and `state` hold the defaults, which also set the keys' types. What `collect` does to
 * the state is kept, across restarts too, unless it throws. `start` runs once in each instance.
 * A module's top-level code runs in the build, with no host.
 *
 * @template {Table} Config
 * @template {Table} State
 * @param {{
 *   name: string, version: string, description: string, config?: Config, state?: State,
 *   start?(context: { config: Config }): void,
 *   collect(context: { config: Config, state: State, report: Report, call: Call }): void,
 * }} definition
 */
export function plugin(definition) {
  const keys = ["name", "version", "description", "config", "state", "start", "collect"];
  const unknown = Object.keys(definition).find((key) => !keys.includes(key));
  if (unknown) throw new TypeError(`plugin() takes no \`${unknown}\`, only ${keys.join(", ")}`);
  if (typeof definition.collect !== "function") {
    throw new TypeError("plugin() needs a `collect` function");
  }
  /** @type {Config} */
  let config;
  const defaultState = definition.state ?? {};
  let saved = stateToJson(defaultState);

  return {
    [IS_PLUGIN]: true,

    init: guarded((/** @type {string} */ configJson) => {
      stderr = getStderr();
      config = conform(definition.config ?? {}, JSON.parse(configJson), "config", true);
      try {
        const stored = JSON.parse(decode(host.loadState() ?? encode("{}")));
        saved = stateToJson(conform(defaultState, stored, "state", false));
      } catch (error) {
        log(`starting afresh, as the saved state cannot be read: ${error}`);
      }
      callSync(definition, definition.start, { config });
      const { name, version, description } = definition;
      return { name: text(name), version: text(version), description: text(description) };
    }),

    getMetrics: guarded((/** @type {Call} */ call) => {
      // Each call gets a copy, so one that fails leaves nothing behind.
      const context = { config, state: JSON.parse(saved), report: new Report(), call };
      callSync(definition, definition.collect, context);
      conform(defaultState, context.state, "state", false); // It must load again.
      const changed = stateToJson(context.state);
      const report = Report.toWit(context.report);
      if (definition.state || changed !== saved)
        ask("saved state", () => host.saveState(encode(changed)));
      saved = changed;
      return report;
    }),
  };
}

const IS_PLUGIN = Symbol();

/** The Makefile passes plugin.js through this, to fail the build. @param {any} exports */
export function sourceOf(exports) {
  if (exports.source?.[IS_PLUGIN]) return exports.source;
  throw new TypeError("plugin.js must have `export const source = plugin({ ... })`");
}

/**
 * Turns anything thrown into the WIT's error, which has to be a string.
 * @template A, R @param {(argument: A) => R} body @returns {(argument: A) => R}
 */
function guarded(body) {
  return (argument) => {
    try {
      return body(argument);
    } catch (error) {
      log(error);
      const stack = error instanceof Error ? text(error.stack) : "";
      const place = stack.match(/[( ]\/(?!gaugebox\.js|node_modules\/)([^:\n]+:\d+)/);
      throw text(show(error).split("\n")[0] + (place ? ` (${place[1]})` : ""));
    }
  };
}

/**
 * @template C @param {object} self
 * @param {((context: C) => unknown) | undefined} method @param {C} context
 */
function callSync(self, method, context) {
  if (/generator/.test(kindOf(method))) throw new TypeError("collect and start cannot yield");
  // An async function is not even started, as what it awaits would stay queued for ever.
  if (kindOf(method) === "asyncfunction" || method?.call(self, context) instanceof Promise) {
    throw new TypeError("collect and start cannot be async; the host's functions need no await");
  }
}

/**
 * Checks parsed JSON against the types of the defaults, and fills in what is missing. A default of
 * null takes any value, and an empty array or object any contents.
 * @param {any} defaults @param {any} value @param {string} key @param {boolean} strict
 * @returns {any}
 */
function conform(defaults, value, key, strict) {
  if (defaults == null) return value;
  if (kindOf(value) !== kindOf(defaults)) {
    throw new TypeError(`${key} must be of type ${kindOf(defaults)}, not ${kindOf(value)}`);
  }
  if (Array.isArray(value)) {
    return value.map((item, i) => conform(defaults[0], item, `${key}[${i}]`, strict));
  }
  if (kindOf(value) !== "object") return value;
  const known = Object.keys(defaults);
  const entries = Object.entries(value).map(([name, item]) => {
    if (known.includes(name))
      return [name, conform(defaults[name], item, `${key}.${name}`, strict)];
    if (!strict || (known.length === 0 && key !== "config")) return [name, item];
    throw new TypeError(`${key}.${name} is unknown; the keys are ${JSON.stringify(known)}`);
  });
  return { ...defaults, ...Object.fromEntries(entries) };
}

/** Refuses what JSON would silently change, such as a Map, a Date or NaN. @param {unknown} state */
function stateToJson(state) {
  return JSON.stringify(state, function (key, value) {
    const kind = kindOf(this[key]);
    if (/^(object|array|string|boolean|null|undefined)$/.test(kind) || Number.isFinite(value)) {
      return value;
    }
    const what = kind === "number" ? value : `of type ${kind}`;
    throw new TypeError(`state is held as JSON, so ${key} cannot be ${what}`);
  });
}

/** @param {unknown} value */
function kindOf(value) {
  return Object.prototype.toString.call(value).slice("[object ".length, -1).toLowerCase();
}

/** @param {unknown} value @returns {string} */
function text(value) {
  return value instanceof Uint8Array ? decode(value) : String(value ?? "").toWellFormed();
}

/** @param {string} metric @param {unknown} value */
function number(metric, value) {
  if (["number", "bigint", "boolean"].includes(typeof value)) return Number(value);
  throw new TypeError(`${metric} needs a number, not the ${kindOf(value)} ${show(value)}`);
}

/** @param {string} metric @param {Pairs} pairs */
function sortedPairs(metric, pairs) {
  const numbers = [...pairs].map(([key, value]) => [number(metric, key), number(metric, value)]);
  return numbers.sort((a, b) => a[0] - b[0]);
}

/** @param {Table} table */
function namesAndValues(table) {
  if (kindOf(table) !== "object") throw new TypeError("labels and headers are plain objects");
  return Object.entries(table).map(([name, value]) => ({ name: text(name), value: text(value) }));
}

/** @template T @param {string} subject @param {raw.Result<T>} result */
function unwrap(subject, result) {
  if (result.tag === "err") throw new HostError(subject, result.val);
  return result.val;
}

/** @template T @param {string} subject @param {() => T} hostCall */
function ask(subject, hostCall) {
  try {
    return hostCall();
  } catch (/** @type {any} */ error) {
    throw error.payload ? new HostError(subject, error.payload) : error;
  }
}

/** @param {unknown} value @returns {string} */
function show(value) {
  if (value instanceof Error) {
    const summary = "payload" in value ? `HostError: ${show(value.payload)}` : value;
    return `${summary}\n${value.stack}`.trimEnd();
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

/** Unset in the build, which has no host. @type {ReturnType<typeof getStderr> | undefined} */
let stderr;
const MAX_WRITE_BYTES = 4096;

/** @param {unknown[]} values */
function log(...values) {
  const bytes = encode(values.map(show).join(" ") + "\n");
  for (let at = 0; at < bytes.length; at += MAX_WRITE_BYTES) {
    stderr?.blockingWriteAndFlush(bytes.slice(at, at + MAX_WRITE_BYTES));
  }
}

globalThis.console = { log, info: log, warn: log, error: log, debug: log };
globalThis.TextEncoder = class {
  encode = encode;
};
globalThis.TextDecoder = class {
  constructor(label = "utf-8") {
    if (!/^utf-?8$/i.test(label)) throw new RangeError(`only UTF-8 can be decoded, not ${label}`);
  }
  decode = (input = new Uint8Array()) => decode(input).replace(/^\ufeff/, "");
};
