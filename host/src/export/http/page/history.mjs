// The recent values of what the page has shown. The daemon keeps none.

/** @typedef {{time: number, value: number}} Point `time` is in milliseconds. */

export const MAX_POINTS = 60;
export const MAX_TRACKS = 2000;

export class Tracks {
  /** @type {Map<string, Point[]>} The least recently seen comes first. */
  #tracks = new Map();

  /**
   * Adds the point, unless its time is that of the last one. Gives all that are kept.
   * @param {string} key
   * @param {Point} point
   */
  add(key, point) {
    // If the daemon's clock was set back, the later points no longer fit.
    const earlier = (this.#tracks.get(key) ?? []).filter((it) => it.time < point.time);
    const points = [...earlier, point].slice(-MAX_POINTS);
    this.#tracks.delete(key);
    this.#tracks.set(key, points);
    for (const oldest of this.#tracks.keys()) {
      if (this.#tracks.size <= MAX_TRACKS) break;
      this.#tracks.delete(oldest);
    }
    return points;
  }

  clear() {
    this.#tracks.clear();
  }
}

/**
 * A counter's increase per second, from each point to the next. One that fell began again at zero.
 * @param {Point[]} points
 * @returns {Point[]}
 */
export function rates(points) {
  return points.slice(1).map(({ time, value }, n) => {
    const before = points[n];
    const increase = value < before.value ? value : value - before.value;
    const known = Number.isFinite(before.value) && Number.isFinite(value);
    return { time, value: known ? (1000 * increase) / (time - before.time) : NaN };
  });
}

/**
 * The mean rate of a counter that rises once a period, or null until the points span one. It is
 * taken over whole periods, as any other span would make it swing.
 * @param {Point[]} points
 * @param {number} periodMs
 */
export function meanRate(points, periodMs) {
  const reset = points.findLastIndex((it, n) => n > 0 && it.value < points[n - 1].value);
  const [first, last] = [points[Math.max(reset, 0)], points[points.length - 1]];
  const span = Math.floor((last.time - first.time) / periodMs) * periodMs;
  if (span === 0) return null;
  const start = points.findLast((it) => it.time <= last.time - span) ?? first;
  return rates([start, last])[0].value;
}
