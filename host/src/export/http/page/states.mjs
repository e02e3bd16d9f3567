// How a source is doing, in one word.

import { view } from "./dom.mjs";

/** @import { Source } from "./replies.d.ts" */
/** @typedef {keyof typeof MARKS} State */

/** The worst comes first. */
const MARKS = {
  failed: "✕",
  degraded: "▲",
  refused: "⊘",
  starting: "◌",
  ok: "●",
  idle: "○",
  disabled: "–",
};

export const STATES = /** @type {State[]} */ (Object.keys(MARKS));

/**
 * The daemon's status, except that a plain `ok` is kept for a source that does its job.
 * @param {Source} source
 * @returns {State}
 */
export function stateOf({ status, refused, idle }) {
  if (status !== "ok") return status;
  if (refused.length > 0) return "refused";
  return idle === null ? "ok" : "idle";
}

/**
 * A state by shape and word, as well as by colour.
 * @param {State} state
 * @param {string} text
 */
export function badge(state, text = state) {
  const mark = view("span", [`${MARKS[state]} `], { "aria-hidden": "true" });
  return view(`span.badge.${state}`, [mark, text]);
}
