//! The order of precedence among sources.

/// How far the operator has vouched for a source. The higher rank wins a metric's name, and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A file in the plugin directory, of which the config says nothing.
    DroppedIn,
    /// A file whose source has a `[sources.NAME]` table.
    Configured,
    Builtin,
}

impl Rank {
    pub fn of(is_builtin: bool, has_table: bool) -> Self {
        match (is_builtin, has_table) {
            (true, _) => Self::Builtin,
            (false, true) => Self::Configured,
            (false, false) => Self::DroppedIn,
        }
    }
}
