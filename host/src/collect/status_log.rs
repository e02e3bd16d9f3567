//! Logs the changes in a source's phase, warnings and needs, without flooding the log.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::config::table_to_paste;
use crate::model::text::untrusted;
use crate::snapshot::{Needs, Phase, SourceState};

/// A warning may differ on every call, and calls may come 100 times a second.
const WARNING_LOG_PAUSE: Duration = Duration::from_secs(10);

/// What the log last said of a source.
pub struct StatusLog {
    phase: Phase,
    warnings: Vec<String>,
    needs: Option<Arc<Needs>>,
    /// Warnings that were logged ahead of the report that carries them, so as not to log them
    /// twice.
    logged_early: Vec<String>,
    quiet_until: Instant,
    last_passing_failure: Option<Instant>,
}

impl StatusLog {
    pub fn new() -> Self {
        Self {
            phase: Phase::Starting,
            warnings: Vec::new(),
            needs: None,
            logged_early: Vec::new(),
            quiet_until: Instant::now(),
            last_passing_failure: None,
        }
    }

    pub fn passing_failure(&mut self, state: &SourceState, failure: &str) {
        if self.last_passing_failure.is_none_or(|last| last.elapsed() >= WARNING_LOG_PAUSE) {
            self.last_passing_failure = Some(Instant::now());
            tracing::warn!(source = %untrusted::name(state.name()), "gets a new instance: {failure}");
        }
    }

    /// For a warning that only one report will carry, and that a pause would therefore hide.
    pub fn warn_now(&mut self, state: &SourceState, warning: &str) {
        tracing::warn!(source = %untrusted::name(state.name()), "{warning}");
        self.logged_early.push(warning.into());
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
                Phase::Idle => {
                    let why = state.idle_hint().unwrap_or_default();
                    tracing::info!(source = %source(), "idle: {why}");
                }
                Phase::Disabled => tracing::info!(source = %source(), "disabled"),
                Phase::Failed(error) => {
                    tracing::warn!(source = %source(), "failed: {error}");
                    self.quiet_until = now + WARNING_LOG_PAUSE;
                }
            }
            self.phase = state.phase.clone();
        }
        if state.warnings != self.warnings && may_repeat {
            let is_logged = |text| self.warnings.contains(text) || self.logged_early.contains(text);
            for warning in state.warnings.iter().filter(|warning| !is_logged(warning)) {
                tracing::warn!(source = %source(), "{warning}");
                self.quiet_until = now + WARNING_LOG_PAUSE;
            }
            self.warnings.clone_from(&state.warnings);
        }
        self.logged_early.retain(|warning| !state.warnings.contains(warning));
        if state.needs != self.needs {
            self.needs.clone_from(&state.needs);
            if let Some(needs) = &state.needs {
                tracing::warn!(source = %source(), "{}", explain(state, needs));
            }
        }
    }
}

/// It takes several lines, so that the table can be pasted. A plugin's text starts none of them.
fn explain(state: &SourceState, Needs { offer, install_command }: &Needs) -> String {
    let asks = offer.unmet.iter().map(|ask| format!("to {ask}"));
    let missing = offer.missing.iter().map(|(name, _)| format!("for config.{name}"));
    let asks = untrusted::line(&asks.chain(missing).collect::<Vec<_>>().join("; "));
    let file = untrusted::line(&state.configured.amendment.file.to_string_lossy());
    let table = table_to_paste(&state.configured, offer, &[]).unwrap_or_default();
    let or_run = |command: &String| format!("or run: {}\n", untrusted::line(command));
    let or_run: String = install_command.iter().map(or_run).collect();
    // The logger adds its fields to the last line, so that must not be one to paste.
    format!(
        "asks {asks}. To allow that, add this to {file}:\n{table}{or_run}\
         `gaugebox status` says the same."
    )
}
