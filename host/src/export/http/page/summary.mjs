// The daemon at a glance: its sources, its config and its pushes.

import { view } from "./dom.mjs";
import { bytes, count, relative } from "./units.mjs";

/** @import { Child } from "./dom.mjs" */
/** @import { Push, SourceList, Status } from "./replies.d.ts" */

/** @type {Status[]} The worst comes first. */
export const STATUSES = ["failed", "degraded", "starting", "ok", "disabled"];

const FIXED_AT_START = "listen, data-dir, root or [server]";
const MARKS = { failed: "✕", degraded: "▲", starting: "◌", ok: "●", disabled: "○" };

/**
 * A status by shape and word, as well as by colour.
 * @param {Status} status
 * @param {string} text
 */
export function badge(status, text = status) {
  const mark = view("span", [`${MARKS[status]} `], { "aria-hidden": "true" });
  return view(`span.${status}`, [mark, text]);
}

/**
 * @param {SourceList} list
 * @param {number} now
 * @returns {Child[]}
 */
export function summary({ sources, config_error, restart_needed, tls_error, pushes }, now) {
  const tallies = STATUSES.map((status) => {
    const number = sources.filter((it) => it.status === status).length;
    return number > 0 ? badge(status, `${count(number)} ${status}`) : null;
  });
  const series = sources.reduce((sum, it) => sum + it.cost.series, 0);
  const memory = sources.reduce((sum, it) => sum + it.cost.memory_bytes, 0);
  const figures = [
    figure("Sources", sources.length > 0 ? tallies : ["none"]),
    figure("Plugin series", [count(series)]),
    figure("Plugin memory", [bytes(memory)]),
    figure("Config", [config_error === null ? badge("ok", "valid") : badge("failed", "invalid")]),
    ...pushes.map((push) => figure(`Push ${push.name}`, pushHealth(push, now))),
  ];
  return [
    view("dl", figures),
    notice("The config on disk is not in use. The old one stays until it is fixed.", config_error),
    notice("The certificates on disk are not in use. The old ones stay.", tls_error),
    notice("A change waits for a restart.", restart_needed ? FIXED_AT_START : null),
    ...pushes.map((push) => notice(`The push ${push.name} fails.`, push.error)),
  ];
}

/**
 * @param {string} title
 * @param {Child[]} value
 */
function figure(title, value) {
  return view("div", [view("dt", [title]), view("dd", value)]);
}

/**
 * @param {Push} push
 * @param {number} now
 */
function pushHealth(push, now) {
  const last = push.last_success_at;
  const status = push.error !== null ? "failed" : last === null ? "starting" : "ok";
  const buffer = `${bytes(push.buffered_bytes)} of ${bytes(push.buffer_limit_bytes)}`;
  const facts = [
    last === null ? "nothing sent yet" : `sent ${relative(Date.parse(last), now)}`,
    `${count(push.buffered_samples)} samples wait (${buffer})`,
  ];
  const dropped = badge("degraded", `${count(push.dropped_samples)} dropped`);
  return [
    badge(status),
    view("small.quiet", [facts.join(" · ")]),
    push.dropped_samples > 0 ? view("small", [dropped]) : null,
  ];
}

/**
 * @param {string} title
 * @param {string | null} error
 */
function notice(title, error) {
  if (error === null) return null;
  const lines = error.split("\n").map((line) => view("code", [line]));
  return view("p.notice", [view("strong.failed", [title]), ...lines]);
}
