// The bundle's entry: joins the author's plugin to the WIT's imports and exports.

// First, as the plugin's top-level code may use them.
import "./polyfills.js";

import * as host from "gaugebox:metrics/host@1.0.0";
import * as files from "gaugebox:system/files@1.0.0";
import * as kernel from "gaugebox:system/kernel@1.0.0";
import * as schedule from "gaugebox:system/schedule@1.0.0";
import * as streams from "gaugebox:system/streams@1.0.0";
import * as tasks from "gaugebox:system/tasks@1.0.0";
import * as tls from "gaugebox:system/tls@1.0.0";
import * as authors from "the-plugin";

import { attach } from "../host.js";
import { EventRefusal, Instance } from "../plugin.js";
import { show, text } from "../values.js";
import { log, stackOf } from "./console.js";
import { runToEnd } from "./event-loop.js";
import { authorsPlace } from "./stack.js";

/** @import * as wit from "../wit.js" */

// Spread, so that a missing export gets the Instance's error and no warning from esbuild.
const { source: definition } = { ...authors };
const instance = new Instance(definition);
// build.js then tries again, with the world that has events.
if (definition.onEvent && !buildFacts().hasEvents) throw new Error("WANTS_EVENTS");

export const source = {
  /** @param {string} config */
  init(config) {
    attach({ ...host, ...files, ...kernel, ...schedule, ...streams, ...tasks, ...tls });
    return complete("start", instance.init(config));
  },

  /** @param {wit.Call} call */
  getMetrics: (call) => complete("collect", instance.getMetrics(call), call.timeoutMs),
};

export const events = {
  /** @param {wit.Event[]} batch */
  onEvents: (batch) => complete("onEvent", instance.onEvents(batch)),
};

/**
 * Turns a rejection into the WIT's error, which has to be a string.
 * @template T @param {string} handler @param {Promise<T>} promise
 */
function complete(handler, promise, timeoutMs = Infinity) {
  try {
    return runToEnd(handler, promise, timeoutMs);
  } catch (error) {
    throw error instanceof EventRefusal ? `${error.which}: ${report(error.cause)}` : report(error);
  }
}

/** Logs the whole trace, and gives one line. @param {unknown} error */
function report(error) {
  log(error);
  const place = authorsPlace(stackOf(error));
  return text(show(error).split("\n")[0] + (place ? ` (${place})` : ""));
}
