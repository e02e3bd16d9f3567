// The page's arithmetic, on cases that would take a daemon minutes.

import assert from "node:assert/strict";
import { it } from "node:test";

import * as history from "../../host/src/export/http/page/history.mjs";
import { pauseAfter, readingPeriod } from "../../host/src/export/http/page/pace.mjs";
import { age, inUnit, isTime, perSecond } from "../../host/src/export/http/page/units.mjs";

const everyTwoSeconds = (values) => values.map((value, n) => ({ time: 2000 * n, value }));

export function figureTests() {
  it("takes a histogram's count that fell as reset, and one that is not finite as unknown", () => {
    const rates = history.countRates(everyTwoSeconds([10, 30, 4, NaN, 8, Infinity, 2, 2]));
    assert.deepEqual(
      rates.map((it) => it.value),
      [10, 2, NaN, NaN, NaN, NaN, 0],
    );
  });

  it("reads at the pace of the sources that a read refreshes, and in step with other pages", () => {
    const source = (interval, refresh) => ({
      limits: { interval_seconds: interval, refresh },
      collected_at: "2027-01-05T10:00:00Z",
    });
    assert.equal(readingPeriod([source(10, true), source(1, true)]), 10_000);
    assert.equal(readingPeriod([source(5, true), source(3600, false)]), 5000);
    assert.equal(readingPeriod([source(0.1, true)]), 2000);
    for (const now of [20_100, 23_456, 27_000]) {
      assert.equal(now + pauseAfter(now, 10_000, 100), 30_000);
    }
    // A slow daemon gets four times as long to rest.
    assert.equal(pauseAfter(21_500, 2000, 1500), 6500);
  });

  it("writes the rate of CPU time as a share of a core", () => {
    assert.equal(perSecond("node_cpu_seconds_total", 0.745), "74.5% of a core");
    assert.equal(perSecond("container_cpu_usage_seconds_total", 2.5), "250% of a core");
    assert.equal(perSecond("container_pressure_cpu_waiting_seconds_total", 0.745), "745 ms/s");
    assert.equal(perSecond("node_disk_io_time_seconds_total", 0.745), "745 ms/s");
  });

  it("bounds its history", () => {
    const tracks = new history.Tracks();
    const add = (key, time) => tracks.add(key, { time, value: 1 }).length;
    for (let time = 0; time < history.MAX_POINTS; time++) add("old", time);
    assert.equal(add("old", 1000), history.MAX_POINTS);
    for (let key = 0; key < history.MAX_TRACKS; key++) add(key, 0);
    assert.equal(add(0, 1), 2);
    assert.equal(add("old", 1001), 1);
  });

  it("writes values in the unit of their name", () => {
    const cases = [
      ["sent_bytes_total", 5 * 2 ** 30, "5 GiB"],
      ["offset_seconds", -0.00025, "-250 µs"],
      ["wait_seconds", 0, "0 s"],
      ["used_ratio", 0.256, "25.6%"],
      ["packets_total", 123_456, "123,456"],
      ["packets_total", 12_345_678, "12.3 M"],
      ["load1", 0.07, "0.07"],
      ["tiny", 1.23e-9, "1.2e-9"],
      ["limit_bytes", 1e308, "8.7e+289 EiB"],
      ["limit_bytes", NaN, "NaN"],
    ];
    for (const [name, value, text] of cases) assert.equal(inUnit(name, value), text);
    assert.deepEqual([-500, 119_000, 7_200_000].map(age), ["0 s", "119 s", "2 h"]);
    assert.ok(isTime("node_boot_time_seconds", 1.8e9) && !isTime("run_time_seconds", 30));
  });
}
