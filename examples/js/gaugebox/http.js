// One HTTP request, with no promise and no redirect. `fetch` has both.

import { ask, host, withoutSecrets } from "./host.js";
import { bytesOf, namesAndValues, text } from "./values.js";

/** @import { Table } from "./values.js" */

/**
 * Gives the response, whatever its status.
 * @param {string} method @param {string} url @param {Table} headers
 * @param {string | Uint8Array} body
 */
export const request = (method, url, headers = {}, body = "") =>
  send({
    method: text(method),
    url: text(url),
    headers: namesAndValues(headers),
    body: bytesOf("a body", body),
    timeoutMs: 0,
  });

/** @param {string} url @param {Table} headers */
export const get = (url, headers = {}) => request("GET", url, headers);

/** @param {import("./wit.js").HttpRequest} message */
export const send = (message) => ask(withoutSecrets(message.url), () => host.sendRequest(message));
