// Repeats a request while the tab is visible, one at a time.

import { daemonNow } from "./api.mjs";

/** @import { Source } from "./replies.d.ts" */

const SHORTEST_PERIOD_MS = 2000;
const LONGEST_PERIOD_MS = 10_000;

/** The pause is at least this many times as long as the work, to spare a busy daemon. */
const REST_FACTOR = 4;
const MAX_PAUSE_MS = 10_000;

/**
 * How often to read metrics. A read makes the daemon collect each source that has `refresh`. Reads
 * that come at such a source's own pace take the place of its scheduled calls, and so add none.
 * @param {Source[]} sources Those that the read covers.
 */
export function readingPeriod(sources) {
  const refreshed = sources.filter(({ limits, collected_at: at }) => limits.refresh && at !== null);
  const intervals = refreshed.map(({ limits }) => 1000 * limits.interval_seconds);
  return Math.min(Math.max(SHORTEST_PERIOD_MS, ...intervals), LONGEST_PERIOD_MS);
}

/**
 * The time until the first multiple of the period that leaves the daemon its rest. All open pages
 * so ask in the same moment, and share one collection.
 * @param {number} now
 * @param {number} periodMs
 * @param {number} tookMs
 */
export function pauseAfter(now, periodMs, tookMs) {
  const rest = Math.max(periodMs / 4, Math.min(REST_FACTOR * tookMs, MAX_PAUSE_MS));
  return Math.ceil((now + rest) / periodMs) * periodMs - now;
}

/** @template T */
export class Poller {
  periodMs = SHORTEST_PERIOD_MS;
  #ask;
  #show;
  #fail;
  #timer = 0;
  #due = false;
  /** Aborted when the replies to the requests so far are no longer wanted. */
  #round = new AbortController();

  /**
   * @param {(signal: AbortSignal) => Promise<T>} ask
   * @param {(reply: T) => void} show
   * @param {(error: Error) => void} fail
   */
  constructor(ask, show, fail) {
    this.#ask = ask;
    this.#show = show;
    this.#fail = fail;
    document.addEventListener("visibilitychange", () => {
      if (this.#due) void this.#poll();
    });
  }

  /** Asks afresh, and drops any request under way. */
  restart(delayMs = 0) {
    this.stop();
    this.#round = new AbortController();
    this.#timer = setTimeout(() => this.#poll(), delayMs);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#due = false;
    this.#round.abort();
  }

  async #poll() {
    this.#due = document.hidden;
    if (this.#due) return;
    const { signal } = this.#round;
    const start = performance.now();
    try {
      const reply = await this.#ask(signal);
      if (!signal.aborted) this.#show(reply);
    } catch (error) {
      if (!signal.aborted) this.#fail(error instanceof Error ? error : new Error(String(error)));
    }
    if (signal.aborted) return;
    const pause = pauseAfter(daemonNow(), this.periodMs, performance.now() - start);
    this.#timer = setTimeout(() => this.#poll(), pause);
  }
}
