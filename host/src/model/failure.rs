//! The ways in which a source fails.

use crate::model::text::untrusted;

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: Reason,
    pub message: String,
    /// Where the guest was when it was stopped, innermost call first.
    pub backtrace: Vec<String>,
    /// The host is short of what all sources share, which says nothing of this plugin or its input.
    pub is_shortage: bool,
}

impl Failure {
    pub fn new(reason: Reason, message: impl AsRef<str>) -> Self {
        Self {
            reason,
            message: untrusted::line(message.as_ref()),
            backtrace: Vec::new(),
            is_shortage: false,
        }
    }

    pub fn shortage(message: String) -> Self {
        Self { is_shortage: true, ..Self::new(Reason::Memory, message) }
    }
}

/// The `reason` label of `gaugebox_source_failures_total`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// The file is missing, or is no plugin.
    Load,
    /// `init` returned an error.
    Init,
    /// `get-metrics` returned an error, or a program exited with one.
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
