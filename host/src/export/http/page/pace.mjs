// When to ask next, so that an open page costs the daemon little.

/** @import { Source } from "./replies.d.ts" */

export const SHORTEST_PERIOD_MS = 2000;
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
