// Records as a snapshot gives them, for the tests that need no daemon.

export function record(labels, values, finished = false) {
  const metrics = Object.entries(values).map(([name, value]) => [name, { type: "gauge", value }]);
  return { labels, finished, metrics: Object.fromEntries(metrics) };
}
