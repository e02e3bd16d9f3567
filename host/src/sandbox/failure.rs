//! The ways in which a source fails.

use crate::untrusted;

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: Reason,
    pub message: String,
}

impl Failure {
    pub fn new(reason: Reason, message: impl AsRef<str>) -> Self {
        Self { reason, message: untrusted::line(message.as_ref()) }
    }
}

/// The `reason` label of `gaugebox_source_failures_total`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// The file is missing, or is no plugin.
    Load,
    /// `init` returned an error.
    Init,
    /// `get-metrics` returned an error.
    Error,
    Trap,
    Timeout,
    Memory,
    /// The report is over `max-series`.
    Series,
}

impl Reason {
    pub const ALL: [Self; 7] = [
        Self::Load,
        Self::Init,
        Self::Error,
        Self::Trap,
        Self::Timeout,
        Self::Memory,
        Self::Series,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Init => "init",
            Self::Error => "error",
            Self::Trap => "trap",
            Self::Timeout => "timeout",
            Self::Memory => "memory",
            Self::Series => "series",
        }
    }
}
