// What an author defines, and its life from call to call.

import { ask, host } from "./host.js";
import { conform, stateToJson } from "./json.js";
import { Report } from "./report.js";
import { decode, encode } from "./utf8.js";
import { show, tableOf, text } from "./values.js";

/** @import * as wit from "./wit.js" */

/**
 * Something that an application posted. Anyone who may post can put anything in it, so bound how
 * many label values you keep.
 * @typedef {object} Event
 * @property {string} kind
 * @property {Partial<Record<string, string>>} labels
 * @property {Partial<Record<string, number>>} fields Each may be negative, infinite or NaN.
 */

/**
 * @template Config, State
 * @typedef {object} Definition
 * @property {string} name
 * @property {string} version
 * @property {string} description
 * @property {Config} [config] The defaults, which also set the keys' types.
 * @property {State} [state] The same for what is kept, across restarts too. It is held as JSON.
 * @property {(context: { config: Config }) => unknown} [start] Runs once in each instance.
 * @property {(context: { config: Config, state: State, report: Report, call: wit.Call })
 *   => unknown} collect Fills the report. If it throws, the state stays as it was.
 * @property {(context: { config: Config, state: State, event: Event }) => unknown} [onEvent]
 *   Counts an event in the state. If it throws, the whole batch is refused and undone.
 */

const KEYS = ["name", "version", "description", "config", "state", "start", "collect", "onEvent"];
const definitions = new WeakSet();

/**
 * Gives what the plugin's file must export as `source`. Each handler may be async. A module's
 * top-level code runs in the build, with no host.
 * @template {object} Config
 * @template {object} State
 * @param {Definition<Config, State>} definition
 */
export function plugin(definition) {
  const unknown = Object.keys(definition).find((key) => !KEYS.includes(key));
  if (unknown) throw new TypeError(`plugin() takes no \`${unknown}\`, only ${KEYS.join(", ")}`);
  if (typeof definition.collect !== "function") {
    throw new TypeError("plugin() needs a `collect` function");
  }
  definitions.add(definition);
  return definition;
}

/** Says which event of a batch was refused. Its `cause` is what the handler threw. */
export class EventRefusal extends Error {
  /** @param {string} which @param {unknown} cause */
  constructor(which, cause) {
    super(`${which}: ${cause instanceof Error ? cause.message : show(cause)}`, { cause });
    this.which = which;
  }
}

/** The WIT's exports, as async methods. */
export class Instance {
  #definition;
  #defaultState;
  /** @type {unknown} */
  #config;
  /** The state as JSON. Each call gets a copy, so one that fails leaves nothing behind. */
  #state;
  /** The same, as the host last got it. */
  #savedState;
  /** What the latest call's handler got. @type {unknown} */
  #context;

  /** @param {Definition<any, any>} definition */
  constructor(definition) {
    if (!definitions.has(definition)) {
      throw new TypeError("the plugin's file must have `export const source = plugin({ ... })`");
    }
    this.#definition = definition;
    this.#defaultState = definition.state ?? {};
    this.#state = this.#savedState = stateToJson(this.#defaultState);
  }

  /** @param {string} configJson */
  async init(configJson) {
    const { name, version, description, config = {} } = this.#definition;
    this.#config = conform(config, JSON.parse(configJson), "config", true);
    try {
      const stored = JSON.parse(decode(host.loadState() ?? encode("{}")));
      this.#state = stateToJson(conform(this.#defaultState, stored, "state", false));
      this.#savedState = this.#state;
    } catch (error) {
      console.warn(`starting afresh, as the saved state cannot be read: ${error}`);
    }
    await this.#handle("start", { config: this.#config });
    return { name: text(name), version: text(version), description: text(description) };
  }

  /** @param {wit.Call} call */
  async getMetrics(call) {
    const context = this.#begin({ report: new Report(), call });
    await this.#handle("collect", context);
    const json = this.#finish(context);
    if (this.#definition.state || json !== this.#savedState) {
      ask("saved state", () => host.saveState(encode(json)));
    }
    this.#state = this.#savedState = json;
    return Report.toWit(context.report);
  }

  /** @param {wit.Event[]} batch */
  async onEvents(batch) {
    const context = this.#begin({ event: {} });
    for (const [index, { kind, labels, fields }] of batch.entries()) {
      try {
        context.event = { kind, labels: tableOf(labels), fields: tableOf(fields) };
        const pending = this.#handle("onEvent", context);
        // An await costs more than most handlers do.
        if (pending) await pending;
      } catch (error) {
        throw new EventRefusal(`event ${index + 1} of ${batch.length}`, error);
      }
    }
    this.#state = this.#finish(context);
  }

  /** @param {"start" | "collect" | "onEvent"} handler @param {any} context */
  #handle(handler, context) {
    /** @type {any} */
    const result = this.#definition[handler]?.(context);
    if (typeof result?.next === "function") throw new TypeError(`${handler} cannot yield`);
    return typeof result?.then === "function" ? result : undefined;
  }

  /** @template {object} T @param {T} extra */
  #begin(extra) {
    const context = { config: this.#config, state: JSON.parse(this.#state), ...extra };
    this.#context = context;
    return context;
  }

  /** Gives the state as JSON. @param {{ state: unknown }} context */
  #finish(context) {
    // A call that was given up may wake in a later one, whose state it must not replace.
    if (context !== this.#context) throw new Error("a later call has begun");
    this.#context = undefined;
    conform(this.#defaultState, context.state, "state", false); // It must load again.
    return stateToJson(context.state);
  }
}
