// The machine at a glance: a card each for CPU, memory, disks and network.

import { fileSystems, outerInterfaces, physicalDisks, unreadableMounts } from "./devices.mjs";
import { view } from "./dom.mjs";
import { meter } from "./meter.mjs";
import { distinct, onlyValue, shareOf, sumOf, totalRate } from "./records.mjs";
import { sparkline } from "./sparkline.mjs";
import { badge } from "./states.mjs";
import { bytes, bytesPerSecond, count, orDash, shortened, wholePercent } from "./units.mjs";

/** @import { Child } from "./dom.mjs" */
/** @import { Point } from "./history.mjs" */
/** @import { MetricRecord } from "./replies.d.ts" */

/**
 * @typedef {object} Card
 * @property {string} scope What the card covers.
 * @property {number | null} value
 * @property {(value: number) => string} describe
 * @property {string} meaning The words after the value.
 * @property {Child[]} lines
 */

export const MACHINE_METRICS = [
  "node_cpu_seconds_total",
  "node_load{1,5,15}",
  "node_memory_{MemTotal,MemAvailable,SwapTotal,SwapFree}_bytes",
  "node_disk_{read,written}_bytes_total",
  "node_filesystem_{size_bytes,free_bytes,avail_bytes,device_error}",
  "node_network_{receive_bytes_total,transmit_bytes_total,flags,iface_id,iface_link}",
];

const MAX_FILE_SYSTEMS = 2;

/**
 * @param {MetricRecord[]} records
 * @param {(title: string, value: number) => Point[]} track Adds a point, and gives all so far.
 */
export function machineCards(records, track) {
  const cards = { CPU: cpuCard, Memory: memoryCard, Disks: diskCard, Network: networkCard };
  return Object.entries(cards).map(([title, read]) => {
    const card = read(records);
    const heading = view("div.title", [
      view("h2", [title]),
      card && view("span.quiet", [shortened(card.scope, 200)]),
    ]);
    const named = { role: "group", "aria-label": title };
    if (card === null) return view("div.card", [heading, view("p.quiet", ["Not reported"])], named);
    const { value, describe, meaning, lines } = card;
    const headline = view("div.headline", [
      view("p", [view("strong", [orDash(value, describe)]), view("span.quiet", [` ${meaning}`])]),
      value === null ? null : sparkline(track(title, value), true, describe),
    ]);
    return view("div.card", [heading, headline, ...lines], named);
  });
}

/**
 * @param {string} name
 * @param {Child} value
 * @param {Child} bar
 */
function cardLine(name, value, bar = null) {
  return view("p.line", [view("span.quiet", [name]), bar, view("span", [value])]);
}

/**
 * @param {MetricRecord[]} records
 * @returns {Card | null}
 */
function cpuCard(records) {
  const name = "node_cpu_seconds_total";
  const times = distinct(records, name, "cpu", "mode");
  if (times.length === 0) return null;
  /** @param {(mode: string) => boolean} counts */
  const rateIn = (counts) => {
    const counted = times.filter(({ labels }) => counts(labels.mode));
    return totalRate(counted, name);
  };
  const all = totalRate(times, name);
  const busy = rateIn((mode) => mode !== "idle" && mode !== "iowait");
  const waiting = rateIn((mode) => mode === "iowait");
  const stolen = rateIn((mode) => mode === "steal");
  const loads = [1, 5, 15].map((minutes) => onlyValue(records, `node_load${minutes}`));
  const cores = distinct(times, name, "cpu").length;
  return {
    scope: cores === 1 ? "1 core" : `${count(cores)} cores`,
    value: shareOf(busy, all),
    describe: wholePercent,
    meaning: "busy",
    lines: [
      cardLine("Load", loads.map((load) => orDash(load, (it) => it.toFixed(2))).join("  ")),
      cardLine("I/O wait", orDash(shareOf(waiting, all), wholePercent)),
      cardLine("Steal", orDash(shareOf(stolen, all), wholePercent)),
    ],
  };
}

/**
 * @param {MetricRecord[]} records
 * @returns {Card | null}
 */
function memoryCard(records) {
  const [total, available, swap, freeSwap] = [
    "MemTotal",
    "MemAvailable",
    "SwapTotal",
    "SwapFree",
  ].map((part) => onlyValue(records, `node_memory_${part}_bytes`));
  if (total === null || available === null) return null;
  const share = shareOf(total - available, total);
  const swapped = swap === null || freeSwap === null ? null : swap - freeSwap;
  return {
    scope: bytes(total),
    value: share,
    describe: wholePercent,
    meaning: "used",
    lines: [
      cardLine("Used", bytes(total - available), meter(share)),
      cardLine("Available", bytes(available)),
      cardLine("Swap used", swap === 0 ? "no swap" : orDash(swapped, bytes)),
    ],
  };
}

/**
 * @param {MetricRecord[]} records
 * @returns {Card | null}
 */
function diskCard(records) {
  const disks = physicalDisks(records);
  const systems = fileSystems(records);
  const unreadable = unreadableMounts(records);
  if (disks.length + systems.length + unreadable.length === 0) return null;
  const read = totalRate(disks, "node_disk_read_bytes_total");
  const written = totalRate(disks, "node_disk_written_bytes_total");
  const fullest = systems
    .slice(0, MAX_FILE_SYSTEMS)
    .map(({ mountPoint, share }) =>
      cardLine(mountPoint, `${wholePercent(share)} full`, meter(share)),
    );
  return {
    scope: deviceNames(disks),
    value: sumOf([read, written]),
    describe: bytesPerSecond,
    meaning: "",
    lines: [
      cardLine("Read", orDash(read, bytesPerSecond)),
      cardLine("Written", orDash(written, bytesPerSecond)),
      ...fullest,
      unreadableLine(unreadable),
    ],
  };
}

/** @param {string[]} mountPoints */
function unreadableLine([first, ...others]) {
  if (first === undefined) return null;
  const name = others.length > 0 ? `${first} and ${count(others.length)} more` : first;
  return cardLine(name, badge("degraded", "unreadable"));
}

/**
 * @param {MetricRecord[]} records
 * @returns {Card | null}
 */
function networkCard(records) {
  const links = outerInterfaces(records);
  if (links.length === 0) return null;
  const received = totalRate(links, "node_network_receive_bytes_total");
  const sent = totalRate(links, "node_network_transmit_bytes_total");
  return {
    scope: deviceNames(links),
    value: sumOf([received, sent]),
    describe: bytesPerSecond,
    meaning: "",
    lines: [
      cardLine("Received", orDash(received, bytesPerSecond)),
      cardLine("Sent", orDash(sent, bytesPerSecond)),
    ],
  };
}

/** @param {MetricRecord[]} devices */
function deviceNames(devices) {
  return devices.map(({ labels }) => labels.device).join(", ");
}
