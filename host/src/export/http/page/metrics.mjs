// The table of the series that a search found.

import { view } from "./dom.mjs";
import { countRates } from "./history.mjs";
import { sparkline } from "./sparkline.mjs";
import { sortHeading } from "./table.mjs";
import { count, inUnit, isTime, perSecond, relative, shortened, toNumber } from "./units.mjs";

/** @import { Point, Tracks } from "./history.mjs" */
/** @import { Found, Match, Metric } from "./replies.d.ts" */

const MAX_LABELS = 20;
const MAX_LABEL_LENGTH = 120;
const MAX_HELP_LENGTH = 200;
const MAX_TOOLTIP_LENGTH = 2000;

/** @param {Found} found */
export function foundText({ total, matches }) {
  if (total === 0) return "No series matches";
  if (total === matches.length) return `${count(total)} series`;
  return `Showing ${count(matches.length)} of ${count(total)}`;
}

/**
 * Adds each match to its track, and describes the table.
 * @param {Match[]} matches
 * @param {string} order
 * @param {Tracks} tracks
 * @param {number} now
 */
export function metricRows(matches, order, tracks, now) {
  if (matches.length === 0) return [];
  const titles = [
    sortHeading("labels", "Series", "name", order === "name" ? "ascending" : null),
    sortHeading("number", "Value", "value", order === "value" ? "descending" : null),
    sortHeading("number.rate", "Rate", "rate", order === "rate" ? "descending" : null),
    view("th.number.trend", ["Trend"], { scope: "col" }),
  ];
  const bodies = runsOfOneName(matches).map((run) => {
    const rows = run.map((match) => seriesRow(match, tracks, now));
    return view("tbody", [familyRow(run[0]), ...rows], { key: run[0].name });
  });
  return [view("thead", [view("tr", titles)]), ...bodies];
}

/**
 * In an order by value or rate, a name can come back after others.
 * @param {Match[]} matches
 */
function runsOfOneName(matches) {
  /** @type {Match[][]} */
  const runs = [];
  for (const match of matches) {
    const run = runs.at(-1);
    if (run?.[0].name === match.name) run.push(match);
    else runs.push([match]);
  }
  return runs;
}

/** @param {Match} match */
function familyRow({ name, metric, help }) {
  const about = help ? `${metric.type} · ${help}` : metric.type;
  const title = [clipped("code", name, MAX_HELP_LENGTH), " "];
  const cell = [...title, clipped("span.quiet", about, MAX_HELP_LENGTH)];
  return view("tr.family", [view("th", cell, { colspan: "4", scope: "rowgroup" })]);
}

/**
 * @param {Match} match
 * @param {Tracks} tracks
 * @param {number} now
 */
function seriesRow(match, tracks, now) {
  const { name, metric, finished, collected_at: collected } = match;
  const key = JSON.stringify([match.source, name, metric.type, match.labels, finished]);
  const value = toNumber("value" in metric ? metric.value : metric.count);
  // The host's own metrics have no report, and are as of the reply.
  const time = collected === null ? now : Date.parse(collected);
  const trend = finished ? [] : trendOf(metric, (value) => tracks.add(key, { time, value }));

  const counts = metric.type !== "gauge" && metric.type !== "untyped";
  // A distribution's count is not in the unit of its name.
  const unit = "value" in metric ? name : "";
  /** @param {number} it */
  const describe = (it) => {
    if (counts) return perSecond(unit, it);
    return isTime(name, it) ? relative(1000 * it, now) : inUnit(unit, it);
  };
  const rate = counts ? trend.at(-1) : undefined;
  const mean =
    "sum" in metric && value > 0 ? `mean ${inUnit(name, toNumber(metric.sum) / value)}` : null;
  const shown = [counts ? inUnit(unit, value) : describe(value), mean && view("p.quiet", [mean])];
  const cells = [
    view("td.labels", labels(match)),
    view("td.number.value", shown, { title: String(value) }),
    view("td.number.rate", [rate ? describe(rate.value) : counts && !finished ? "–" : null]),
    view("td.number", [
      finished ? view("span.quiet", ["finished"]) : sparkline(trend, counts, describe),
    ]),
  ];
  return view("tr", cells, { key });
}

/**
 * The points of a sparkline: a gauge's values, and the rates of what counts.
 * @param {Metric} metric
 * @param {(value: number) => Point[]} track Adds a point, and gives all so far.
 */
function trendOf(metric, track) {
  if ("count" in metric) return countRates(track(toNumber(metric.count)));
  if (metric.type !== "counter") return track(toNumber(metric.value));
  return metric.rate === null ? [] : track(toNumber(metric.rate));
}

/** @param {Match} match */
function labels(match) {
  const all = Object.entries(match.labels);
  const shown = all
    .slice(0, MAX_LABELS)
    .map(([name, value]) =>
      view("code", [
        view("span.quiet", [`${shortened(name, MAX_LABEL_LENGTH)}="`]),
        clipped("span", value, MAX_LABEL_LENGTH),
        view("span.quiet", ['"']),
      ]),
    );
  const more = all.length - shown.length;
  return [
    ...shown.flatMap((it) => [it, " "]),
    more > 0 ? view("span.quiet", [`and ${count(more)} more`]) : null,
    match.source && view("small.quiet", [match.source]),
  ];
}

/**
 * Text of any length, with more of it in a tooltip.
 * @param {string} selector
 * @param {string} text
 * @param {number} length
 */
function clipped(selector, text, length) {
  if (text.length <= length) return view(selector, [text]);
  return view(selector, [shortened(text, length)], { title: shortened(text, MAX_TOOLTIP_LENGTH) });
}
