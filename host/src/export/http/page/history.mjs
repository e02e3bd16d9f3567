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
 * How fast the count of a histogram or summary rises from each point to the next. The daemon gives
 * rates only for counters. A count that fell began again at zero.
 * @param {Point[]} points
 * @returns {Point[]}
 */
export function countRates(points) {
  return points.slice(1).map(({ time, value }, n) => {
    const before = points[n];
    const increase = value < before.value ? value : value - before.value;
    const known = Number.isFinite(before.value) && Number.isFinite(value);
    return { time, value: known ? (1000 * increase) / (time - before.time) : NaN };
  });
}
