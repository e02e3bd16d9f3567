import { plugin } from "../js/gaugebox.js";

const STATUS_PAGE = new RegExp(
  "^Active connections: (?<active>\\d+)\\s+" +
    "server accepts handled requests\\s+(?<accepted>\\d+) (?<handled>\\d+) (?<requests>\\d+)\\s+" +
    "Reading: (?<reading>\\d+) Writing: (?<writing>\\d+) Waiting: (?<waiting>\\d+)\\s",
);

// The names and types are those of nginx-prometheus-exporter, so its dashboards work.
const METRICS = [
  ["accepted", "counter", "nginx_connections_accepted", "Client connections accepted."],
  ["handled", "counter", "nginx_connections_handled", "Client connections handled."],
  ["active", "gauge", "nginx_connections_active", "Open client connections, idle ones too."],
  ["reading", "gauge", "nginx_connections_reading", "Connections that are sending a header."],
  ["writing", "gauge", "nginx_connections_writing", "Connections that are being answered."],
  ["waiting", "gauge", "nginx_connections_waiting", "Idle client connections."],
  ["requests", "counter", "nginx_http_requests_total", "Client requests."],
] as const;

async function readStatus(url: string): Promise<Record<string, string>> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`nginx answered with status ${response.status}`);
  const status = STATUS_PAGE.exec(await response.text())?.groups;
  if (!status) throw new Error("the answer is not a stub_status page");
  return status;
}

export const source = plugin({
  name: "nginx",
  version: "0.1.0",
  description: "Connections and requests, from nginx's stub_status page",
  config: { url: "http://127.0.0.1:8080/stub_status" },

  async collect({ config, report }) {
    const status = await readStatus(config.url).catch((error) => report.warn(error));
    const record = report.record();
    record.gauge("nginx_up", "Whether the status page could be read.", Boolean(status));
    if (!status) return;
    for (const [field, type, name, help] of METRICS) {
      record[type](name, help, Number(status[field]));
    }
  },
});
