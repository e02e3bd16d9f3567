// The web's fetch. Each hop is a request of its own, so the host checks each against the grants.

import { HostError, withoutSecrets } from "./host.js";
import { Request, Response } from "./messages.js";
import { start } from "./tasks.js";
import { text, u32 } from "./values.js";

const MOST_REDIRECTS = 20;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const CREDENTIAL_HEADERS = ["authorization", "cookie", "proxy-authorization", "host"];
const BODY_HEADERS = ["content-encoding", "content-language", "content-length", "content-type"];
/** Stands for the server of `unix:/SOCKET:/PATH` while that is parsed. */
const SOCKET_ORIGIN = "http://localhost";

/** @param {string | URL | Request} input @param {RequestInit} [init] */
export async function fetch(input, init) {
  // After an await, an error's own stack no longer holds the caller's line.
  const { stack = "" } = new Error();
  try {
    return await follow(new Request(input, init));
  } catch (error) {
    if (error instanceof Error)
      Reflect.set(
        error,
        "stack",
        stack.replace(/^Error/, () => `${error}`),
      );
    throw error;
  }
}

/** Sends a request, and another for each redirect. @param {Request} request */
async function follow(request) {
  const { headers, redirect, signal } = request;
  let method = request.method;
  let body = Request.contentOf(request);
  let target = Target.parse(request.url);

  for (let redirects = 0; ; redirects++) {
    const response = await exchange(method, target.href, headers, body, signal);
    const { status } = response;
    const location = REDIRECT_STATUSES.includes(status) ? response.headers.get("location") : null;
    if (location === null || redirect === "manual") {
      return Object.assign(response, { url: target.href, redirected: redirects > 0 });
    }
    if (redirect === "error") throw failure(target.href, "it redirects");
    if (redirects === MOST_REDIRECTS) throw failure(request.url, "too many redirects");

    const next = target.follow(location);
    if (next.server !== target.server) CREDENTIAL_HEADERS.forEach((name) => headers.delete(name));
    if (status === 303 ? method !== "HEAD" : status < 303 && method === "POST") {
      method = "GET";
      body = null;
      BODY_HEADERS.forEach((name) => headers.delete(name));
    }
    target = next;
  }
}

/**
 * @param {string} method @param {string} url @param {Headers} headers
 * @param {Uint8Array | null} body @param {AbortSignal & { deadline?: number }} signal
 */
async function exchange(method, url, headers, body, signal) {
  signal.throwIfAborted();
  // No timer can fire while the host waits, so the host is told the signal's deadline.
  const leftMs = (signal.deadline ?? Infinity) - performance.now();
  const hasDeadline = leftMs < Infinity;
  try {
    const reply = await start({
      method,
      url,
      headers: [...headers].map(([name, value]) => ({ name: text(name), value: text(value) })),
      body: body ?? new Uint8Array(),
      timeoutMs: hasDeadline ? u32("a timeout", Math.max(leftMs, 1)) : 0,
    });
    signal.throwIfAborted();
    const response = new Response(reply.body, { status: reply.status });
    for (const { name, value } of reply.headers) response.headers.append(name, value);
    return response;
  } catch (error) {
    const isTimeout = hasDeadline && error instanceof HostError && error.kind === "timed-out";
    throw isTimeout ? new DOMException(error.message, "TimeoutError") : error;
  }
}

/** Where a request goes: a URL, and the Unix socket that serves it, if one does. */
class Target {
  /** @param {URL} url @param {string | undefined} socket */
  constructor(url, socket) {
    this.url = url;
    this.socket = socket;
    this.server = socket ?? url.origin;
    url.hash = "";
    this.href = socket ? `${socket}:${url.pathname}${url.search}` : url.href;
  }

  /** @param {string} href */
  static parse(href) {
    const [, socket, path = ""] = href.match(/^(unix:\/[^:]*)(?::(\/.*)?)?$/s) ?? [];
    const url = httpUrl(socket ? SOCKET_ORIGIN + path : href);
    if (!url) throw failure(href, "not a URL of http:, https: or unix:/SOCKET:/PATH");
    return new Target(url, socket);
  }

  /** A server can lead to no socket but its own. @param {string} location */
  follow(location) {
    const url = httpUrl(location, this.url);
    if (!url) throw failure(this.href, "it redirects to what is not an HTTP URL");
    return new Target(url, url.origin === SOCKET_ORIGIN ? this.socket : undefined);
  }
}

/** @param {string} href @param {URL} [base] */
function httpUrl(href, base) {
  const url = URL.canParse(href, base) ? new URL(href, base) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/** @param {string} url @param {string} why */
const failure = (url, why) => new TypeError(`${withoutSecrets(url)}: ${why}`);
