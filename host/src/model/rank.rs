//! The order of precedence among sources.

/// How far the operator has vouched for a source. The higher rank wins a metric's name, and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A file in the plugin directory, of which the config says nothing.
    DroppedIn,
    /// A file whose source has a `[sources.NAME]` table, or a built-in that has no names of its own.
    Configured,
    Builtin,
}
