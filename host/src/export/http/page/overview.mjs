// The first view: the machine, YARN and the containers, from one filtered read of the snapshot.

import { Unauthorized, getJson } from "./api.mjs";
import { ContainerTables } from "./container-tables.mjs";
import { CONTAINER_METRICS, readContainers } from "./containers.mjs";
import { byId, render, view } from "./dom.mjs";
import { Tracks } from "./history.mjs";
import { MACHINE_METRICS, machineCards } from "./machine.mjs";
import { readingPeriod } from "./pace.mjs";
import { Poller } from "./poller.mjs";
import { shortened } from "./units.mjs";
import { YARN_METRICS, YARN_PLUGINS, yarnFigures } from "./yarn.mjs";

/** @import { Report, Snapshot, Source } from "./replies.d.ts" */

const MACHINE_PLUGIN = "node-utilization";
const CONTAINER_PLUGIN = "container-usage";
const SHOWN_PLUGINS = [MACHINE_PLUGIN, CONTAINER_PLUGIN, ...YARN_PLUGINS];

/** More names than this might not fit into a query. */
const MAX_NAMED_SOURCES = 50;

export class Overview {
  #element = byId("overview-view", HTMLElement);
  #problem = byId("overview-problem", HTMLElement);
  #machine = byId("machine", HTMLElement);
  #yarn = byId("yarn", HTMLElement);
  #containers = new ContainerTables();
  #tracks = new Tracks();
  #poller;
  #visible = false;
  /** @type {Source[]} Those whose plugins have something to show here. */
  #sources = [];

  /** @param {() => void} onUnauthorized */
  constructor(onUnauthorized) {
    this.#poller = new Poller(
      (signal) => this.#ask(signal),
      (reports) => this.#show(reports),
      (error) => (error instanceof Unauthorized ? onUnauthorized() : this.#setProblem(error)),
    );
    this.forget();
  }

  /** @param {Source[]} sources */
  update(sources) {
    const before = outline(this.#sources);
    this.#sources = sources.filter(({ plugin }) => SHOWN_PLUGINS.includes(plugin.name));
    this.#poller.periodMs = readingPeriod(this.#sources);
    if (this.#visible && outline(this.#sources) !== before) this.#poller.restart();
  }

  start() {
    this.#visible = true;
    this.#poller.restart();
  }

  stop() {
    this.#visible = false;
    this.#poller.stop();
  }

  forget() {
    this.#sources = [];
    this.#tracks.clear();
    this.#setProblem(null);
    render(this.#machine, [view("p.empty", ["Loading…"])]);
    render(this.#yarn, []);
    this.#yarn.hidden = true;
    this.#containers.show({ running: [], ended: [] }, "Loading…");
  }

  /** @param {AbortSignal} signal */
  async #ask(signal) {
    const names = this.#sources.filter(isEnabled).map(({ name }) => name);
    if (names.length === 0) return [];
    const metrics = [...MACHINE_METRICS, ...CONTAINER_METRICS, ...YARN_METRICS];
    const query = new URLSearchParams(metrics.map((glob) => ["metric", glob]));
    // The daemon refreshes only the sources that are named.
    if (names.length <= MAX_NAMED_SOURCES) query.set("source", names.join(","));
    return /** @type {Snapshot} */ (await getJson(`v1/snapshot?${query}`, signal)).sources;
  }

  /** @param {Report[]} reports */
  #show(reports) {
    /** @param {string[]} plugins */
    const reportsOf = (...plugins) => {
      const sources = this.#sources.filter(({ plugin }) => plugins.includes(plugin.name));
      return reports.filter((report) => sources.some(({ name }) => name === report.name));
    };
    this.#setProblem(null);
    this.#showMachine(reportsOf(MACHINE_PLUGIN));
    this.#showYarn(reportsOf(...YARN_PLUGINS));
    const records = reportsOf(CONTAINER_PLUGIN).flatMap((report) => report.records);
    const absence = records.length > 0 ? null : this.#absence(CONTAINER_PLUGIN, "containers");
    this.#containers.show(readContainers(records), absence);
  }

  /** @param {Report[]} reports */
  #showMachine(reports) {
    const reporting = reports.filter(({ records }) => records.length > 0);
    if (reporting.length === 0) {
      const why = this.#absence(MACHINE_PLUGIN, "CPU, memory, disks or network");
      return render(this.#machine, [view("p.empty", [why])]);
    }
    const time = Date.parse(reporting[0].collected_at ?? "");
    const records = reporting.flatMap((report) => report.records);
    const cards = machineCards(records, (title, value) => this.#tracks.add(title, { time, value }));
    render(this.#machine, cards);
  }

  /** @param {Report[]} reports */
  #showYarn(reports) {
    const figures = yarnFigures(reports);
    this.#yarn.hidden = figures.length === 0;
    render(this.#yarn, [view("h2", ["YARN"]), view("dl", figures)]);
  }

  /**
   * Says why a plugin gives nothing to show.
   * @param {string} plugin
   * @param {string} subject
   */
  #absence(plugin, subject) {
    const source = this.#sources.filter(isEnabled).find((it) => it.plugin.name === plugin);
    if (source === undefined) return `No figures on ${subject}: ${plugin} is disabled.`;
    const { name, status, error, idle, warnings } = source;
    if (status === "starting") return `${name} is starting.`;
    if (error !== null) return `No figures on ${subject}: ${name} failed: ${shortened(error, 300)}`;
    const why = warnings.at(0) ?? idle ?? "Its config may leave these metrics out.";
    return `No figures on ${subject} from ${name}. ${shortened(why, 300)}`;
  }

  /** @param {Error | null} error */
  #setProblem(error) {
    this.#element.classList.toggle("outdated", error !== null);
    const title = view("strong.failed", ["Not current: "]);
    render(this.#problem, [error && view("p.notice", [title, `${error.message}. Trying again.`])]);
  }
}

/** @param {Source} source */
function isEnabled({ status }) {
  return status !== "disabled";
}

/**
 * Changes when a source starts, fails or goes, which the view shows without waiting for its turn.
 * @param {Source[]} sources
 */
function outline(sources) {
  return sources.map(({ name, status }) => `${name} ${status.replace("degraded", "ok")}`).join();
}
