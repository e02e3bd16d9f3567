import { decode, plugin, readFile } from "./gaugebox.js";

export const source = plugin({
  name: "logcount",
  version: "0.1.0",
  description: "Counts the lines of a log that hold some text",
  config: { path: "/var/log/syslog", match: "ERROR" },
  state: { offset: 0, matches: 0 },

  collect({ config, state, report }) {
    const record = report.record({ path: config.path });
    try {
      const log = readFile(config.path);
      if (log.length < state.offset) state.offset = 0; // The log was rotated.
      const end = log.lastIndexOf("\n".charCodeAt(0)) + 1;
      const lines = decode(log.subarray(state.offset, end)).split("\n").slice(0, -1);
      state.matches += lines.filter((line) => line.includes(config.match)).length;
      state.offset = Math.max(state.offset, end);
      record.gauge("logcount_file_size_bytes", "Size of the log.", log.length);
    } catch (error) {
      report.warn(error);
    }
    record.counter("logcount_matches_total", "Lines that held the text.", state.matches);
  },
});
