// All that is known of one source.

import { view } from "./dom.mjs";
import { count, inUnit, relative, seconds, bytes } from "./units.mjs";

/** @import { Child, View } from "./dom.mjs" */
/** @import { Source } from "./replies.d.ts" */

/** @type {Record<string, string>} The limits whose config key is not their name with dashes. */
const LIMIT_KEYS = {
  interval_seconds: "interval",
  timeout_seconds: "timeout",
  retain_seconds: "retain",
  memory_bytes: "memory",
  max_read_bytes: "max-read-size",
  max_state_bytes: "max-state-size",
  max_event_backlog_bytes: "max-event-backlog",
  max_log_bytes_per_second: "max-log-rate",
};

/**
 * @param {Source} source
 * @param {number} now
 */
export function details(source, now) {
  const warnings = source.warnings.map((it) => view("li", [it], { key: it }));
  /** @type {[string, Child[] | null][]} */
  const parts = [
    ["Error", error(source, now)],
    ["Warnings", list("ul.spaced", warnings)],
    ["Idle", source.idle === null ? null : [source.idle]],
    ["Asks to", list("ul.spaced", source.requests.map(request))],
    ["Refused", list("ul.spaced", source.refused.map(refusal))],
    ["To allow", source.to_allow && grantTable(source.to_allow)],
    [
      "Or run",
      source.to_install === null ? null : [view("code.block.remedy", [source.to_install])],
    ],
    ["Plugin", plugin(source)],
    ["Grants", grants(source) ?? ["none"]],
    ["Limits", pairs(Object.entries(source.limits).map(limit))],
    ["Totals", totals(source)],
    ["Events", source.events && pairs(Object.entries(source.events).map(eventCount))],
    ["Failures", failures(source, now)],
    ["Log", log(source)],
  ];
  const terms = parts.flatMap(([title, content]) =>
    content === null ? [null, null] : [view("dt", [title]), view("dd", content)],
  );
  return view("dl", terms);
}

/**
 * @param {string} selector
 * @param {View[]} items
 */
function list(selector, items) {
  return items.length > 0 ? [view(selector, items)] : null;
}

/** @param {string[][]} entries Each a name and a value. */
function pairs(entries) {
  const items = entries.map(([name, value]) =>
    view("li", [view("span.quiet", [name, " "]), value]),
  );
  return list("ul.inline", items);
}

/**
 * @param {Source} source
 * @param {number} now
 */
function error({ error, next_retry_at: retry }, now) {
  if (error === null) return null;
  const when = retry && relative(Math.max(Date.parse(retry), now + 1001), now);
  return [view("p.failed", [error]), when && view("p.quiet", [`It is tried again ${when}.`])];
}

/** @param {Source["requests"][number]} asked */
function request({ words, broad }) {
  const caution = broad === null ? null : view("span.failed", [` Broad: ${broad}.`]);
  return view("li", [view("span", [words]), caution], { key: words });
}

/** @param {Source["refused"][number]} refused */
function refusal({ target, count: times, reason }) {
  const remark = ` ${reason}, ${times === 1 ? "once" : `${count(times)} times`}.`;
  return view("li", [view("code", [target]), view("span.quiet", [remark])], { key: target });
}

/** @param {NonNullable<Source["to_allow"]>} toAllow */
function grantTable({ file, table }) {
  const lines = table.trimEnd().split("\n");
  const rows = lines.map((line) => view("div", [line]));
  return [view("p", ["Add this to ", view("code", [file])]), view("code.block.remedy", rows)];
}

/** @param {Source} source */
function plugin({ plugin: { name, version, builtin, description, sha256 } }) {
  const title = [name, " ", view("span", [version]), builtin ? " (built in)" : null];
  return [
    view("p", title),
    description ? view("p.quiet", [description]) : null,
    sha256 && view("code.quiet.hash", ["sha256 ", sha256]),
  ];
}

/** @param {Source} source */
function grants(source) {
  const granted = Object.entries(source.grants).filter(([, patterns]) => patterns.length > 0);
  const lists = granted.map(([key, patterns]) => {
    const items = patterns.map((it) => view("li", [view("code", [it])]));
    return view("ul.inline", [view("li.quiet", [key]), ...items], { key });
  });
  return lists.length > 0 ? lists : null;
}

/** @param {[string, number | boolean]} entry */
function limit([name, value]) {
  const key = LIMIT_KEYS[name] ?? name.replaceAll("_", "-");
  if (typeof value === "boolean") return [key, String(value)];
  return [key, name.includes("_bytes") ? bytes(value) : inUnit(name, value)];
}

/** @param {[string, number]} entry */
function eventCount([name, value]) {
  return [name.replaceAll("_", " "), count(value)];
}

/** @param {Source} source */
function totals({ cost }) {
  return pairs([
    ["collections", count(cost.collections)],
    ["failures", count(cost.failures)],
    ["missed ticks", count(cost.missed_ticks)],
    ["CPU", seconds(cost.cpu_seconds)],
  ]);
}

/**
 * @param {Source} source
 * @param {number} now
 */
function failures(source, now) {
  const items = source.recent_failures.map(({ at, reason, error, backtrace }) => {
    const when = view("span.quiet", [`${relative(Date.parse(at), now)}, ${reason}: `], {
      title: at,
    });
    const calls = backtrace.map((call) => view("li", [view("code", [call])]));
    const trace = calls.length > 0 ? view("ul.block", calls, { "aria-label": "Backtrace" }) : null;
    return view("li", [when, view("span", [error]), trace], { key: error });
  });
  return list("ul.spaced", items);
}

/** @param {Source} source */
function log({ name, log: lines, dropped_log_lines: dropped }) {
  if (lines.length === 0 && dropped === 0) return null;
  const items = lines.map(({ at, text }) => {
    const time = view("code.quiet", [`${at.slice(11, 19)}Z`], { title: at });
    return view("li", [time, view("code", [text])], { key: at + text });
  });
  const scrollable = { tabindex: "0", role: "group", "aria-label": `Log of ${name}` };
  return [
    view("div.block.log", [view("ul", items)], scrollable),
    dropped > 0 ? view("p.quiet", [`Lines dropped for coming too fast: ${count(dropped)}`]) : null,
  ];
}
