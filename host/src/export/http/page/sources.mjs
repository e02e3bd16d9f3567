// The table of sources.

import { daemonNow } from "./api.mjs";
import { details } from "./details.mjs";
import { render, selectionEnds, view } from "./dom.mjs";
import { Tracks, meanRate } from "./history.mjs";
import { STATUSES, badge } from "./summary.mjs";
import { age, bytes, count, cpuPercent, seconds, shortened } from "./units.mjs";

/** @import { Source } from "./replies.d.ts" */

const SOURCE_COLUMNS = [
  ["name", "Source", "Press a name for its details"],
  ["state", "State", "How its last call went"],
  ["number.age", "Age", "Of its last report"],
  ["number.took", "Took", "The duration of its last collection"],
  ["number.cpu", "CPU", "Its share of one core; ~ marks an estimate from its totals"],
  ["number.memory", "Memory", "The plugin's memories and tables"],
  ["number.series", "Series", "Live series served"],
];

export class SourceTable {
  #table;
  /** @type {{source: Source, cpu: string}[]} In the order shown. */
  #rows = [];
  /** @type {Set<string>} */
  #open = new Set();
  #cpuSeconds = new Tracks();

  /** @param {HTMLTableElement} table */
  constructor(table) {
    this.#table = table;
    table.addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLButtonElement)) return;
      if (!this.#open.delete(target.value)) this.#open.add(target.value);
      this.draw();
    });
  }

  /** @param {Source[]} sources */
  show(sources) {
    const places = new Map(this.#rows.map(({ source }, place) => [source.name, place]));
    // The worst come first, but no row moves from under its reader.
    /** @type {(source: Source) => number} */
    const rank = this.#inUse()
      ? (source) => places.get(source.name) ?? places.size
      : (source) => STATUSES.indexOf(source.status);
    const sorted = sources.toSorted((a, b) => rank(a) - rank(b));
    this.#rows = sorted.map((source) => ({ source, cpu: this.#cpuShare(source) }));
    this.draw();
  }

  draw() {
    const now = daemonNow();
    const titles = SOURCE_COLUMNS.map(([classes, name, title]) =>
      view(`th.${classes}`, [name], { scope: "col", title }),
    );
    const bodies = this.#rows.map(({ source, cpu }) =>
      sourceRows(source, cpu, this.#open.has(source.name), now),
    );
    render(this.#table, [view("thead", [view("tr", titles)]), ...bodies]);
  }

  #inUse() {
    return (
      this.#rows.some(({ source }) => this.#open.has(source.name)) ||
      this.#table.querySelector(":focus-visible") !== null ||
      selectionEnds().some((end) => this.#table.contains(end))
    );
  }

  /** @param {Source} source */
  #cpuShare({ name, cost, limits }) {
    const points = this.#cpuSeconds.add(name, { time: performance.now(), value: cost.cpu_seconds });
    const measured = meanRate(points, 1000 * limits.interval_seconds);
    if (measured !== null) return cpuPercent(measured);
    const ticks = cost.collections + cost.missed_ticks;
    if (ticks === 0) return "–";
    return cpuPercent(cost.cpu_seconds / (ticks * limits.interval_seconds)).replace(/^\d/, "~$&");
  }
}

/**
 * @param {Source} source
 * @param {string} cpu
 * @param {boolean} open
 * @param {number} now
 */
function sourceRows(source, cpu, open, now) {
  const { name, status, collected_at: collected, cost } = source;
  const toggle = view("button.toggle", [name], { value: name, "aria-expanded": String(open) });
  const figures = [
    collected === null ? "–" : age(now - Date.parse(collected)),
    cost.duration_seconds === null ? "–" : seconds(cost.duration_seconds),
    cpu,
    bytes(cost.memory_bytes),
    count(cost.series),
  ];
  const cells = [
    view("th.name", [toggle], { scope: "row" }),
    view("td.state", [badge(status)]),
    ...figures.map((it, n) =>
      view(`td.${SOURCE_COLUMNS[n + 2][0]}`, [status === "disabled" ? null : it]),
    ),
  ];
  const across = { colspan: String(SOURCE_COLUMNS.length) };
  const why = open ? null : remark(source);
  const rows = [
    view("tr", cells),
    why ? view("tr.trouble", [view("td", [shortened(why, 200)], across)]) : null,
    open ? view("tr.details", [view("td", [details(source, now)], across)]) : null,
  ];
  return view("tbody", rows, { key: name, "data-status": status });
}

/**
 * The first thing that its details would say is wrong, or else why it is idle.
 * @param {Source} source
 * @returns {string | undefined}
 */
function remark({ error, warnings, requests, refused, idle }) {
  const lacks = [
    ...requests.map((it) => `Asks to ${it.words}`),
    ...refused.map((it) => `Refused: ${it.target}`),
  ];
  return error ?? warnings.at(0) ?? lacks.at(0) ?? (idle === null ? undefined : `Idle: ${idle}`);
}
