//! What a source has been doing, as it happens: its log, its refused accesses, its events and its
//! CPU time.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};

use super::text::redactor::Redactor;
use super::text::untrusted;

const KEPT_LINES: usize = 50;
const KEPT_REFUSALS: usize = 32;
/// A plugin may print this long a time's allowance at once.
const LOG_BURST_SECONDS: f64 = 16.0;
/// What a line costs beyond its text, so that empty lines are limited too.
const LINE_OVERHEAD_BYTES: usize = 64;

pub struct Journal {
    source: String,
    log: Mutex<Log>,
    refusals: Mutex<Vec<Refusal>>,
    redactor: Redactor,
    cpu_nanos: AtomicU64,
    /// How many events the plugin has taken.
    pub taken_events: AtomicU64,
    /// How many posts of events were answered with an error.
    pub rejected_posts: AtomicU64,
}

struct Log {
    lines: VecDeque<LogLine>,
    dropped: u64,
    bytes_per_second: f64,
    /// What it has printed, less what time has made up for.
    debt: f64,
    settled_at: Instant,
}

#[derive(Clone)]
pub struct LogLine {
    pub at: SystemTime,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    /// What the plugin asked for.
    pub target: String,
    pub remedy: Remedy,
    pub count: u64,
    terms: Terms,
}

/// Stands for the grants and limits that an instance runs under. A refusal says nothing of an
/// instance with other terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Terms(pub u64);

impl Refusal {
    /// A file that goes on growing is refused with another size each time.
    fn is_of(&self, target: &str, remedy: &Remedy) -> bool {
        let are_sizes = matches!((&self.remedy, remedy), (Remedy::Size(_), Remedy::Size(_)));
        self.target == target && (are_sizes || self.remedy == *remedy)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    /// Adding this pattern under this config key would allow it.
    Grant { key: &'static str, pattern: String },
    /// It is too large, and this names the limit.
    Size(String),
    /// No config would allow it, for this reason.
    Never(&'static str),
}

impl Journal {
    pub fn new(source: &str) -> Self {
        let log = Log {
            lines: VecDeque::new(),
            dropped: 0,
            bytes_per_second: 0.0,
            debt: 0.0,
            settled_at: Instant::now(),
        };
        Self {
            source: source.into(),
            log: Mutex::new(log),
            refusals: Mutex::default(),
            redactor: Redactor::default(),
            cpu_nanos: AtomicU64::new(0),
            taken_events: AtomicU64::new(0),
            rejected_posts: AtomicU64::new(0),
        }
    }

    pub fn set_log_rate(&self, bytes_per_second: usize) {
        let mut log = self.log.lock();
        log.bytes_per_second = bytes_per_second as f64;
        log.debt = log.debt.min(log.bytes_per_second * LOG_BURST_SECONDS);
    }

    /// From now on [`Self::redact`] hides these too. Earlier ones stay hidden, as a version that is
    /// being replaced still has them.
    pub fn hide(&self, secrets: &[&str]) {
        self.redactor.add(secrets);
    }

    /// Text from the plugin, as it may be shown. The log and the refusals pass through here.
    pub fn redact(&self, text: &str) -> String {
        self.redactor.redact_to_its_end(text)
    }

    /// Takes a line that the plugin printed, unless it prints too much.
    pub fn log(&self, bytes: &[u8]) {
        let mut log = self.log.lock();
        let now = Instant::now();
        let earned = (now - log.settled_at).as_secs_f64() * log.bytes_per_second;
        log.debt = (log.debt - earned).max(0.0);
        log.settled_at = now;
        let cost = (bytes.len() + LINE_OVERHEAD_BYTES) as f64;
        if log.debt + cost > log.bytes_per_second * LOG_BURST_SECONDS {
            log.dropped += 1;
            return;
        }
        log.debt += cost;
        if log.lines.len() == KEPT_LINES {
            log.lines.pop_front();
        }
        let text = untrusted::line(&self.redact(&String::from_utf8_lossy(bytes)));
        log.lines.push_back(LogLine { at: SystemTime::now(), text: text.clone() });
        drop(log);
        tracing::info!(source = %self.source, "plugin says: {text}");
    }

    /// The latest lines, and how many were ever dropped.
    pub fn lines(&self) -> (Vec<LogLine>, u64) {
        let log = self.log.lock();
        (log.lines.iter().cloned().collect(), log.dropped)
    }

    pub fn refuse(&self, target: &str, mut remedy: Remedy, terms: Terms) {
        let holds_a_secret = |text| self.redactor.finds_any(text);
        if matches!(&remedy, Remedy::Grant { pattern, .. } if holds_a_secret(pattern) || holds_a_secret(target))
        {
            remedy = Remedy::Never("not granted; it holds a secret, so write its grant yourself");
        }
        let target = untrusted::line(&self.redact(target));
        let has_terms = |refusal: &Refusal| refusal.terms == terms;
        let mut refusals = self.refusals.lock();
        let is_same = |known: &&mut Refusal| known.is_of(&target, &remedy) && has_terms(known);
        if let Some(known) = refusals.iter_mut().find(is_same) {
            known.count += 1;
            known.remedy = remedy;
            return;
        }
        if refusals.len() == KEPT_REFUSALS
            && let Some(outdated) = refusals.iter().position(|known| !has_terms(known))
        {
            refusals.remove(outdated);
        }
        if refusals.len() < KEPT_REFUSALS {
            tracing::debug!(source = %self.source, "was refused {target}");
            refusals.push(Refusal { target, remedy, count: 1, terms });
        }
    }

    /// What was refused to instances under any of these terms, each access once.
    pub fn refusals(&self, terms: &[Terms]) -> Vec<Refusal> {
        let refusals = self.refusals.lock();
        let mut listed: Vec<Refusal> = Vec::new();
        for &terms in terms {
            for refusal in refusals.iter().filter(|refusal| refusal.terms == terms) {
                if !listed.iter().any(|known| known.is_of(&refusal.target, &refusal.remedy)) {
                    listed.push(refusal.clone());
                }
            }
        }
        listed
    }

    pub fn forget_refusals(&self) {
        self.refusals.lock().clear();
    }

    /// Runs `work`, and charges the source with the CPU time that this thread spends on it.
    pub fn charge<T>(&self, work: impl FnOnce() -> T) -> (T, Duration) {
        let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        let before = now();
        let result = work();
        let spent = now().saturating_sub(before);
        self.cpu_nanos.fetch_add(spent.as_nanos() as u64, Relaxed);
        (result, spent)
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.cpu_nanos.load(Relaxed) as f64 / 1e9
    }
}
