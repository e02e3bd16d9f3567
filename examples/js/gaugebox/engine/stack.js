// Turns places in the bundle into the files and lines that they came from.

export const BUNDLE = "gaugebox-bundle.js";

/**
 * @typedef {object} Places
 * @property {string[]} files Relative to the project.
 * @property {number[][]} starts In order: a line and a column of the bundle, and the file's index
 *   and the line that begin there. The index is -1 for the helper, which a trace leaves out.
 */

/** @param {string} stack @param {Places} places */
export function mapStack(stack, { files, starts }) {
  const frame = new RegExp(`^(.*[( ])/${BUNDLE}:(\\d+):(\\d+)(.*\n?)`, "gm");
  return stack
    .replace(/^ +at .*\(native\)\n?/gm, "")
    .replace(frame, (_, before, line, column, after) => {
      const start = starts.findLast((at) => (at[0] - line || at[1] - column) <= 0);
      return start && start[2] >= 0 ? `${before}${files[start[2]]}:${start[3]}${after}` : "";
    });
}

/** The innermost line of a mapped stack that is the author's own. @param {string} stack */
export function authorsPlace(stack) {
  const places = [...stack.matchAll(/^ +at .*?\((.+:\d+)\)$/gm)].map((match) => match[1]);
  return places.find((place) => !place.includes("node_modules/"));
}
