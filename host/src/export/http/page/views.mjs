// Shows the one view that the URL's fragment names. Only that view asks the daemon for metrics.

import { byId } from "./dom.mjs";

/** @import { Source } from "./replies.d.ts" */
/** @typedef {"overview" | "sources" | "metrics"} ViewName */

/**
 * @typedef {object} PageView
 * @property {(sources: Source[]) => void} update Takes each new list of sources, shown or not.
 * @property {() => void} start
 * @property {() => void} stop
 * @property {() => void} forget Drops all that came from the daemon.
 */

/** @returns {ViewName} */
function viewInUrl() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (fragment.has("q")) return "metrics";
  return fragment.has("sources") ? "sources" : "overview";
}

export class Views {
  #views;
  /** @type {ViewName | null} Null until the daemon has answered. */
  #shown = null;

  /** @param {Record<ViewName, PageView>} views */
  constructor(views) {
    this.#views = views;
    addEventListener("hashchange", () => {
      if (this.#shown !== null) this.#followUrl();
    });
  }

  /** @param {Source[]} sources */
  update(sources) {
    for (const pageView of Object.values(this.#views)) pageView.update(sources);
    if (this.#shown === null) this.#followUrl();
  }

  /**
   * Shows a view at once, which following its link would not, so that it can take the focus.
   * @param {ViewName} name
   */
  open(name) {
    if (this.#shown === null || this.#shown === name) return;
    history.pushState(null, "", byId(`to-${name}`, HTMLAnchorElement).hash);
    this.#followUrl();
  }

  /** @param {ViewName} name */
  isShown(name) {
    return this.#shown === name;
  }

  forget() {
    this.#shown = null;
    for (const pageView of Object.values(this.#views)) {
      pageView.stop();
      pageView.forget();
    }
  }

  #followUrl() {
    this.#shown = viewInUrl();
    for (const [name, pageView] of Object.entries(this.#views)) {
      const isShown = name === this.#shown;
      byId(`${name}-view`, HTMLElement).hidden = !isShown;
      byId(`to-${name}`, HTMLElement).ariaCurrent = isShown ? "page" : null;
      if (isShown) pageView.start();
      else pageView.stop();
    }
    scrollTo(0, 0);
  }
}
