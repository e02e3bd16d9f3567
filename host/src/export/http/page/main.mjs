// Ties the parts together, and moves between live data, stale data and asking for a token.

import { Unauthorized, daemonNow, getJson, hasToken, setToken } from "./api.mjs";
import { byId, onPress, render, view } from "./dom.mjs";
import { FailureLine } from "./failures.mjs";
import { Overview } from "./overview.mjs";
import { Poller } from "./poller.mjs";
import { Search } from "./search.mjs";
import { SourceView } from "./sources.mjs";
import { badge } from "./states.mjs";
import { summary } from "./summary.mjs";
import { age } from "./units.mjs";
import { Views } from "./views.mjs";

/** @import { SourceList } from "./replies.d.ts" */

const page = {
  bar: byId("bar", HTMLElement),
  links: byId("views", HTMLElement),
  freshness: byId("freshness", HTMLElement),
  forget: byId("forget", HTMLButtonElement),
  outage: byId("outage", HTMLElement),
  signIn: byId("sign-in", HTMLFormElement),
  token: byId("token", HTMLInputElement),
  refusal: byId("refusal", HTMLElement),
  status: byId("status", HTMLElement),
  summary: byId("summary", HTMLElement),
};
const sourceView = new SourceView();
const search = new Search(onRefused);
const views = new Views({
  overview: new Overview(onRefused),
  sources: sourceView,
  metrics: search,
});
const failureLine = new FailureLine(byId("failures", HTMLElement), (name) =>
  narrowSources(() => sourceView.reveal(name)),
);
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

function drawSummary() {
  const chosen = views.isShown("sources") ? sourceView.chosenState : null;
  render(page.summary, lastReply === null ? [] : summary(lastReply.list, chosen, daemonNow()));
}

/** @param {() => void} narrow */
function narrowSources(narrow) {
  views.open("sources");
  narrow();
  drawSummary();
  scrollTo(0, 0);
}

/** @param {SourceList} list */
function showLive(list) {
  lastReply = { list, at: daemonNow() };
  views.update(list.sources);
  failureLine.show(list.sources);
  drawSummary();
  setOutage(null);
  render(page.freshness, [badge("ok", "Live")]);
  const failed = list.sources.filter((it) => it.status === "failed").length;
  setTitle(failed > 0 ? `${failed} failed` : null);
  page.signIn.hidden = true;
  page.status.hidden = page.links.hidden = false;
  page.forget.hidden = !hasToken();
}

/** @param {Error} error */
function showStale(error) {
  setOutage(error.message);
  setTitle("stale");
  if (lastReply === null) return;
  // The ages go on rising.
  render(page.freshness, [badge("failed", `Last reply ${age(daemonNow() - lastReply.at)} ago`)]);
  views.update(lastReply.list.sources);
  drawSummary();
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
  lastReply = null;
  views.forget();
  failureLine.show([]);
  drawSummary();
  render(page.freshness, []);
  render(page.refusal, [why]);
  setOutage(null);
  setTitle(null);
  page.status.hidden = page.links.hidden = page.forget.hidden = true;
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
addEventListener("hashchange", drawSummary);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.metaKey || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  views.open("metrics");
  search.focus();
});
onPress(page.status, "state", (state) => {
  const isChosen = views.isShown("sources") && sourceView.chosenState === state;
  narrowSources(() => sourceView.choose(isChosen ? null : state));
});
onPress(page.bar, "state", (state) => narrowSources(() => sourceView.choose(state)));

// The headings of tables stick below the bar, whose height varies with what is wrong.
new ResizeObserver(() => {
  document.documentElement.style.setProperty("--bar-height", `${page.bar.offsetHeight}px`);
}).observe(page.bar);

render(byId("address", HTMLElement), [location.host + location.pathname.replace(/\/$/, "")]);
sourcePoller.restart();
