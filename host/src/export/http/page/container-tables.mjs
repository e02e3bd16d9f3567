// The tables of the containers that run, and of those that have just ended.

import { daemonNow } from "./api.mjs";
import { byId, onPress, render, view } from "./dom.mjs";
import { meter } from "./meter.mjs";
import { shareOf } from "./records.mjs";
import { badge } from "./states.mjs";
import { ListTable } from "./table.mjs";
import { bytes, count, cpuPercent, orDash, relative, shortened, wholePercent } from "./units.mjs";

/** @import { Container } from "./containers.mjs" */
/** @import { Child } from "./dom.mjs" */
/** @import { Column } from "./table.mjs" */

/** @type {Column<Container>} */
const NAME_COLUMN = {
  name: "name",
  title: "Name",
  help: "Press a name for all its series",
  isText: true,
  sortKey: ({ name }) => name,
  cell: ({ id, name, origin }) => {
    const search = new URLSearchParams({ q: `{id=${JSON.stringify(id)}}` });
    const link = view("a", [shortened(name, 200)], {
      href: `#${search}`,
      title: `${name} (${id})`,
    });
    return [link, " ", view("small.quiet", [shortened(origin, 200)])];
  },
};

/** @type {Column<Container>} */
const PEAK_COLUMN = {
  name: "peak",
  title: "Peak",
  help: "The most memory that it has held, with its page cache",
  sortKey: ({ peak }) => peak,
  cell: ({ peak, mayBeLow }) => [mayBeLow && peak !== null ? "≥ " : null, orDash(peak, bytes)],
};

/** @type {Column<Container>} */
const OOM_COLUMN = {
  name: "kills",
  title: "OOM kills",
  help: "Its processes that were killed for lack of memory",
  sortKey: ({ oomKills }) => oomKills,
  cell: ({ oomKills }) => [
    oomKills ? badge("failed", count(oomKills)) : view("span.quiet", [orDash(oomKills, count)]),
  ],
};

/** @type {Column<Container>[]} */
const RUNNING_COLUMNS = [
  NAME_COLUMN,
  {
    name: "cpu",
    title: "CPU",
    help: "100% is one core",
    sortKey: ({ cpu }) => cpu,
    cell: ({ cpu }) => [orDash(cpu, cpuPercent)],
  },
  {
    name: "memory",
    title: "Memory",
    help: "Its working set",
    sortKey: ({ memory }) => memory,
    cell: ({ memory }) => [orDash(memory, bytes)],
  },
  {
    name: "limit",
    title: "Of limit",
    help: "Its working set, as a share of its memory limit",
    sortKey: ({ memory, limit }) => shareOf(memory, limit),
    cell: ({ memory, limit }) => {
      if (limit === null) return [view("span.quiet", ["–"])];
      const share = shareOf(memory, limit);
      const whole = view("small.quiet", [` of ${bytes(limit)}`]);
      return [view("div", [meter(share), view("span", [orDash(share, wholePercent)]), whole])];
    },
  },
  PEAK_COLUMN,
  OOM_COLUMN,
];

/** @type {Column<Container>[]} */
const ENDED_COLUMNS = [
  NAME_COLUMN,
  {
    name: "ended",
    title: "Ended",
    help: "When it was found to be gone",
    sortKey: ({ endedAt }) => endedAt,
    cell: ({ endedAt }) => [orDash(endedAt, (time) => relative(time, daemonNow()))],
  },
  PEAK_COLUMN,
  OOM_COLUMN,
];

export class ContainerTables {
  #kinds = byId("kinds", HTMLElement);
  #runningTable = containerTable("containers", "Running", RUNNING_COLUMNS, "cpu", 20);
  #endedTable = containerTable("ended", "Just ended", ENDED_COLUMNS, "ended", 10);
  /** @type {string | null} Null until the reader chooses. */
  #chosenKind = null;
  /** @type {{running: Container[], ended: Container[]}} */
  #all = { running: [], ended: [] };
  /** @type {Child} */
  #absence = null;

  constructor() {
    onPress(this.#kinds, "kind", (kind) => {
      this.#chosenKind = kind;
      this.#draw();
      this.#runningTable.rewind();
      this.#endedTable.rewind();
    });
  }

  /**
   * @param {{running: Container[], ended: Container[]}} all
   * @param {Child} absence Why nothing is reported, if the source is the cause.
   */
  show(all, absence) {
    this.#all = all;
    this.#absence = absence;
    this.#draw();
  }

  #draw() {
    const { running, ended } = this.#all;
    const kinds = new Set([...running, ...ended].map(kindOf));
    const usual = kinds.has("service") && !kinds.has("container") ? "service" : "container";
    const shown = this.#chosenKind ?? usual;
    /** @type {(all: Container[], kind: string) => Container[]} */
    const ofKind = (all, kind) => all.filter((container) => kindOf(container) === kind);
    const choices = ["container", "service"].map((kind) => {
      const number = ofKind(running, kind).length;
      const attributes = { name: "kind", value: kind, "aria-pressed": String(kind === shown) };
      return view(
        "button.choice",
        [`${count(number)} ${kind}${number === 1 ? "" : "s"}`],
        attributes,
      );
    });
    render(this.#kinds, this.#absence === null ? choices : []);
    this.#runningTable.show(ofKind(running, shown), this.#absence ?? `No ${shown} is running.`);
    const noneEnded = this.#absence === null ? `No ${shown} has just ended.` : "Not reported";
    this.#endedTable.show(ofKind(ended, shown), noneEnded);
  }
}

/** @param {Container} container */
function kindOf({ isService }) {
  return isService ? "service" : "container";
}

/**
 * @param {string} id
 * @param {string} label
 * @param {Column<Container>[]} columns
 * @param {string} sortedBy
 * @param {number} pageSize
 */
function containerTable(id, label, columns, sortedBy, pageSize) {
  return new ListTable(byId(id, HTMLElement), byId("container-filter", HTMLInputElement), {
    label,
    columns,
    sortedBy,
    pageSize,
    key: ({ key }) => key,
    text: ({ text }) => text,
  });
}
