// Reads containers and services out of the records of container-usage.

import { rateOf, valueOf } from "./records.mjs";

/** @import { MetricRecord } from "./replies.d.ts" */

/**
 * @typedef {object} Container
 * @property {string} key
 * @property {string} id Its cgroup's path.
 * @property {string} name
 * @property {string} origin Its namespace, application or image.
 * @property {string} text All that a filter may look for.
 * @property {boolean} isService
 * @property {number | null} cpu In cores.
 * @property {number | null} memory
 * @property {number | null} limit
 * @property {number | null} peak
 * @property {number | null} oomKills
 * @property {number | null} endedAt In milliseconds.
 * @property {boolean} mayBeLow Whether it ended before its last figures could be read.
 */

export const CONTAINER_METRICS = [
  "container_{cpu_usage_seconds_total,oom_events_total,spec_memory_limit_bytes}",
  "container_memory_{working_set,max_usage,observed_max}_bytes",
  "container_finished_{timestamp_seconds,exact}",
];

/** @param {MetricRecord[]} records */
export function readContainers(records) {
  // The root group is the whole machine.
  const groups = records.filter(({ labels }) => "runtime" in labels && labels.id !== "/");
  /** @type {Map<string, MetricRecord>} */
  const running = new Map();
  /** @type {Map<string, Container>} */
  const ended = new Map();
  for (const record of groups) {
    if (!record.finished) {
      // A container's CPU time has a record of its own.
      const metrics = { ...running.get(record.labels.id)?.metrics, ...record.metrics };
      running.set(record.labels.id, { ...record, metrics });
    } else if ("container_finished_timestamp_seconds" in record.metrics) {
      const container = toContainer(record);
      ended.set(container.key, container);
    }
  }
  return { running: [...running.values()].map(toContainer), ended: [...ended.values()] };
}

/**
 * @param {MetricRecord} record
 * @returns {Container}
 */
function toContainer(record) {
  const { id, name, pod, container, namespace, application, image, runtime } = record.labels;
  const finished = valueOf(record, "container_finished_timestamp_seconds");
  const origin = [namespace, application, image === "unknown" ? runtime : image];
  // Linux before 5.19 keeps no peak on cgroup v2, and a tree of processes has none.
  const peak =
    valueOf(record, "container_memory_max_usage_bytes") ??
    valueOf(record, "container_memory_observed_max_bytes");
  const shownName = pod ? `${pod}/${container ?? name}` : (name ?? id);
  return {
    // A service that is restarted ends many times under one id.
    key: `${id} ${finished}`,
    id,
    name: shownName,
    origin: origin.filter(Boolean).join(" · "),
    text: [shownName, name, id, runtime, ...origin].join(" "),
    isService: runtime === "systemd",
    cpu: rateOf(record, "container_cpu_usage_seconds_total"),
    memory: valueOf(record, "container_memory_working_set_bytes"),
    limit: valueOf(record, "container_spec_memory_limit_bytes") || null,
    peak,
    oomKills: valueOf(record, "container_oom_events_total"),
    endedAt: finished === null ? null : 1000 * finished,
    mayBeLow: valueOf(record, "container_finished_exact") === 0,
  };
}
