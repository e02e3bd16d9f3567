// Requests that the host works on side by side, each with a promise.

import { HostError, ask, host, withoutSecrets } from "./host.js";

/** @import { HttpRequest, HttpResponse, Answer, Result } from "./wit.js" */

/** Half of the default `max-open-files`, past which the host would refuse a request. */
const MOST_AT_ONCE = 32;

/** By the task's id. @type {Map<number, (outcome: Result<Answer>) => void>} */
const underWay = new Map();

/** Under Node, which has no event loop of ours, a test's host sets this. */
export const hooks = { afterStart() {} };

/** @param {HttpRequest} request @returns {Promise<HttpResponse>} */
export function start(request) {
  if (underWay.size === MOST_AT_ONCE) settleNext();
  const subject = withoutSecrets(request.url);
  const id = ask(subject, () => host.startRequest(request));
  hooks.afterStart();
  return new Promise((resolve, reject) => {
    underWay.set(id, (outcome) => {
      if (outcome.tag === "err") reject(new HostError(subject, outcome.val));
      else if (outcome.val.tag === "response") resolve(outcome.val.val);
    });
  });
}

/** Waits for the first request to finish, and settles its promise. False if none is under way. */
export function settleNext() {
  const finished = underWay.size > 0 && host.waitForTask([...underWay.keys()]);
  if (!finished) return false;
  underWay.get(finished.id)?.(finished.outcome);
  underWay.delete(finished.id);
  return true;
}
