//! How sources and pushes are doing, as `/v1/sources` gives it and `gaugebox status` reads it. Of
//! a plugin's config it holds only the values that grants and requests name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::timestamp;
use crate::config::grants::Grants;
use crate::config::manifest::{Ask, Offer};
use crate::config::{config_line, table_to_paste};
use crate::model::journal::{Refusal, Remedy};
use crate::snapshot::{EventCounts, MergedSource, PushState, Snapshot, Status};

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct SourceList {
    pub sources: Vec<SourceStatus>,
    /// Why the config on disk is not the one in use.
    pub config_error: Option<String>,
    /// The config on disk has changes that take a restart.
    pub restart_needed: bool,
    /// Why the certificates on disk are not the ones in use.
    pub tls_error: Option<String>,
    pub pushes: Vec<PushStatus>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PushStatus {
    pub name: String,
    /// Why the last request failed.
    pub error: Option<String>,
    #[schema(format = DateTime)]
    pub last_success_at: Option<String>,
    pub sent_samples: u64,
    pub dropped_samples: u64,
    pub buffered_samples: u64,
    pub buffered_bytes: u64,
    pub buffer_limit_bytes: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SourceStatus {
    pub name: String,
    pub status: Status,
    pub error: Option<String>,
    pub warnings: Vec<String>,
    /// Why it has no series, if its manifest says.
    pub idle: Option<String>,
    #[schema(format = DateTime)]
    pub collected_at: Option<String>,
    #[schema(format = DateTime)]
    pub next_retry_at: Option<String>,
    pub plugin: Plugin,
    /// The patterns of each key under `allow`.
    pub grants: BTreeMap<String, Vec<String>>,
    pub refused: Vec<Refused>,
    /// What its manifest asks for and is not granted.
    pub requests: Vec<Ask>,
    /// What would allow those requests, and all that is refused for want of a grant.
    pub to_allow: Option<GrantTable>,
    /// The command that would ask for approval of those requests, and pin the file.
    pub to_install: Option<String>,
    pub limits: Limits,
    pub cost: Cost,
    pub events: Option<EventCounts>,
    pub recent_failures: Vec<Failure>,
    pub log: Vec<LogLine>,
    pub dropped_log_lines: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GrantTable {
    /// The config file to add it to, which may not exist yet.
    pub file: String,
    /// A `[sources.NAME]` table in TOML. It keeps the grants that the source has.
    pub table: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Plugin {
    pub name: String,
    pub builtin: bool,
    pub version: Option<String>,
    pub description: Option<String>,
    pub sha256: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Refused {
    pub target: String,
    pub count: u64,
    /// The config line that would allow it, if any would.
    pub allow: Option<String>,
    pub reason: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Limits {
    pub interval_seconds: f64,
    pub timeout_seconds: f64,
    pub memory_bytes: u64,
    pub max_series: u64,
    pub max_finished_series: u64,
    pub retain_seconds: f64,
    pub refresh: bool,
    pub max_read_bytes: u64,
    pub max_state_bytes: u64,
    pub max_open_files: u64,
    pub max_event_backlog_bytes: u64,
    pub max_log_bytes_per_second: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Cost {
    pub collections: u64,
    pub failures: u64,
    pub missed_ticks: u64,
    pub duration_seconds: Option<f64>,
    pub cpu_seconds: f64,
    /// Its share of one core between two of its calls, or null until it has had two.
    pub cpu_share: Option<f64>,
    pub memory_bytes: u64,
    pub series: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Failure {
    #[schema(format = DateTime)]
    pub at: String,
    pub reason: String,
    pub error: String,
    /// Innermost call first.
    pub backtrace: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LogLine {
    #[schema(format = DateTime)]
    pub at: String,
    pub text: String,
}

impl SourceList {
    pub fn new(snapshot: &Snapshot) -> Self {
        Self {
            sources: snapshot.sources.iter().map(SourceStatus::new).collect(),
            config_error: snapshot.host.config_error.clone(),
            restart_needed: snapshot.host.needs_restart,
            tls_error: snapshot.host.tls.clone().and_then(Result::err),
            pushes: snapshot.host.pushes.iter().map(PushStatus::new).collect(),
        }
    }
}

impl PushStatus {
    fn new((name, push): (&String, &PushState)) -> Self {
        Self {
            name: name.clone(),
            error: push.error.clone(),
            last_success_at: push.last_success.map(timestamp),
            sent_samples: push.sent,
            dropped_samples: push.overflowed + push.rejected + push.damaged,
            buffered_samples: push.buffered,
            buffered_bytes: push.buffered_bytes,
            buffer_limit_bytes: push.limit_bytes,
        }
    }
}

impl SourceStatus {
    pub fn new(source: &MergedSource) -> Self {
        let state = &*source.state;
        let spec = &*state.spec;
        let cost = state.cost;
        let (log, dropped_log_lines) = state.journal.lines();
        let refusals = state.journal.refusals(&[state.configured.terms(), spec.terms()]);
        let grant =
            |(key, patterns): (&str, _)| (key.trim_start_matches("allow.").into(), patterns);
        let nothing = Offer::default();
        let offer = state.needs.as_ref().map_or(&nothing, |needs| &needs.offer);
        let table = table_to_paste(&state.configured, offer, &refusals);
        let file = || state.configured.amendment.file.display().to_string();
        Self {
            name: spec.name.clone(),
            idle: source.idle().map(String::from),
            requests: offer.unmet.clone(),
            to_install: state.needs.as_ref().and_then(|needs| needs.install_command.clone()),
            status: source.status(),
            error: state.error().map(String::from),
            warnings: source.warnings.clone(),
            collected_at: state.collected_at.map(timestamp),
            next_retry_at: state.next_retry.map(timestamp),
            plugin: Plugin {
                name: spec.plugin.clone(),
                builtin: state.is_builtin,
                version: state.version().map(String::from),
                description: state.description().map(String::from),
                sha256: state.sha256.clone(),
            },
            grants: state.configured.grants.by_key().into_iter().map(grant).collect(),
            to_allow: table.map(|table| GrantTable { file: file(), table }),
            refused: refusals
                .into_iter()
                .map(|refusal| Refused::new(refusal, &state.configured.grants))
                .collect(),
            limits: Limits {
                interval_seconds: spec.interval.as_secs_f64(),
                timeout_seconds: spec.limits.timeout.as_secs_f64(),
                memory_bytes: spec.limits.memory as u64,
                max_series: spec.rules.max_series as u64,
                max_finished_series: spec.rules.max_finished_series as u64,
                retain_seconds: spec.retain.as_secs_f64(),
                refresh: spec.refresh,
                max_read_bytes: spec.limits.read_bytes as u64,
                max_state_bytes: spec.limits.state_bytes as u64,
                max_open_files: spec.limits.open_files as u64,
                max_event_backlog_bytes: spec.limits.backlog_bytes as u64,
                max_log_bytes_per_second: spec.limits.log_bytes_per_second as u64,
            },
            cost: Cost {
                collections: cost.collections,
                failures: cost.failures.iter().sum(),
                missed_ticks: cost.missed_ticks,
                duration_seconds: cost.duration.map(|duration| duration.as_secs_f64()),
                cpu_seconds: state.journal.cpu_seconds(),
                cpu_share: state.cpu_share(),
                memory_bytes: cost.memory_bytes as u64,
                series: source.series as u64,
            },
            events: state.event_counts(),
            recent_failures: (state.recent_failures.iter())
                .map(|past| Failure {
                    at: timestamp(past.at),
                    reason: past.failure.reason.name().into(),
                    error: past.failure.message.clone(),
                    backtrace: past.failure.backtrace.clone(),
                })
                .collect(),
            log: log
                .into_iter()
                .map(|line| LogLine { at: timestamp(line.at), text: line.text })
                .collect(),
            dropped_log_lines,
        }
    }
}

impl Refused {
    fn new(refusal: Refusal, grants: &Grants) -> Self {
        let (allow, reason) = match refusal.remedy {
            Remedy::Never(why) => (None, why.into()),
            Remedy::Size(why) => (None, why),
            Remedy::Grant { key, pattern } => {
                // A source's own list replaces its built-in one, so the line must hold them all.
                let granted = grants
                    .by_key()
                    .into_iter()
                    .filter(|(granted_key, _)| *granted_key == key)
                    .flat_map(|(_, patterns)| patterns);
                (
                    Some(config_line(key, &granted.chain([pattern]).collect::<Vec<_>>())),
                    "not granted".into(),
                )
            }
        };
        Self { target: refusal.target, count: refusal.count, allow, reason }
    }
}
