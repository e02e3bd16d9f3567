// Numbers and times as people read them.

/** @import { Figure } from "./replies.d.ts" */
/** @typedef {[size: number, suffix: string][]} Scale From the smallest unit up. */

/** @type {Scale} */
const BYTES = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].map((it, n) => [1024 ** n, ` ${it}`]);

/** @type {Scale} */
const THOUSANDS = ["", " k", " M", " G", " T", " P", " E"].map((it, n) => [1000 ** n, it]);

/** @type {Scale} */
const HERTZ = ["Hz", "kHz", "MHz", "GHz"].map((it, n) => [1000 ** n, ` ${it}`]);

/** @type {Scale} */
const SECONDS = [
  [1e-9, " ns"],
  [1e-6, " µs"],
  [1e-3, " ms"],
  [1, " s"],
  [60, " min"],
  [3600, " h"],
  [86_400, " d"],
];

const grouped = new Intl.NumberFormat("en-US");

/** @param {Figure} figure */
export function toNumber(figure) {
  return typeof figure === "number" ? figure : Number(figure.replace("Inf", "Infinity"));
}

/**
 * Three digits, in the largest unit that fits.
 * @param {number} value
 * @param {Scale} scale
 */
function scaled(value, scale) {
  if (Number.isNaN(value)) return "NaN";
  if (!Number.isFinite(value)) return value > 0 ? "+Inf" : "-Inf";
  const fitting = scale.findLast(([size]) => size <= (Math.abs(value) || 1));
  const [size, suffix] = fitting ?? scale[0];
  const amount = value / size;
  const magnitude = Math.abs(amount);
  if (magnitude >= 1e6 || (magnitude > 0 && magnitude < 1e-3)) {
    return amount.toExponential(1) + suffix;
  }
  return (magnitude >= 100 ? Math.round(amount) : Number(amount.toPrecision(3))) + suffix;
}

/** @param {number} value */
export function bytes(value) {
  return scaled(value, BYTES);
}

/** @param {number} value */
export function seconds(value) {
  return scaled(value, SECONDS);
}

/** @param {number} value */
export function count(value) {
  return grouped.format(value);
}

/** @param {number} share Of one core. */
export function cpuPercent(share) {
  const percent = share * 100;
  if (percent > 0 && percent < 0.01) return "<0.01%";
  return `${percent.toFixed(percent >= 100 || percent === 0 ? 0 : percent >= 1 ? 1 : 2)}%`;
}

/** @param {number} share Of a whole, where a tenth of a percent is of no interest. */
export function wholePercent(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

/** @param {number} rate */
export function bytesPerSecond(rate) {
  return `${bytes(Math.round(rate))}/s`;
}

/**
 * A dash stands for what is not known.
 * @param {number | null} value
 * @param {(value: number) => string} describe
 */
export function orDash(value, describe) {
  return value === null ? "–" : describe(value);
}

/**
 * In whole units, as the daemon's clock is known only to a second.
 * @param {number} milliseconds
 */
export function age(milliseconds) {
  const whole = Math.max(0, Math.floor(milliseconds / 1000));
  const [size, suffix] = SECONDS.findLast(([it]) => it >= 1 && 2 * it <= whole) ?? [1, " s"];
  return count(Math.floor(whole / size)) + suffix;
}

/**
 * @param {number} time
 * @param {number} now
 */
export function relative(time, now) {
  return time > now + 1000 ? `in ${age(time - now)}` : `${age(now - time)} ago`;
}

/**
 * A value in the unit that its name ends in.
 * @param {string} name
 * @param {number} value
 */
export function inUnit(name, value) {
  switch (/_([a-z]+)$/.exec(name.replace(/_total$/, ""))?.[1]) {
    case "bytes":
      return bytes(value);
    case "seconds":
      return seconds(value);
    case "hertz":
      return scaled(value, HERTZ);
    case "ratio":
      return scaled(value * 100, [[1, "%"]]);
    case "celsius":
      return scaled(value, [[1, " °C"]]);
    default:
      return Number.isInteger(value) && Math.abs(value) < 1e6
        ? count(value)
        : scaled(value, THOUSANDS);
  }
}

/**
 * @param {string} name
 * @param {number} rate
 */
export function perSecond(name, rate) {
  if (!Number.isFinite(rate)) return inUnit(name, rate);
  return isCpuTime(name) ? `${cpuPercent(rate)} of a core` : `${inUnit(name, rate)}/s`;
}

/**
 * Time spent waiting for a CPU, or kept from one, is no use of a core.
 * @param {string} name
 */
function isCpuTime(name) {
  return /(^|_)cpu_(\w+_)?seconds_total$/.test(name) && !/pressure|throttled/.test(name);
}

/**
 * Whether a gauge looks like a Unix time of this century or the next.
 * @param {string} name
 * @param {number} value
 */
export function isTime(name, value) {
  return /(time|timestamp|seen)(_seconds)?$/.test(name) && value > 9.4e8 && value < 7.3e9;
}

/**
 * @param {string} text
 * @param {number} length
 */
export function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;
}
