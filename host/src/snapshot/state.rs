//! What a source publishes.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use utoipa::ToSchema;

use super::Part;
use crate::config::manifest::Offer;
use crate::config::{Manifest, SourceSpec};
use crate::model::journal::Journal;
use crate::model::rates::RateWindow;
use crate::model::{Failure, PluginInfo, Rank, Reason};

/// A reader of a `refresh` source gets a report no older than this.
const FRESH_FOR: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct SourceState {
    pub spec: Arc<SourceSpec>,
    /// What the config says now, which differs from `spec` until a swap succeeds. Its grants bound
    /// the running version all the same.
    pub configured: Arc<SourceSpec>,
    pub is_builtin: bool,
    pub sha256: Option<String>,
    pub info: Option<PluginInfo>,
    pub manifest: Option<Arc<Manifest>>,
    pub needs: Option<Arc<Needs>>,
    pub takes_events: bool,
    pub phase: Phase,
    pub warnings: Vec<String>,
    pub live: Option<Arc<Part>>,
    /// The metric names of its last report, while that is withdrawn. They are still its own.
    pub withdrawn_names: Arc<[String]>,
    /// The newest comes first.
    pub finished: Vec<Arc<Part>>,
    /// When it last gave a report.
    pub collected_at: Option<SystemTime>,
    /// When its last call ended, if it has an instance to call again.
    pub called_at: Option<Instant>,
    pub next_retry: Option<SystemTime>,
    pub recent_failures: Vec<PastFailure>,
    pub cost: Cost,
    /// Gives the rates of the source's own counts. It is fed after each call, when they move.
    pub window: Option<RateWindow<SourceCounts>>,
    pub journal: Arc<Journal>,
}

/// What a plugin's manifest asks for and the config does not give it.
#[derive(PartialEq)]
pub struct Needs {
    pub offer: Offer,
    pub install_command: Option<String>,
}

impl Needs {
    pub fn new(offer: Offer, install_command: Option<&str>) -> Self {
        let values: String =
            offer.missing.iter().map(|(name, _)| format!(" --set {name}=VALUE")).collect();
        Self { install_command: install_command.map(|command| command.to_owned() + &values), offer }
    }
}

#[derive(Clone, PartialEq)]
pub enum Phase {
    Starting,
    /// It is a built-in that has nothing to do, and so is not loaded.
    Idle,
    Running,
    Failed(String),
    Disabled,
}

/// A source's phase as readers are told it. `degraded` is running, with warnings.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Starting,
    Ok,
    Degraded,
    Failed,
    Disabled,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone)]
pub struct PastFailure {
    pub at: SystemTime,
    pub failure: Failure,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub collections: u64,
    /// The counts are in the order of [`Reason::ALL`].
    pub failures: [u64; Reason::ALL.len()],
    pub missed_ticks: u64,
    pub lost_events: u64,
    pub duration: Option<Duration>,
    pub memory_bytes: usize,
}

/// A source's counts at one moment.
#[derive(Clone, Copy)]
pub struct SourceCounts {
    pub collections: u64,
    pub failures: [u64; Reason::ALL.len()],
    pub missed_ticks: u64,
    pub cpu_seconds: f64,
    pub events: Option<EventCounts>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct EventCounts {
    pub taken: u64,
    pub lost: u64,
    pub rejected_requests: u64,
}

impl SourceState {
    pub fn new(spec: Arc<SourceSpec>, journal: Arc<Journal>) -> Self {
        Self {
            configured: spec.clone(),
            spec,
            is_builtin: false,
            sha256: None,
            info: None,
            manifest: None,
            needs: None,
            takes_events: false,
            phase: Phase::Starting,
            warnings: Vec::new(),
            live: None,
            withdrawn_names: Arc::default(),
            finished: Vec::new(),
            collected_at: None,
            called_at: None,
            next_retry: None,
            recent_failures: Vec::new(),
            cost: Cost::default(),
            window: None,
            journal,
        }
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    pub fn error(&self) -> Option<&str> {
        match &self.phase {
            Phase::Failed(error) => Some(error),
            _ => None,
        }
    }

    pub fn is_up(&self) -> bool {
        matches!(self.phase, Phase::Running | Phase::Idle)
    }

    /// The manifest's comes first, as it is what `inspect` and `install` show.
    pub fn version(&self) -> Option<&str> {
        let declared = self.manifest.as_ref().and_then(|manifest| manifest.version.as_deref());
        declared.or(self.info.as_ref().map(|info| &*info.version))
    }

    pub fn description(&self) -> Option<&str> {
        let declared = self.manifest.as_ref().and_then(|manifest| manifest.description.as_deref());
        declared.or(self.info.as_ref().map(|info| &*info.description))
    }

    pub fn idle_hint(&self) -> Option<&str> {
        self.manifest.as_ref()?.idle.as_deref()
    }

    pub fn rank(&self) -> Rank {
        self.configured.rank(self.is_builtin)
    }

    /// `None` unless its plugin takes events.
    pub fn event_counts(&self) -> Option<EventCounts> {
        self.takes_events.then(|| EventCounts {
            taken: self.journal.taken_events.load(Relaxed),
            lost: self.cost.lost_events,
            rejected_requests: self.journal.rejected_posts.load(Relaxed),
        })
    }

    pub fn counts(&self) -> SourceCounts {
        let Cost { collections, failures, missed_ticks, .. } = self.cost;
        let (cpu_seconds, events) = (self.journal.cpu_seconds(), self.event_counts());
        SourceCounts { collections, failures, missed_ticks, cpu_seconds, events }
    }

    /// How much of one core it has taken of late.
    pub fn cpu_share(&self) -> Option<f64> {
        self.window.as_ref()?.rate(|counts| Some(counts.cpu_seconds))
    }

    /// Whether a read that arrived at `time` should have it collected first.
    pub fn is_stale_at(&self, time: Instant) -> bool {
        self.spec.refresh && self.called_at.is_some_and(|called| called + FRESH_FOR < time)
    }

    /// Whether all that a merge goes by is the same in both, as when only numbers have changed.
    pub fn is_arranged_like(&self, other: &Self) -> bool {
        let layouts = |state: &Self| {
            let live = state.live.as_ref().map(|part| Arc::as_ptr(&part.report.layout));
            (live, Vec::from_iter(state.finished.iter().map(Arc::as_ptr)))
        };
        let standing = |state: &Self| {
            (
                Arc::as_ptr(&state.spec),
                state.rank(),
                state.is_builtin,
                state.phase == Phase::Disabled,
            )
        };
        layouts(self) == layouts(other)
            && standing(self) == standing(other)
            && self.withdrawn_names == other.withdrawn_names
    }

    /// How much work it is to merge and render.
    pub fn weight(&self) -> usize {
        const OWN_SERIES: usize = 17;
        OWN_SERIES
            + self
                .live
                .iter()
                .chain(&self.finished)
                .map(|part| part.report.layout.size.series)
                .sum::<usize>()
    }
}
