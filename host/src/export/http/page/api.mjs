// Requests to the daemon, the token that they carry, and the daemon's clock.

const PATIENCE_MS = 10_000;

/** The daemon serves the page only at its root, so any path is a proxy's prefix. */
const root = location.origin + location.pathname.replace(/\/?$/, "/");

/** Behind a proxy, daemons share an origin. */
const tokenKey = `gaugebox-token ${root}`;

/** @type {string | null} */
let token = withStorage((storage) => storage.getItem(tokenKey));

let clock = { daemon: Date.now(), page: performance.now() };

export class Unauthorized extends Error {}

/** The daemon is there, and its message says what is wrong with the request. */
export class BadRequest extends Error {}

/**
 * @template T
 * @param {(storage: Storage) => T} use
 */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    // Where the browser forbids storage, the token lasts until a reload.
    return null;
  }
}

export function hasToken() {
  return token !== null;
}

/** @param {string | null} value */
export function setToken(value) {
  token = value;
  withStorage((it) => (value === null ? it.removeItem(tokenKey) : it.setItem(tokenKey, value)));
}

/** The time by the daemon's clock, in milliseconds. The browser's may be far off. */
export function daemonNow() {
  return clock.daemon + performance.now() - clock.page;
}

/** @param {Response} reply */
function setClock(reply) {
  const date = Date.parse(reply.headers.get("date") ?? "");
  if (Number.isNaN(date)) return;
  // The header is cut to a whole second. An estimate within that second is the better one.
  const daemon = Math.min(Math.max(daemonNow(), date), date + 1000);
  clock = { daemon, page: performance.now() };
}

/**
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<unknown>}
 */
export async function getJson(path, signal) {
  const timeout = AbortSignal.timeout(PATIENCE_MS);
  const unanswered = () => {
    const how = timeout.aborted ? `gave no answer in ${PATIENCE_MS / 1000} s` : "cannot be reached";
    throw new Error(`gaugebox ${how}`);
  };
  const reply = await fetch(root + path, {
    headers: token === null ? {} : { authorization: `Bearer ${token}` },
    cache: "no-store",
    signal: AbortSignal.any([signal, timeout]),
  }).catch(unanswered);
  const text = await reply.text().catch(unanswered);
  if (reply.status === 401) throw new Unauthorized();

  const body = parseJson(text);
  if (reply.status === 400 && body?.error) throw new BadRequest(body.error);
  if (!reply.ok) throw new Error(body?.error ?? `the reply had the status ${reply.status}`);
  if (body === null) throw new Error("the reply is not gaugebox's");
  setClock(reply);
  return body;
}

/**
 * @param {string} text
 * @returns {{error?: string} | null}
 */
function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
