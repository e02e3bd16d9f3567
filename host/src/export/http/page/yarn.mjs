// YARN's main figures, from whichever of its plugins report.

import { view } from "./dom.mjs";
import { meter } from "./meter.mjs";
import { shareOf, sumOf, valueOf } from "./records.mjs";
import { badge } from "./states.mjs";
import { bytes, count, inUnit, seconds, wholePercent } from "./units.mjs";

/** @import { Child } from "./dom.mjs" */
/** @import { MetricRecord, Report } from "./replies.d.ts" */
/** @typedef {(records: MetricRecord[]) => Child[] | null} Reading Null if its metrics are absent. */
/** @typedef {{name: string, daemon?: string, records: MetricRecord[]}} Reporter */

export const YARN_PLUGINS = [
  "hadoop-jmx",
  "cluster-utilization",
  "cluster-rate",
  "fs-perf",
  "localization",
];

export const YARN_METRICS = [
  "hadoop_daemon_up",
  "hadoop_yarn_{nodemanagers,capacity_bytes,capacity_vcores}",
  "hadoop_yarn_queue_{applications,containers,memory_bytes,vcores}",
  "hadoop_nodemanager_containers",
  "yarn_cluster_utilization_{cpu_cores,pmem_bytes}",
  "yarn_{node_healthy,containers_assigned_per_second,scheduler_op_mean_seconds}",
  "yarn_localized_bytes_hit_ratio",
];

/**
 * A queue counts those below it, so only the root queue is taken.
 * @param {MetricRecord[]} records
 * @param {string} name
 * @param {string} [state]
 */
function yarnTotal(records, name, state) {
  const wanted = records.filter(
    ({ labels }) =>
      (state === undefined || labels.state === state) &&
      (!name.includes("_queue_") || labels.queue === "root"),
  );
  return sumOf(wanted.map((record) => valueOf(record, name)));
}

/**
 * @param {string} name
 * @param {(value: number) => string} describe
 * @returns {Reading}
 */
function plainReading(name, describe) {
  return (records) => {
    const value = yarnTotal(records, name);
    return value === null ? null : [describe(value)];
  };
}

/**
 * The count in the usual state, and those in the other states that are not zero.
 * @param {string} name
 * @param {string} usual
 * @param {Record<string, "waiting" | "trouble">} others
 * @returns {Reading}
 */
function stateReading(name, usual, others) {
  return (records) => {
    const number = yarnTotal(records, name, usual);
    if (number === null) return null;
    const rest = Object.entries(others).map(([state, kind]) => {
      const other = yarnTotal(records, name, state);
      if (!other) return null;
      const text = `${count(other)} ${state}`;
      return view("small", [kind === "trouble" ? badge("degraded", text) : text]);
    });
    return [`${count(number)} ${usual}`, ...rest];
  };
}

/**
 * @param {string} name
 * @param {string} capacityName
 * @param {(value: number) => string} describe
 * @returns {Reading}
 */
function allocationReading(name, capacityName, describe) {
  return (records) => {
    const allocated = yarnTotal(records, name, "allocated");
    if (allocated === null) return null;
    const capacity = yarnTotal(records, capacityName);
    const whole = capacity === null ? null : view("small", [`of ${describe(capacity)}`]);
    return [describe(allocated), whole, meter(shareOf(allocated, capacity))];
  };
}

/** @type {Reading} */
function nodeHealth(records) {
  const healthy = yarnTotal(records, "yarn_node_healthy");
  if (healthy === null) return null;
  const unhealthy = records.filter((record) => valueOf(record, "yarn_node_healthy") === 0).length;
  const warning = view("small", [badge("degraded", `${count(unhealthy)} unhealthy`)]);
  return [`${count(healthy)} healthy`, unhealthy > 0 ? warning : null];
}

