// The replies of /v1/sources, /v1/snapshot and /v1/search, as far as the page reads them.

export type Status = "failed" | "degraded" | "starting" | "ok" | "disabled";

export interface SourceList {
  sources: Source[];
  config_error: string | null;
  restart_needed: boolean;
  tls_error: string | null;
  pushes: Push[];
}

export interface Source {
  name: string;
  status: Status;
  error: string | null;
  warnings: string[];
  idle: string | null;
  collected_at: string | null;
  next_retry_at: string | null;
  plugin: {
    name: string;
    builtin: boolean;
    version: string | null;
    description: string | null;
    sha256: string | null;
  };
  grants: Record<string, string[]>;
  refused: { target: string; count: number; allow: string | null; reason: string }[];
  requests: { key: string; value: string; words: string; broad: string | null }[];
  to_allow: { file: string; table: string } | null;
  to_install: string | null;
  limits: Record<string, number | boolean> & { interval_seconds: number; refresh: boolean };
  cost: {
    collections: number;
    failures: number;
    missed_ticks: number;
    duration_seconds: number | null;
    cpu_seconds: number;
    cpu_share: number | null;
    memory_bytes: number;
    series: number;
  };
  events: Record<string, number> | null;
  recent_failures: { at: string; reason: string; error: string; backtrace: string[] }[];
  log: { at: string; text: string }[];
  dropped_log_lines: number;
}

export interface Push {
  name: string;
  error: string | null;
  last_success_at: string | null;
  sent_samples: number;
  dropped_samples: number;
  buffered_samples: number;
  buffered_bytes: number;
  buffer_limit_bytes: number;
}

export interface Found {
  total: number;
  matches: Match[];
}

export interface Match {
  source: string | null;
  name: string;
  help: string | null;
  labels: Record<string, string>;
  finished: boolean;
  collected_at: string | null;
  metric: Metric;
}

export interface Snapshot {
  sources: Report[];
}

export interface Report {
  name: string;
  collected_at: string | null;
  records: MetricRecord[];
}

export interface MetricRecord {
  labels: Record<string, string>;
  finished: boolean;
  metrics: Record<string, Metric | undefined>;
}

export type Metric =
  | { type: "counter"; value: Figure; rate: Figure | null }
  | { type: "gauge" | "untyped"; value: Figure }
  | { type: "histogram" | "summary"; count: Figure; sum: Figure };

export type Figure = number | "NaN" | "+Inf" | "-Inf";
