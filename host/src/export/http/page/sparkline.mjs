// A small line chart without axes.

import { view } from "./dom.mjs";

/** @import { Point } from "./history.mjs" */

/**
 * The line breaks at a value that is not finite.
 * @param {Point[]} points
 * @param {boolean} fromZero Otherwise the line fills the height.
 * @param {(value: number) => string} describe
 */
export function sparkline(points, fromZero, describe) {
  const values = points.map((it) => it.value).filter(Number.isFinite);
  if (values.length === 0) return null;
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [start, end] = [points[0].time, points[points.length - 1].time];
  const floor = fromZero ? 0 : low;

  const places = points.map(({ time, value }) => {
    if (!Number.isFinite(value)) return null;
    const x = end > start ? (time - start) / (end - start) : 1;
    // Halved, so that the range of the largest values is finite too.
    const range = high / 2 - floor / 2;
    const y = range > 0 ? (value / 2 - floor / 2) / range : fromZero ? 0 : 0.5;
    return `${(100 * x).toFixed(1)} ${(90 - 80 * y).toFixed(1)}`;
  });
  // A stroke of no length shows as a dot.
  const line = places.map((it, n) => (it === null ? "" : places[n - 1] ? `L${it}` : `M${it}h0`));
  const newest = places[places.length - 1];
  const label = `Between ${describe(low)} and ${describe(high)}`;
  const paths = [
    view("path.line", [], { d: line.join("") }),
    newest === null ? null : view("path.newest", [], { d: `M${newest}h0` }),
  ];
  const chart = { viewBox: "0 0 100 100", preserveAspectRatio: "none" };
  return view("div", [view("svg.sparkline", paths, chart)], { role: "img", title: label });
}
