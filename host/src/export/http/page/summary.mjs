// The daemon at a glance: its sources, its config and its pushes.

import { view } from "./dom.mjs";
import { STATES, badge, stateOf } from "./states.mjs";
import { bytes, count, relative } from "./units.mjs";

/** @import { Child } from "./dom.mjs" */
/** @import { Push, SourceList } from "./replies.d.ts" */

const FIXED_AT_START = "listen, data-dir, root or [server]";

/**
 * @param {SourceList} list
 * @param {string | null} chosen The state that the table of sources is narrowed to.
 * @param {number} now
 * @returns {Child[]}
 */
export function summary(list, chosen, now) {
  const { sources, config_error, restart_needed, tls_error, pushes } = list;
  const states = sources.map(stateOf);
  const tallies = STATES.map((state) => {
    const number = states.filter((other) => other === state).length;
    if (number === 0) return null;
    const attributes = { name: "state", value: state, "aria-pressed": String(state === chosen) };
    return view("button.choice", [badge(state, `${count(number)} ${state}`)], attributes);
  });
  const series = sources.reduce((sum, { cost }) => sum + cost.series, 0);
  const memory = sources.reduce((sum, { cost }) => sum + cost.memory_bytes, 0);
  const facts = [
    fact("Sources", sources.length > 0 ? tallies : ["none"]),
    fact("Config", [config_error === null ? badge("ok", "valid") : badge("failed", "invalid")]),
    fact("Plugins", [`${count(series)} series, ${bytes(memory)}`]),
    ...pushes.map((push) => fact(`Push ${push.name}`, pushHealth(push, now))),
  ];
  return [
    view("dl", facts),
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
function fact(title, value) {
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
