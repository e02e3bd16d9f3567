// All that a plugin imports. `gaugebox new --update` replaces this file, and those in gaugebox/.

export {
  LOG_START,
  directoriesChanged,
  getDiskUsages,
  listDir,
  readFile,
  readInDirectories,
  readLink,
  readPart,
  stat,
  tail,
} from "./gaugebox/files.js";
export { HostError, getClockStatus, host, keepNextTick } from "./gaugebox/host.js";
export { get, request } from "./gaugebox/http.js";
export { plugin } from "./gaugebox/plugin.js";
export { MetricRecord, Report } from "./gaugebox/report.js";
export { Stream, connect, getPeer } from "./gaugebox/streams.js";
export { decode, encode } from "./gaugebox/utf8.js";
export { watchDirectories } from "./gaugebox/watch.js";

/** @typedef {import("./gaugebox/files.js").Position} Position */
/** @typedef {import("./gaugebox/plugin.js").Event} Event */
/** @typedef {import("./gaugebox/watch.js").Watch} Watch */
/** @typedef {import("./gaugebox/wit.js").Call} Call */
/** @typedef {import("./gaugebox/wit.js").RemovedDirectory} RemovedDirectory */
