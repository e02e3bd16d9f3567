// The search field, its place in the URL, and its results.

import { Unauthorized, daemonNow, getJson } from "./api.mjs";
import { byId, render, view } from "./dom.mjs";
import { Tracks } from "./history.mjs";
import { foundText, metricRows } from "./metrics.mjs";
import { Poller } from "./poller.mjs";

/** @import { Found } from "./replies.d.ts" */

const DEBOUNCE_MS = 200;

export class Search {
  #field = byId("query", HTMLInputElement);
  #found = byId("found", HTMLElement);
  #table = byId("metrics", HTMLTableElement);
  #tracks = new Tracks();
  #poller;
  #running = false;
  /** The query that the table answers. */
  #answered = "";

  /** @param {() => void} onUnauthorized */
  constructor(onUnauthorized) {
    this.#poller = new Poller(
      (signal) => this.#ask(signal),
      (found) => this.#show(found),
      (error) => (error instanceof Unauthorized ? onUnauthorized() : this.#fail(error)),
    );
    this.#readFragment();
    this.#field.addEventListener("input", () => this.#poller.restart(DEBOUNCE_MS));
    addEventListener("hashchange", () => {
      this.#readFragment();
      if (this.#running) this.#poller.restart();
    });
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.metaKey || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      this.#focus();
    });
    byId("to-search", HTMLButtonElement).addEventListener("click", () => this.#focus());
  }

  /** Does nothing if it runs already. */
  start() {
    if (!this.#running) this.#poller.restart();
    this.#running = true;
  }

  /** Also forgets all that it has found. */
  stop() {
    this.#running = false;
    this.#poller.stop();
    this.#tracks.clear();
    render(this.#found, []);
    render(this.#table, []);
  }

  #focus() {
    this.#field.focus();
    this.#field.select();
    this.#field.scrollIntoView();
  }

  #readFragment() {
    this.#field.value = new URLSearchParams(location.hash.slice(1)).get("q") ?? "";
  }

  /** @param {AbortSignal} signal */
  async #ask(signal) {
    const parameters = new URLSearchParams({ q: this.#field.value });
    const url = new URL(location.href);
    url.hash = this.#field.value === "" ? "" : String(parameters);
    if (url.href !== location.href) history.replaceState(null, "", url);
    return /** @type {Found} */ (await getJson(`v1/search?${parameters}`, signal));
  }

  /** @param {Found} found */
  #show(found) {
    this.#answered = this.#field.value;
    render(this.#found, [foundText(found)]);
    render(this.#table, metricRows(found.matches, this.#tracks, daemonNow()));
  }

  /** @param {Error} error */
  #fail(error) {
    render(this.#found, [view("span.failed", [`Not current: ${error.message}`])]);
    if (this.#answered !== this.#field.value) render(this.#table, []);
  }
}
