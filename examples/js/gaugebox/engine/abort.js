// The web's AbortController and AbortSignal.

/** @typedef {(event: { type: string, target: AbortSignal }) => void} Listener */

export class AbortSignal {
  aborted = false;
  /** @type {unknown} */
  reason;
  /** @type {Listener | null} */
  onabort = null;
  /** When it times out, by `performance.now()`. `fetch` tells the host. */
  deadline = Infinity;
  /** @type {Set<Listener>} */
  #listeners = new Set();

  /** @param {unknown} [reason] */
  static abort(reason) {
    return AbortSignal.fire(new AbortSignal(), reason);
  }

  /** @param {number} delayMs */
  static timeout(delayMs) {
    const signal = new AbortSignal();
    signal.deadline = performance.now() + delayMs;
    const reason = new DOMException(`timed out after ${delayMs} ms`, "TimeoutError");
    setTimeout(() => AbortSignal.fire(signal, reason), delayMs);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const joint = new AbortSignal();
    for (const signal of signals) {
      joint.deadline = Math.min(joint.deadline, signal.deadline);
      const follow = () => AbortSignal.fire(joint, signal.reason);
      if (signal.aborted) follow();
      else signal.addEventListener("abort", follow);
    }
    return joint;
  }

  /** @param {AbortSignal} signal @param {unknown} reason */
  static fire(signal, reason = new DOMException("it was aborted", "AbortError")) {
    if (signal.aborted) return signal;
    signal.aborted = true;
    signal.reason = reason;
    for (const listener of [signal.onabort, ...signal.#listeners]) {
      listener?.call(signal, { type: "abort", target: signal });
    }
    return signal;
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  /** @param {string} type @param {Listener} listener */
  addEventListener(type, listener) {
    if (type === "abort") this.#listeners.add(listener);
  }

  /** @param {string} type @param {Listener} listener */
  removeEventListener(type, listener) {
    if (type === "abort") this.#listeners.delete(listener);
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    AbortSignal.fire(this.signal, reason);
  }
}
