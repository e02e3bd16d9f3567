//! The limits and the schedule, as things that a manifest can ask for.

use crate::config::SourceSpec;

/// A limit that is over this many times its default gets a caution.
const FAR_ABOVE: f64 = 4.0;

#[derive(Debug)]
pub struct Setting {
    pub key: &'static str,
    /// What it lets a plugin do, with `{}` for the value.
    words: &'static str,
    /// A higher limit meets a request too, where any other setting must be the same.
    is_limit: bool,
    /// Its value as a number, so that two spellings compare as equal.
    pub amount: fn(&SourceSpec) -> f64,
}

const fn limit(key: &'static str, words: &'static str, amount: fn(&SourceSpec) -> f64) -> Setting {
    Setting { key, words, is_limit: true, amount }
}

const fn exact(key: &'static str, words: &'static str, amount: fn(&SourceSpec) -> f64) -> Setting {
    Setting { key, words, is_limit: false, amount }
}

#[rustfmt::skip]
pub static SETTINGS: [Setting; 16] = [
    // As calls a second, so that more costs more, as with the others.
    exact("interval", "be called every {}", |spec| 1.0 / spec.interval.as_secs_f64()),
    exact("refresh", "be called for each reader too: {}", |spec| spec.refresh.into()),
    exact("reclaim-memory", "be restarted to free memory: {}", |spec| spec.reclaim_memory.into()),
    exact("retain", "have its finished records served for {}", |spec| spec.retain.as_secs_f64()),
    limit("timeout", "take up to {} for a call", |spec| spec.limits.timeout.as_secs_f64()),
    limit("memory", "use up to {} of memory", |spec| spec.limits.memory as f64),
    limit("max-series", "serve up to {} series", |spec| spec.rules.max_series as f64),
    limit("max-finished-series", "serve up to {} finished series", |spec| spec.rules.max_finished_series as f64),
    limit("max-read-size", "read files and replies of up to {}", |spec| spec.limits.read_bytes as f64),
    limit("max-state-size", "save up to {} of state", |spec| spec.limits.state_bytes as f64),
    limit("max-open-files", "keep up to {} files open", |spec| spec.limits.open_files as f64),
    limit("max-event-backlog", "have up to {} of events waiting", |spec| spec.limits.backlog_bytes as f64),
    limit("max-log-rate", "log up to {} a second", |spec| spec.limits.log_bytes_per_second as f64),
    limit("max-plugin-size", "be a file of up to {}", |spec| spec.limits.plugin_bytes as f64),
    limit("compile-memory", "be compiled with up to {} of memory", |spec| spec.limits.compile_memory as f64),
    limit("compile-cpu-time", "be compiled for up to {}", |spec| spec.limits.compile_cpu_time.as_secs_f64()),
];

impl Setting {
    pub fn is_met(&self, asked: f64, spec: &SourceSpec) -> bool {
        let amount = (self.amount)(spec);
        amount == asked || (self.is_limit && amount > asked)
    }

    pub fn words(&self, value: &str) -> String {
        self.words.replace("{}", value)
    }

    pub fn caution(&self, asked: f64) -> Option<&'static str> {
        let usual = (self.amount)(&SourceSpec::unconfigured("").ok()?);
        (usual > 0.0 && asked > usual * FAR_ABOVE).then_some("that is far more than the default")
    }
}
