import { LOG_START, plugin, tail } from "./gaugebox.js";

export const source = plugin({
  name: "logcount",
  version: "0.1.0",
  description: "Counts the lines of a log that hold some text",
  config: { path: "/var/log/syslog", match: "ERROR" },
  state: { ...LOG_START, matches: 0 },

  collect({ config, state, report }) {
    const record = report.record({ path: config.path });
    let isReadToEnd = false;
    try {
      const { sizeBytes, unreadBytes } = tail(config.path, state, (line) => {
        if (line.includes(config.match)) state.matches += 1;
      });
      record.gauge("logcount_file_size_bytes", "Size of the log.", sizeBytes);
      isReadToEnd = unreadBytes === 0;
    } catch (error) {
      report.warn(error);
    }
    // A 0 would claim that the unread part holds no match.
    if (state.matches > 0 || isReadToEnd) {
      record.counter("logcount_matches_total", "Lines that held the text.", state.matches);
    }
  },
});
