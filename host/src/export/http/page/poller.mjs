// Repeats a request while the tab is visible, one at a time.

const PERIOD_MS = 2000;

/** The pause is at least this many times as long as the work, to spare a busy daemon. */
const REST_FACTOR = 4;
const MAX_PAUSE_MS = 10_000;

/** @template T */
export class Poller {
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
    const rest = Math.min(REST_FACTOR * (performance.now() - start), MAX_PAUSE_MS);
    this.#timer = setTimeout(() => this.#poll(), Math.max(PERIOD_MS, rest));
  }
}
