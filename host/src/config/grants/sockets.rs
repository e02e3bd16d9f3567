//! Grants of Unix sockets.

use super::addresses::Address;
use super::expand::{expand, expand_except};
use super::{Context, Grant, PathGrants};

/// Globs over the sockets' paths, as for files.
#[derive(Debug, Default, PartialEq)]
pub struct SocketGrants(PathGrants);

impl SocketGrants {
    /// `path` is normalized.
    pub fn allow(&self, path: &str) -> bool {
        self.0.allow(path, false)
    }
}

impl Grant for SocketGrants {
    fn resolve(patterns: &[String], context: &Context) -> Result<Self, String> {
        let is_tcp = |text: &str| matches!(Address::parse(text), Ok(Address::Tcp { .. }));
        let path = |pattern: &String| match Address::socket_path(pattern).unwrap_or(pattern) {
            path if path.starts_with(['@', '\0']) => {
                Err("a socket with an abstract name cannot be granted; give the server a path")
            }
            path if is_tcp(path) => Err("expected a path; put a host and a port under allow.tcp"),
            path => Ok(path.to_owned()),
        };
        let patterns = expand_except(expand, patterns, context.config, is_tcp)?;
        let paths = patterns.iter().map(path).collect::<Result<_, _>>()?;
        PathGrants::from_base(paths, context.base).map(Self)
    }

    fn patterns(&self) -> Vec<String> {
        self.0.patterns()
    }

    fn covers(&self, pattern: &str) -> bool {
        self.0.covers(pattern)
    }

    fn caution(_: &str) -> Option<&'static str> {
        Some("it can do there whatever gaugebox's user may")
    }
}
