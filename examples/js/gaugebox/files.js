// Files, directories, links and logs. All of these need `allow.read`.

import { HostError, ask, host, unwrap } from "./host.js";
import { decode } from "./utf8.js";
import { pathsOf, text, u32, u64 } from "./values.js";

/** @param {string} path */
export const readFile = (path) => unwrap(path, host.readFiles([text(path)])[0]);

/** @param {string} path */
export const stat = (path) => unwrap(path, host.statFiles([text(path)])[0]);

/** @param {string} path */
export const listDir = (path) => ask(path, () => host.listDir(text(path)));

/** What a symbolic link says. @param {string} path */
export const readLink = (path) => unwrap(path, host.readLinks([text(path)])[0]);

/**
 * Gives fewer bytes than were asked for only at the end of the file.
 * @param {string} path @param {number | bigint} offset @param {number} mostBytes
 */
export const readPart = (path, offset, mostBytes) =>
  ask(path, () => host.readPart(text(path), u64("offset", offset), u32("mostBytes", mostBytes)));

/**
 * Gives the usage or the HostError of each. `allow.disk-usage` will do in place of `allow.read`.
 * @param {string[]} mountPoints
 */
export const getDiskUsages = (mountPoints) =>
  host
    .getDiskUsages(pathsOf("mountPoints", mountPoints))
    .map((usage, i) => (usage.tag === "ok" ? usage.val : new HostError(mountPoints[i], usage.val)));

/**
 * Whether an entry may have come, gone or been replaced in any of these directories since this
 * instance last asked. Ask first, and list them if it is true. It is true if other paths were given
 * then, and whenever the host cannot tell. Only a directory's parent tells that it has been
 * replaced, so give that too.
 * @param {string[]} paths
 */
export const directoriesChanged = (paths) => host.directoriesChanged(pathsOf("paths", paths));

/**
 * Gives an array for each directory, with the bytes or the HostError of each file. It throws only
 * if the batch is too large. The bytes share one buffer, so `slice` any that you keep.
 * @param {string[]} directories
 * @param {string[]} files In each path the first `{}` stands for a directory.
 */
export function readInDirectories(directories, files) {
  const names = pathsOf("directories", directories);
  const patterns = pathsOf("files", files);
  const joined = ask("files in many directories", () => host.readInDirectories(names, patterns));
  let end = 0;
  return names.map((name, i) =>
    patterns.map((pattern, j) => {
      const length = joined.lengths[i * patterns.length + j];
      if (length.tag === "err") return new HostError(pathIn(name, pattern), length.val);
      end += length.val;
      return joined.bytes.subarray(end - length.val, end);
    }),
  );
}

/**
 * The replacement is a function, as a `$` in a string would have a meaning.
 * @param {string} directory @param {string} pattern
 */
export const pathIn = (directory, pattern) => pattern.replace("{}", () => directory);

/** @typedef {{ offset: number, mark: string }} Position How far a log has been read. */

/** Spread this into the state's defaults. @type {Readonly<Position>} */
export const LOG_START = Object.freeze({ offset: 0, mark: "" });

/**
 * Gives each new line of a log to `onLine`, without its line ending, and moves `position` on. It
 * follows rotations, and leaves some bytes unread if half of the call's time is gone.
 *
 * The position moves a batch at a time. So if `onLine` throws, it is still given the rest of the
 * batch, and then that is thrown: a caller who catches it gets no line twice.
 * @param {string} path @param {Position} position Part of the state.
 * @param {(line: string) => void} onLine It cannot be async.
 */
export function tail(path, position, onLine) {
  for (;;) {
    const start = { offset: u64("offset", position.offset), mark: text(position.mark) };
    const batch = ask(path, () => host.readLines(text(path), start));
    const lines = decode(batch.bytes).split("\n");
    lines.pop(); // Nothing follows the last line feed.
    const errors = [];
    for (const line of lines) {
      try {
        onLine(line.endsWith("\r") ? line.slice(0, -1) : line);
      } catch (error) {
        if (errors.length === 0) errors.push(error);
      }
    }
    position.offset = Number(batch.next.offset);
    position.mark = batch.next.mark;
    if (errors.length > 0) throw errors[0];
    if (!batch.hasMore) return { sizeBytes: batch.sizeBytes, unreadBytes: batch.unreadBytes };
  }
}
