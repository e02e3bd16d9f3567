// The view of sources: how each is doing, and what it costs.

import { daemonNow } from "./api.mjs";
import { details } from "./details.mjs";
import { byId, onPress, render, view } from "./dom.mjs";
import { STATES, badge, stateOf } from "./states.mjs";
import { ListTable } from "./table.mjs";
import { age, bytes, count, cpuPercent, orDash, seconds, shortened } from "./units.mjs";

/** @import { View } from "./dom.mjs" */
/** @import { Source } from "./replies.d.ts" */
/** @import { Column } from "./table.mjs" */

/**
 * @param {string} title
 * @param {string} help
 * @param {(source: Source) => number | null} measure
 * @param {(value: number) => string} describe
 * @returns {Column<Source>}
 */
function costColumn(title, help, measure, describe) {
  /** @param {Source} source */
  const sortKey = (source) => (source.status === "disabled" ? null : measure(source));
  /** @param {Source} source */
  const cell = (source) =>
    source.status === "disabled" ? [] : [orDash(measure(source), describe)];
  return { name: title.toLowerCase(), title, help, sortKey, cell };
}

/** @param {Source} source */
function reportAge({ collected_at: collected }) {
  return collected === null ? null : daemonNow() - Date.parse(collected);
}

const COST_COLUMNS = [
  costColumn("Age", "The age of its last report", reportAge, age),
  costColumn("Took", "How long its last call took", ({ cost }) => cost.duration_seconds, seconds),
  costColumn("CPU", "Its share of one core", ({ cost }) => cost.cpu_share, cpuPercent),
  costColumn("Memory", "The plugin's memories and tables", ({ cost }) => cost.memory_bytes, bytes),
  costColumn("Series", "Live series served", ({ cost }) => cost.series, count),
];

export class SourceView {
  /** @type {string | null} The one state that is listed, if the reader has chosen one. */
  chosenState = null;
  #filter = byId("source-filter", HTMLInputElement);
  #choice = byId("chosen-state", HTMLElement);
  #table;
  #visible = false;
  /** @type {Source[]} */
  #sources = [];
  /** @type {Set<string>} */
  #open = new Set();

  constructor() {
    const element = byId("sources", HTMLElement);
    /** @type {Column<Source>[]} */
    const columns = [
      {
        name: "name",
        title: "Source",
        help: "Press a name for its details",
        isText: true,
        sortKey: ({ name }) => name,
        cell: ({ name }) => [this.#toggle(name)],
      },
      {
        name: "state",
        title: "State",
        help: "The worst come first",
        isText: true,
        sortKey: (source) => STATES.indexOf(stateOf(source)),
        cell: (source) => [badge(stateOf(source))],
      },
      ...COST_COLUMNS,
    ];
    this.#table = new ListTable(element, this.#filter, {
      label: "Sources",
      columns,
      sortedBy: "state",
      pageSize: 50,
      key: ({ name }) => name,
      text: (source) =>
        [source.name, source.plugin.name, stateOf(source), remark(source)].join(" "),
      body: (source, row) => this.#body(source, row, columns.length),
    });
    onPress(element, "details", (name) => {
      if (!this.#open.delete(name)) this.#open.add(name);
      this.#draw();
    });
  }

  /** @param {Source[]} sources */
  update(sources) {
    this.#sources = sources;
    this.#draw();
  }

  start() {
    this.#visible = true;
    this.#draw();
  }

  stop() {
    this.#visible = false;
  }

  forget() {
    this.#sources = [];
    this.#filter.value = "";
    this.#table.show([], null);
  }

  /** @param {string | null} state Lists only the sources in this state, or with null all. */
  choose(state) {
    this.#narrow(state, "");
  }

  /** @param {string} name Lists this failed source, and opens it. */
  reveal(name) {
    this.#open = new Set([name]);
    this.#narrow("failed", name);
  }

  /**
   * @param {string | null} state
   * @param {string} words
   */
  #narrow(state, words) {
    this.chosenState = state;
    this.#filter.value = words;
    this.#draw();
    this.#table.rewind();
  }

  #draw() {
    if (!this.#visible) return;
    const state = this.chosenState;
    const listed = this.#sources.filter((source) => state === null || stateOf(source) === state);
    this.#table.show(listed, state === null ? "There are no sources." : `No source is ${state}.`);
    const showAll = (/** @type {string} */ value) => [
      view("span.quiet", [`Only ${value}`]),
      view("button", ["Show all"], { name: "state", value }),
    ];
    render(this.#choice, state === null ? [] : showAll(state));
  }

  /** @param {string} name */
  #toggle(name) {
    const expanded = String(this.#open.has(name));
    return view("button.toggle", [name], {
      name: "details",
      value: name,
      "aria-expanded": expanded,
    });
  }

  /**
   * @param {Source} source
   * @param {View} row
   * @param {number} width
   */
  #body(source, row, width) {
    const across = { colspan: String(width) };
    const open = this.#open.has(source.name);
    const why = open ? null : remark(source);
    const rows = [
      row,
      why ? view("tr.trouble", [view("td", [shortened(why, 200)], across)]) : null,
      open ? view("tr.details", [view("td", [details(source, daemonNow())], across)]) : null,
    ];
    return view("tbody", rows, { "data-state": stateOf(source) });
  }
}

/**
 * The first thing that its details would say is wrong, or else why it is idle.
 * @param {Source} source
 * @returns {string | undefined}
 */
function remark({ error, warnings, requests, refused, idle }) {
  const lacks = [
    ...requests.map(({ words }) => `Asks to ${words}`),
    ...refused.map(({ target }) => `Refused: ${target}`),
  ];
  return error ?? warnings.at(0) ?? lacks.at(0) ?? idle ?? undefined;
}
