// A bar that shows how much of something is used.

import { view } from "./dom.mjs";

const NEARLY_FULL = 0.9;

/**
 * A number always stands beside it, so screen readers are spared the bar.
 * @param {number | null} share
 */
export function meter(share) {
  if (share === null) return null;
  const width = (100 * Math.min(Math.max(share, 0), 1)).toFixed(1);
  const bar = view("path", [], { d: `M0 0H${width}V1H0Z` });
  const box = { viewBox: "0 0 100 1", preserveAspectRatio: "none", "aria-hidden": "true" };
  return view(share >= NEARLY_FULL ? "svg.meter.full" : "svg.meter", [bar], box);
}
