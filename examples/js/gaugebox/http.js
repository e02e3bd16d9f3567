// One HTTP request, with no promise and no redirect. `fetch` has both.

import { ask, host, withoutSecrets } from "./host.js";
import { bytesOf, namesAndValues, text } from "./values.js";

/** @import { Table } from "./values.js" */

/**
 * Gives the response, whatever its status.
 * @param {string} method @param {string} url @param {Table} headers
 * @param {string | Uint8Array} body
 */
export function request(method, url, headers = {}, body = "") {
  const message = {
    method: text(method),
    url: text(url),
    headers: namesAndValues(headers),
    body: bytesOf("a body", body),
    timeoutMs: 0,
  };
  return ask(withoutSecrets(message.url), () => host.sendRequest(message));
}

/** @param {string} url @param {Table} headers */
export const get = (url, headers = {}) => request("GET", url, headers);
