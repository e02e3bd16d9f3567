// The view of metrics: the search field, its place in the URL, and its results.

import { BadRequest, Unauthorized, daemonNow, getJson } from "./api.mjs";
import { byId, onPress, render, view } from "./dom.mjs";
import { Tracks } from "./history.mjs";
import { foundText, metricRows } from "./metrics.mjs";
import { readingPeriod } from "./pace.mjs";
import { Poller } from "./poller.mjs";

/** @import { Found, Source } from "./replies.d.ts" */

const DEBOUNCE_MS = 300;

export class Search {
  #field = byId("query", HTMLInputElement);
  #found = byId("found", HTMLElement);
  #table = byId("metrics", HTMLTableElement);
  #link = byId("to-metrics", HTMLAnchorElement);
  #tracks = new Tracks();
  #poller;
  #order = "name";
  /** The query that the table answers. */
  #answered = "";

  /** @param {() => void} onUnauthorized */
  constructor(onUnauthorized) {
    this.#poller = new Poller(
      (signal) => this.#ask(signal),
      (found) => this.#show(found),
      (error) => (error instanceof Unauthorized ? onUnauthorized() : this.#fail(error)),
    );
    this.#field.addEventListener("input", () => this.#poller.restart(DEBOUNCE_MS));
    onPress(this.#table, "sort", (order) => {
      this.#order = order;
      this.#poller.restart();
    });
  }

  /** @param {Source[]} sources */
  update(sources) {
    this.#poller.periodMs = readingPeriod(sources);
  }

  /** Runs the search that the URL holds. */
  start() {
    const fragment = new URLSearchParams(location.hash.slice(1));
    const order = fragment.get("sort");
    this.#field.value = fragment.get("q") ?? "";
    this.#order = order === "value" || order === "rate" ? order : "name";
    if (this.#answered !== this.#field.value) this.#clear();
    this.#poller.restart();
  }

  stop() {
    this.#poller.stop();
  }

  forget() {
    this.#tracks.clear();
    this.#clear();
  }

  focus() {
    this.#field.focus();
    this.#field.select();
  }

  #clear() {
    render(this.#found, []);
    render(this.#table, []);
  }

  /** @param {AbortSignal} signal */
  async #ask(signal) {
    const parameters = new URLSearchParams({ q: this.#field.value });
    if (this.#order !== "name") parameters.set("sort", this.#order);
    this.#link.hash = String(parameters);
    if (this.#link.hash !== location.hash) history.replaceState(null, "", this.#link.hash);
    return /** @type {Found} */ (await getJson(`v1/search?${parameters}`, signal));
  }

  /** @param {Found} found */
  #show(found) {
    this.#answered = this.#field.value;
    this.#table.classList.remove("outdated");
    render(this.#found, [foundText(found)]);
    render(this.#table, metricRows(found.matches, this.#order, this.#tracks, daemonNow()));
  }

  /** @param {Error} error */
  #fail(error) {
    this.#table.classList.add("outdated");
    if (error instanceof BadRequest) {
      // Most selectors are malformed until their last character, so this is a hint and no alarm.
      render(this.#found, [error.message]);
      this.#poller.stop();
      return;
    }
    render(this.#found, [view("span.failed", [`Not current: ${error.message}`])]);
    if (this.#answered !== this.#field.value) render(this.#table, []);
  }
}
