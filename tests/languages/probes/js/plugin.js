// Takes the place of plugin.js. Does what `config.do` says.

import ms from "ms";

import { connect, decode, get, getClockStatus, getPeer, listDir, plugin } from "./gaugebox.js";
import { readFile, readLink, readPart, stat, tail, watchDirectories } from "./gaugebox.js";
import { directoriesChanged, getDiskUsages, keepNextTick, readInDirectories } from "./gaugebox.js";

let isFirstCall = true;
let stream;

const pause = (delayMs) => new Promise((resolve) => setTimeout(resolve, delayMs));

let earlyError;
try {
  readFile("/absent");
} catch (error) {
  earlyError = error;
}

const actions = {
  fail() {
    throw new Error("out of cheese");
  },

  "fail-once"({ state, report }) {
    state.calls += 1;
    if (isFirstCall) {
      isFirstCall = false;
      throw new Error("out of cheese");
    }
    report.record().counter("probe_calls_total", "Calls.", state.calls);
  },

  read({ config, report }) {
    report.record().gauge("probe_bytes", "Bytes.", readFile(config.target).length);
  },

  list({ config, report }) {
    const entries = listDir(config.target);
    report.record().gauge("probe_entries", "Entries.", entries.length);
    for (const { name } of entries) {
      const { sizeBytes } = stat(`${config.target}/${name}`);
      report.record({ name }).gauge("probe_size_bytes", "Size.", sizeBytes);
    }
  },

  get({ config, report }) {
    const { status, body } = get(config.target, { Accept: "text/plain" });
    report
      .record()
      .gauge("probe_status", "Status.", status)
      .gauge("probe_bytes", "Bytes.", body.length);
  },

  "bad-line"({ config, report }) {
    const position = { offset: 0, mark: "" };
    let given = 0;
    for (let attempt = 0; attempt < 2; attempt++) {
      try {
        tail(config.target, position, (line) => {
          given++;
          JSON.parse(line);
        });
      } catch (error) {
        report.warn(error);
      }
    }
    report.record().gauge("probe_lines", "Lines given.", given);
  },

  kinds({ config, report, call }) {
    console.log("hello from the probe");
    const buckets = new Map().set(0.5, 1).set(1, 2);
    report
      .record({ text: config.target })
      .histogram("probe_seconds", "Times.", { count: 3, sum: 1.5, buckets })
      .summary("probe_size", "Sizes.", { count: 2, sum: 7, quantiles: [[0.5, 3]] })
      .gauge("probe_timeout_seconds", "Timeout.", call.timeoutMs / 1000);
    report.finishedRecord({ text: "gone" }).gauge("probe_last", "Last value.", 1);
    report.warn("just so you know");
  },

  odd({ report }) {
    report
      .record({ number: 7, surrogate: "a\ud800", raw: Uint8Array.of(0x61, 0xff) })
      .gauge("probe_big", "Lone \udc00.", 2n ** 70n)
      .gauge("probe_absent", "Left out.", undefined);
    const loop = {};
    loop.self = loop;
    console.error("lone \ud800", loop, { big: 1n }, Symbol("symbol"), "long".repeat(2000));

    const sample = "a\0%41é€😀";
    const isKept = new TextDecoder().decode(new TextEncoder().encode(sample)) === sample;
    const isMended =
      decode(Uint8Array.of(0xe2, 0x82, 0x0a, 0xc3, 0xa9, 0x80)) === "\ufffd\né\ufffd";
    report.record().gauge("probe_odd", "Odd.", BigInt(isKept && isMended));
  },

  part({ config, report }) {
    const { bytes, sizeBytes, inode } = readPart(config.target, 199990, 100);
    report
      .record()
      .gauge("probe_bytes", "Bytes.", bytes.length)
      .gauge("probe_size_bytes", "Size.", sizeBytes)
      .gauge("probe_inode", "Inode.", inode);
  },

  link({ config, report }) {
    report.record({ text: readLink(config.target) }).gauge("probe_link", "Link.", 1);
  },

  watch({ config: { target: root }, report }) {
    const removed = watchDirectories({
      root,
      parents: [""],
      directories: [{ path: "/old" }, { path: "/named", moreFiles: [`${root}/note`] }],
      signals: [`${root}{}/state`],
      files: [`${root}{}/peak`],
    });
    for (const { path, inode, appearedAt, removedAt, readings } of removed) {
      report
        .finishedRecord({ path })
        .gauge("probe_inode", "Inode.", inode)
        .gauge("probe_appeared_at", "Appearance.", appearedAt)
        .gauge("probe_removed_at", "Removal.", removedAt);
      for (const { file, bytes, readAt } of readings) {
        const labels = { path, file, text: decode(bytes) };
        report.finishedRecord(labels).gauge("probe_read_at", "Reading.", readAt);
      }
    }
  },

  batches({ config: { target: root }, report }) {
    keepNextTick();
    if (directoriesChanged([root])) report.record().gauge("probe_changed", "A change.", 1);
    for (const usage of getDiskUsages([`${root}/absent`, root])) {
      if (usage instanceof Error) report.warn(usage.message);
      else report.record().gauge("probe_size_bytes", "Size.", usage.sizeBytes);
    }
    const contents = readInDirectories(["a", "b"], [`${root}/{}/x`, `${root}/{}/y`]);
    for (const [place, content] of contents.flat().entries()) {
      if (content instanceof Error) report.warn(content.message);
      else report.record({ text: decode(content) }).gauge("probe_place", "Place.", place);
    }
  },

  stream({ config, report }) {
    stream ??= connect(config.target);
    try {
      stream.write("ping\n");
      report.record({ text: stream.readLine() }).gauge("probe_reply", "Reply.", 1);
    } catch (error) {
      stream.close();
      stream = undefined;
      throw error;
    }
  },

  peer({ config, report }) {
    const { certificates, distrust } = getPeer(config.target);
    report
      .record()
      .gauge("probe_not_after", "Expiry.", certificates[0].notAfter)
      .gauge("probe_trusted", "Trust.", distrust === null);
    for (const name of certificates[0].names) {
      report.record({ name }).gauge("probe_name", "Name.", 1);
    }
  },

  clock({ report }) {
    report.record().gauge("probe_tick_seconds", "Tick.", getClockStatus().tickSeconds);
  },

  events({ state, report }) {
    report.record().counter("probe_events_total", "Events.", state.events);
  },

  async library({ config, report }) {
    const response = await fetch(config.target, { headers: { Accept: "text/plain" } });
    const body = await response.bytes();
    report
      .record()
      .gauge("probe_status", "Status.", response.status)
      .gauge("probe_bytes", "Bytes.", body.length);
  },

  async overlap({ config, report }) {
    async function ask(path) {
      const response = await fetch(config.target + path);
      const labels = { path, body: await response.text() };
      report.record(labels).gauge("probe_status", "Status.", response.status);
    }
    const paths = ["/open/200", "/open/404", "/closed"];
    await Promise.all(paths.map((path) => ask(path).catch((error) => report.warn(error))));
  },

  async crowd({ config, report }) {
    const responses = await Promise.all(Array.from({ length: 70 }, () => fetch(config.target)));
    report.record().gauge(
      "probe_crowd",
      "All came.",
      responses.every(({ ok }) => ok),
    );
  },

  async "failed-fetch"({ config }) {
    await fetch(`unix:${config.target}:/`);
  },

  commonjs({ report }) {
    report.record().gauge("probe_commonjs", "CommonJS.", ms("2m") === 120_000);
  },

  async async({ report }) {
    let steps, setUpMs;
    // On a busy machine the first timer can be due before the second is set, which shows nothing.
    do {
      steps = [];
      const start = performance.now();
      const timers = [20, 0].map((delayMs) => pause(delayMs).then(() => steps.push(delayMs)));
      setUpMs = performance.now() - start;
      clearTimeout(setTimeout(() => steps.push("cleared")));
      queueMicrotask(() => steps.push("job"));
      await Promise.all(timers);
    } while (setUpMs >= 20);
    async function* urls() {
      yield new URL("../b?c=d e", "http://localhost/a/a");
    }
    for await (const url of urls()) steps.push(url.pathname, url.searchParams.get("c"));
    report.record().gauge("probe_async", "In order.", steps.join() === "job,0,20,/b,d e");
  },

  async reject() {
    await pause(0);
    throw new Error("out of cheese");
  },

  never: () => new Promise(() => {}),

  "long-timer": () => pause(3_600_000),

  "string-value"({ report }) {
    report.record().gauge("probe_text", "Text.", "12");
  },

  "bad-state"({ state }) {
    state.seen = new Set([1]);
  },

  "early-host"() {
    throw earlyError;
  },

  "no-help"({ report }) {
    report.record().gauge("probe_helpless", 3);
  },

  "no-collect": () => plugin({ name: "probe" }),

  "misspelt-collect": () => plugin({ name: "probe", colect() {} }),

  "throw-object"() {
    throw { reason: "out of cheese" };
  },
};

export const source = plugin({
  name: "probe",
  version: "0.1.0",
  description: "Tests the helper",
  config: { do: "", target: "" },
  state: { calls: 0, events: 0 },

  async start({ config }) {
    await pause(0);
    if (config.do === "fail-init") throw new Error("out of cheese");
  },

  collect: (context) => actions[context.config.do]?.(context),

  async onEvent({ state, event }) {
    if (event.kind !== "add") throw new Error("out of cheese");
    state.events += await event.fields.n;
  },
});
