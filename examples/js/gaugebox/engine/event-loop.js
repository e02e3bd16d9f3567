// Runs promise jobs, requests and timers within a call.
//
// The engine's own job queue cannot be run from a synchronous export. So the build turns async
// functions into generators, and core-js gives them a Promise that queues its jobs here.

import { subscribeDuration } from "wasi:clocks/monotonic-clock@0.2.12";

import { hasHost } from "../host.js";
import { settleNext } from "../tasks.js";
import { log } from "./console.js";

/** @typedef {(...values: unknown[]) => void} Callback */

/** @type {(() => void)[]} */
let jobs = [];
/** @type {Map<number, { due: number, run: () => void }>} */
const timers = new Map();
let lastTimerId = 0;
/** What callbacks have thrown in this call. @type {unknown[]} */
let uncaught = [];

/** @param {() => void} job */
export function queueMicrotask(job) {
  jobs.push(job);
}

/** @param {Callback} callback @param {number} [delayMs] @param {unknown[]} values */
export function setTimeout(callback, delayMs, ...values) {
  return schedule(++lastTimerId, delayMs, () => callback(...values));
}

/** @param {Callback} callback @param {number} [delayMs] @param {unknown[]} values */
export function setInterval(callback, delayMs, ...values) {
  const id = ++lastTimerId;
  return schedule(id, delayMs, function repeat() {
    schedule(id, delayMs, repeat);
    callback(...values);
  });
}

/** @param {number} id */
export function clearTimeout(id) {
  timers.delete(id);
}

/** @param {number} id @param {number | undefined} delayMs @param {() => void} run */
function schedule(id, delayMs, run) {
  // The build's clock is not the host's, so a timer from top-level code is due at once.
  const due = hasHost() ? performance.now() + Math.max(Number(delayMs) || 0, 0) : -Infinity;
  timers.set(id, { due, run });
  return id;
}

/**
 * Gives what the promise does, or throws it. Timers that are left over fire in later calls.
 * @template T @param {string} handler Its name, for an error.
 * @param {Promise<T>} promise @param {number} timeoutMs
 */
export function runToEnd(handler, promise, timeoutMs) {
  const deadline = performance.now() + timeoutMs;
  /** @type {(() => T) | undefined} */
  let outcome;
  promise.then(
    (value) => (outcome = () => value),
    (error) =>
      (outcome = () => {
        throw error;
      }),
  );
  uncaught = [];
  runJobs();
  while (!outcome) {
    // The host cannot wait for a request and a timer at once, so only timers that are due go first.
    runDueTimers();
    if (outcome || runNextReply()) continue;
    const due = [...timers.values()].reduce((first, { due }) => Math.min(first, due), Infinity);
    if (due >= deadline) {
      // A callback that threw is the likely reason why the promise was left hanging.
      if (uncaught.length > 0) throw uncaught[0];
      const when = due === Infinity ? "can never settle" : "cannot settle within the timeout";
      throw new Error(`${handler} awaits a promise that ${when}`);
    }
    sleepUntil(due);
  }
  // Without this, a handler that never waits would leave timers to pile up.
  runDueTimers();
  // The host would cut off a request that nothing awaits.
  while (runNextReply());
  return outcome();
}

/** False if no request is under way. */
function runNextReply() {
  const isSettled = settleNext();
  runJobs();
  return isSettled;
}

function runJobs() {
  while (jobs.length > 0) {
    const batch = jobs;
    jobs = [];
    batch.forEach(runCallback);
  }
}

function runDueTimers() {
  const now = performance.now();
  const due = [...timers].filter(([, timer]) => timer.due <= now);
  for (const [id, timer] of due.sort(([, a], [, b]) => a.due - b.due)) {
    // An earlier one may have cleared it.
    if (timers.delete(id)) runCallback(timer.run);
    runJobs();
  }
}

/** @param {() => void} callback */
function runCallback(callback) {
  try {
    callback();
  } catch (error) {
    log("Uncaught", error);
    uncaught.push(error);
  }
}

/** @param {number} time */
function sleepUntil(time) {
  const nanoseconds = Math.ceil((time - performance.now()) * 1e6);
  if (nanoseconds <= 0) return;
  const alarm = subscribeDuration(BigInt(nanoseconds));
  alarm.block();
  alarm[Symbol.dispose]();
}
