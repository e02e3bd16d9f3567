// The line that names the failed sources. It stays in view, wherever the reader has scrolled to.

import { onPress, render, view } from "./dom.mjs";
import { badge } from "./states.mjs";
import { count, shortened } from "./units.mjs";

/** @import { Source } from "./replies.d.ts" */

export class FailureLine {
  #element;
  /** @type {Set<string>} In the order in which the page saw them fail. */
  #names = new Set();

  /**
   * @param {HTMLElement} element
   * @param {(name: string) => void} open
   */
  constructor(element, open) {
    this.#element = element;
    onPress(element, "source", open);
  }

  /** @param {Source[]} sources */
  show(sources) {
    const failed = sources.filter(({ status }) => status === "failed");
    const errors = new Map(failed.map(({ name, error }) => [name, error ?? ""]));
    this.#names = new Set([...this.#names, ...errors.keys()].filter((name) => errors.has(name)));
    const newest = [...this.#names].at(-1);
    if (newest === undefined) return render(this.#element, []);

    const others = failed.length - 1;
    const parts = [
      view("button", [badge("failed", `${newest} failed`)], { name: "source", value: newest }),
      view("span.why", [shortened(errors.get(newest) ?? "", 300)]),
      others > 0
        ? view("button", [`and ${count(others)} more`], { name: "state", value: "failed" })
        : null,
    ];
    render(this.#element, [view("p", parts)]);
  }
}
