// Ties the parts together, and moves between live data, stale data and asking for a token.

import { Unauthorized, daemonNow, getJson, hasToken, setToken } from "./api.mjs";
import { byId, render, view } from "./dom.mjs";
import { Poller } from "./poller.mjs";
import { Search } from "./search.mjs";
import { SourceTable } from "./sources.mjs";
import { badge, summary } from "./summary.mjs";
import { age } from "./units.mjs";

/** @import { SourceList } from "./replies.d.ts" */

const page = {
  freshness: byId("freshness", HTMLElement),
  forget: byId("forget", HTMLButtonElement),
  outage: byId("outage", HTMLElement),
  signIn: byId("sign-in", HTMLFormElement),
  token: byId("token", HTMLInputElement),
  refusal: byId("refusal", HTMLElement),
  status: byId("status", HTMLElement),
  summary: byId("summary", HTMLElement),
};
const sourceTable = new SourceTable(byId("sources", HTMLTableElement));
const search = new Search(onRefused);
const sourcePoller = new Poller(
  async (signal) => /** @type {SourceList} */ (await getJson("v1/sources", signal)),
  showLive,
  (error) => (error instanceof Unauthorized ? onRefused() : showStale(error)),
);

/** @type {{list: SourceList, at: number} | null} */
let lastReply = null;

/** @param {string | null} alarm */
function setTitle(alarm) {
  document.title = `${alarm === null ? "" : `(${alarm}) `}gaugebox ${location.host}`;
}

/** @param {string | null} message */
function setOutage(message) {
  document.body.classList.toggle("stale", message !== null);
  const title = view("strong.failed", [lastReply === null ? "No data: " : "Stale data: "]);
  render(page.outage, [message && view("p.notice", [title, `${message}. Trying again.`])]);
}

/** @param {SourceList} list */
function showLive(list) {
  render(page.summary, summary(list, daemonNow()));
  sourceTable.show(list.sources);
  lastReply = { list, at: daemonNow() };
  setOutage(null);
  render(page.freshness, [badge("ok", "Live")]);
  const failed = list.sources.filter((it) => it.status === "failed").length;
  setTitle(failed > 0 ? `${failed} failed` : null);
  page.signIn.hidden = true;
  page.status.hidden = false;
  page.forget.hidden = !hasToken();
  search.start();
}

/** @param {Error} error */
function showStale(error) {
  setOutage(error.message);
  setTitle("stale");
  if (lastReply === null) return;
  // The ages go on rising.
  render(page.freshness, [badge("failed", `Last reply ${age(daemonNow() - lastReply.at)} ago`)]);
  render(page.summary, summary(lastReply.list, daemonNow()));
  sourceTable.draw();
}

function onRefused() {
  askForToken(hasToken() ? "gaugebox refused that token. Is it the current read token?" : null);
}

/**
 * Forgets the token, and all that it gave access to.
 * @param {string | null} why
 */
function askForToken(why) {
  setToken(null);
  sourcePoller.stop();
  search.stop();
  lastReply = null;
  sourceTable.show([]);
  render(page.summary, []);
  render(page.freshness, []);
  render(page.refusal, [why]);
  setOutage(null);
  setTitle(null);
  page.status.hidden = page.forget.hidden = true;
  page.signIn.hidden = false;
  page.token.setAttribute("aria-invalid", String(why !== null));
  page.token.focus();
}

page.signIn.addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = page.token.value.trim();
  page.token.value = "";
  // A header cannot carry anything else, and the request would fail as if the daemon were away.
  if (!/^[ -~]+$/.test(typed)) {
    askForToken("A token is one line of printable ASCII. Paste it again.");
    return;
  }
  render(page.refusal, []);
  setToken(typed);
  sourcePoller.restart();
});
page.forget.addEventListener("click", () => askForToken(null));

render(byId("address", HTMLElement), [location.host + location.pathname.replace(/\/$/, "")]);
sourcePoller.restart();
