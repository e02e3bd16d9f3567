// Has the host follow directories between calls, and read their files while they are there.

import { ask, host } from "./host.js";
import { pathsOf, text } from "./values.js";

/**
 * @typedef {object} Watch A directory is written as what follows the root: "" or "/a/b".
 * @property {string} root
 * @property {string[]} [parents] A directory that appears in one is followed until the next call.
 * @property {{ path: string, moreFiles?: string[] }[]} [directories] These are followed too.
 * @property {string[]} [signals] When the kernel tells of a change to one, all files are read.
 * @property {string[]} [files] They are also read now and then while a directory is new. Here and
 *   in the signals, `{}` stands for a directory.
 * @property {boolean} [callsEarly] Asks for an extra call soon after a directory appears.
 */

/**
 * Sets the source's one watch, and gives the directories that have been removed, oldest first.
 * Call it once in each `collect`, after looking at which directories there are.
 * @param {Watch} watch
 */
export function watchDirectories({ root, parents, directories = [], signals, files, callsEarly }) {
  const watch = {
    root: text(root),
    parents: pathsOf("parents", parents),
    directories: directories.map(({ path, moreFiles }) => {
      if (path === undefined) throw new TypeError("each of the directories needs a `path`");
      return { path: text(path), moreFiles: pathsOf("moreFiles", moreFiles) };
    }),
    signals: pathsOf("signals", signals),
    files: pathsOf("files", files),
    callsEarly: Boolean(callsEarly),
  };
  return ask(root, () => host.watchDirectories(watch));
}
