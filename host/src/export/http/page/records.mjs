// Picks numbers out of a snapshot's records. Any metric may be missing, and is then null.

/** @import { MetricRecord } from "./replies.d.ts" */

/**
 * @param {MetricRecord} record
 * @param {string} name
 */
export function valueOf({ metrics }, name) {
  const metric = metrics[name];
  return metric && "value" in metric && typeof metric.value === "number" ? metric.value : null;
}

/**
 * @param {MetricRecord} record
 * @param {string} name
 */
export function rateOf({ metrics }, name) {
  const metric = metrics[name];
  return metric?.type === "counter" && typeof metric.rate === "number" ? metric.rate : null;
}

/**
 * The sum of the numbers that are known, or null if none is.
 * @param {(number | null)[]} numbers
 */
export function sumOf(numbers) {
  const known = numbers.filter((number) => number !== null);
  return known.length > 0 ? known.reduce((sum, number) => sum + number) : null;
}

/**
 * @param {MetricRecord[]} records
 * @param {string} name
 */
export function totalRate(records, name) {
  return sumOf(records.map((record) => rateOf(record, name)));
}

/**
 * @param {number | null} part
 * @param {number | null} whole
 */
export function shareOf(part, whole) {
  return part === null || !whole ? null : part / whole;
}

/**
 * The records that have a metric, one for each value of these labels. Two sources of one plugin
 * report the same things, which must not be added up.
 * @param {MetricRecord[]} records
 * @param {string} name
 * @param {string[]} labels
 */
export function distinct(records, name, ...labels) {
  const having = records.filter(({ metrics }) => name in metrics);
  /** @param {MetricRecord} record */
  const key = (record) => JSON.stringify(labels.map((label) => record.labels[label]));
  return [...new Map(having.map((record) => [key(record), record])).values()];
}

/**
 * The value of a metric that has one series.
 * @param {MetricRecord[]} records
 * @param {string} name
 */
export function onlyValue(records, name) {
  const record = records.find(({ metrics }) => name in metrics);
  return record ? valueOf(record, name) : null;
}
