// Builds what a collection returns.

import { kindOf, namesAndValues, show, text } from "./values.js";

/** @import { Table } from "./values.js" */
/** @import * as wit from "./wit.js" */
/** @typedef {number | bigint | boolean} Numeric */
/** @typedef {Iterable<readonly [Numeric, Numeric]>} Pairs An array of pairs, or a Map. */

/** The metrics of one thing. A counter or gauge of null or undefined is left out. */
export class MetricRecord {
  #metrics;
  #help;

  /** @param {wit.Metric[]} metrics @param {Map<string, string>} help */
  constructor(metrics, help) {
    this.#metrics = metrics;
    this.#help = help;
  }

  /** @param {string} name @param {string} help @param {Numeric | null | undefined} value */
  counter(name, help, value) {
    requireHelp(arguments);
    return value == null ? this : this.#add(name, help, "counter", number(name, value));
  }

  /** @param {string} name @param {string} help @param {Numeric | null | undefined} value */
  gauge(name, help, value) {
    requireHelp(arguments);
    return value == null ? this : this.#add(name, help, "gauge", number(name, value));
  }

  /**
   * A bucket is a finite bound, and how many observations were at most that.
   * @param {string} name @param {string} help
   * @param {{ count: Numeric, sum: Numeric, buckets: Pairs }} value
   */
  histogram(name, help, value) {
    requireHelp(arguments);
    const { count, sum, buckets } = value;
    return this.#add(name, help, "histogram", {
      count: number(name, count),
      sum: number(name, sum),
      buckets: sortedPairs(name, buckets).map(([upperBound, count]) => ({ upperBound, count })),
    });
  }

  /**
   * A quantile is a rank, from 0 to 1, and its value.
   * @param {string} name @param {string} help
   * @param {{ count: Numeric, sum: Numeric, quantiles?: Pairs }} value
   */
  summary(name, help, value) {
    requireHelp(arguments);
    const { count, sum, quantiles = [] } = value;
    return this.#add(name, help, "summary", {
      count: number(name, count),
      sum: number(name, sum),
      quantiles: sortedPairs(name, quantiles).map(([rank, value]) => ({ rank, value })),
    });
  }

  /** @param {string} name @param {string} help @param {string} tag @param {unknown} val */
  #add(name, help, tag, val) {
    this.#metrics.push({ name: text(name), value: { tag, val } });
    if (help) this.#help.set(name, help);
    return this;
  }
}

/** @param {IArguments} given */
function requireHelp(given) {
  if (given.length < 3) throw new TypeError(`${given[0]} needs a help text and then a value`);
}

/** What one call returns. */
export class Report {
  /** @type {wit.MetricRecord[]} */
  #records = [];
  /** @type {Map<string, string>} */
  #help = new Map();
  /** @type {string[]} */
  #warnings = [];

  /** Starts the record of one thing, such as a disk or a queue. @param {Table} labels */
  record(labels = {}) {
    return this.#start(labels, false);
  }

  /** The same for a thing that is gone. Report it once. @param {Table} labels */
  finishedRecord(labels = {}) {
    return this.#start(labels, true);
  }

  /** Says what could not be measured, which marks the source degraded. @param {unknown} warning */
  warn(warning) {
    this.#warnings.push(text(warning instanceof Error ? warning.message : warning));
  }

  /** @param {Table} labels @param {boolean} finished */
  #start(labels, finished) {
    const record = { labels: namesAndValues(labels), metrics: [], finished };
    this.#records.push(record);
    return new MetricRecord(record.metrics, this.#help);
  }

  /** @param {Report} report */
  static toWit(report) {
    return {
      records: report.#records.filter((record) => record.metrics.length > 0),
      help: [...report.#help].map(([name, help]) => ({ name: text(name), help: text(help) })),
      warnings: report.#warnings,
    };
  }
}

/** @param {string} metric @param {unknown} value */
function number(metric, value) {
  if (["number", "bigint", "boolean"].includes(typeof value)) return Number(value);
  throw new TypeError(`${metric} needs a number, not the ${kindOf(value)} ${show(value)}`);
}

/** @param {string} metric @param {Pairs} pairs */
function sortedPairs(metric, pairs) {
  const numbers = [...pairs].map(([key, value]) => [number(metric, key), number(metric, value)]);
  return numbers.sort((a, b) => a[0] - b[0]);
}