/** @type {Reading} */
function slowestOperation(records) {
  const means = records.flatMap((record) => {
    const mean = valueOf(record, "yarn_scheduler_op_mean_seconds");
    return mean === null ? [] : [{ mean, operation: record.labels.op }];
  });
  const slowest = means.sort((a, b) => b.mean - a.mean).at(0);
  return slowest ? [seconds(slowest.mean), view("small", [slowest.operation])] : null;
}

/**
 * A daemon that is down does not tell its kind, so those of HDFS count too.
 * @type {Reading}
 */
function downDaemons(records) {
  const states = records.map((record) => valueOf(record, "hadoop_daemon_up"));
  const all = states.filter((state) => state !== null).length;
  const down = states.filter((state) => state === 0).length;
  return down > 0 ? [badge("failed", `${count(down)} of ${count(all)} down`)] : null;
}

/** @type {Record<string, Reading>} Each ResourceManager gives these for a whole cluster. */
const CLUSTER_READINGS = {
  NodeManagers: stateReading("hadoop_yarn_nodemanagers", "active", {
    unhealthy: "trouble",
    lost: "trouble",
  }),
  Applications: stateReading("hadoop_yarn_queue_applications", "running", { pending: "waiting" }),
  Containers: stateReading("hadoop_yarn_queue_containers", "allocated", { pending: "waiting" }),
  "Memory allocated": allocationReading(
    "hadoop_yarn_queue_memory_bytes",
    "hadoop_yarn_capacity_bytes",
    bytes,
  ),
  "Vcores allocated": allocationReading(
    "hadoop_yarn_queue_vcores",
    "hadoop_yarn_capacity_vcores",
    count,
  ),
};

/** @type {Record<string, Reading>} These have no `daemon` label, or can be added over it. */
const SOURCE_READINGS = {
  "Hadoop daemons": downDaemons,
  "NodeManager's containers": stateReading("hadoop_nodemanager_containers", "running", {
    initializing: "waiting",
  }),
  Nodes: nodeHealth,
  "Cores in use": plainReading("yarn_cluster_utilization_cpu_cores", (cores) => inUnit("", cores)),
  "Memory in use": plainReading("yarn_cluster_utilization_pmem_bytes", bytes),
  "Containers assigned": plainReading(
    "yarn_containers_assigned_per_second",
    (rate) => `${inUnit("", rate)}/s`,
  ),
  "Slowest scheduler step": slowestOperation,
  "Cache hits, by bytes": plainReading("yarn_localized_bytes_hit_ratio", wholePercent),
};

/**
 * Two sources or ResourceManagers may stand for one cluster or two, so they are never added up.
 * @param {Report[]} reports
 */
export function yarnFigures(reports) {
  const daemons = reports.flatMap(splitByDaemon);
  return [
    ...Object.entries(CLUSTER_READINGS).flatMap(([title, read]) => figures(title, read, daemons)),
    ...Object.entries(SOURCE_READINGS).flatMap(([title, read]) => figures(title, read, reports)),
  ];
}

/** @param {Report} report */
function splitByDaemon({ name, records }) {
  /** @type {Map<string, Reporter>} */
  const daemons = new Map();
  for (const record of records) {
    const { daemon } = record.labels;
    const reporter = daemons.get(daemon) ?? { name, daemon, records: [] };
    reporter.records.push(record);
    daemons.set(daemon, reporter);
  }
  return [...daemons.values()];
}

/**
 * A figure for each reporter that gives it, named by what tells that reporter from the others.
 * @param {string} title
 * @param {Reading} read
 * @param {Reporter[]} reporters
 */
function figures(title, read, reporters) {
  const readings = reporters.flatMap(({ name, daemon, records }) => {
    const content = read(records);
    return content === null ? [] : [{ name, daemon, content }];
  });
  return readings.map(({ name, daemon, content }) => {
    const ofSource = readings.filter((other) => other.name === name).length;
    const origin = [ofSource < readings.length && name, ofSource > 1 && daemon].filter(Boolean);
    const term = origin.length > 0 ? `${title} (${origin.join(", ")})` : title;
    return view("div", [view("dt", [term]), view("dd", content)], { key: term });
  });
}
