//! Logs the changes in a source's phase and warnings, without flooding the log.

use std::time::Duration;

use tokio::time::Instant;

use crate::snapshot::{Phase, SourceState};
use crate::text::untrusted;

/// A warning may differ on every call, and calls may come 100 times a second.
const WARNING_LOG_PAUSE: Duration = Duration::from_secs(10);

/// What the log last said of a source.
pub struct Logged {
    phase: Phase,
    warnings: Vec<String>,
    quiet_until: Instant,
}

impl Logged {
    pub fn new() -> Self {
        Self { phase: Phase::Starting, warnings: Vec::new(), quiet_until: Instant::now() }
    }

    pub fn catch_up(&mut self, state: &SourceState, now: Instant) {
        let source = || untrusted::name(state.name());
        let is_new_phase =
            std::mem::discriminant(&state.phase) != std::mem::discriminant(&self.phase);
        let may_repeat = is_new_phase || now >= self.quiet_until;
        if state.phase != self.phase && may_repeat {
            match &state.phase {
                Phase::Starting => {}
                Phase::Running => tracing::info!(source = %source(), "running"),
                Phase::Disabled => tracing::info!(source = %source(), "disabled"),
                Phase::Failed(error) => {
                    tracing::warn!(source = %source(), "failed: {error}");
                    self.quiet_until = now + WARNING_LOG_PAUSE;
                }
            }
            self.phase = state.phase.clone();
        }
        if state.warnings != self.warnings && may_repeat {
            for warning in state.warnings.iter().filter(|warning| !self.warnings.contains(warning))
            {
                tracing::warn!(source = %source(), "{warning}");
                self.quiet_until = now + WARNING_LOG_PAUSE;
            }
            self.warnings.clone_from(&state.warnings);
        }
    }
}
