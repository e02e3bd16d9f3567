// Repeats a request while the tab is visible, one at a time.

import { daemonNow } from "./api.mjs";
import { SHORTEST_PERIOD_MS, pauseAfter } from "./pace.mjs";

/** @template T */
export class Poller {
  periodMs = SHORTEST_PERIOD_MS;
  #ask;
  #show;
  #fail;
  #timer = 0;
  #due = false;
  /** Aborted when the replies to the requests so far are no longer wanted. */
  #round = new AbortController();

  /**
   * @param {(signal: AbortSignal) => Promise<T>} ask
   * @param {(reply: T) => void} show
   * @param {(error: Error) => void} fail
   */
  constructor(ask, show, fail) {
    this.#ask = ask;
    this.#show = show;
    this.#fail = fail;
    document.addEventListener("visibilitychange", () => {
      if (this.#due) void this.#poll();
    });
  }

  /** Asks afresh, and drops any request under way. */
  restart(delayMs = 0) {
    this.stop();
    this.#round = new AbortController();
    this.#timer = setTimeout(() => this.#poll(), delayMs);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#due = false;
    this.#round.abort();
  }

  async #poll() {
    this.#due = document.hidden;
    if (this.#due) return;
    const { signal } = this.#round;
    const start = performance.now();
    try {
      const reply = await this.#ask(signal);
      if (!signal.aborted) this.#show(reply);
    } catch (error) {
      if (!signal.aborted) this.#fail(error instanceof Error ? error : new Error(String(error)));
    }
    if (signal.aborted) return;
    const pause = pauseAfter(daemonNow(), this.periodMs, performance.now() - start);
    this.#timer = setTimeout(() => this.#poll(), pause);
  }
}
