//! Grants of what the kernel tells only through a system call.

use super::expand::expand;
use super::{Context, Grant};

#[derive(Debug, Default, PartialEq)]
pub struct KernelGrants {
    pub clock: bool,
}

impl Grant for KernelGrants {
    fn resolve(patterns: &[String], context: &Context) -> Result<Self, String> {
        let names = expand(patterns, context.config)?;
        match names.iter().all(|name| name == "clock") {
            true => Ok(Self { clock: !names.is_empty() }),
            false => Err("only \"clock\" can be granted here; put files under allow.read".into()),
        }
    }

    fn patterns(&self) -> Vec<String> {
        self.clock.then(|| "clock".into()).into_iter().collect()
    }

    fn covers(&self, pattern: &str) -> bool {
        self.clock && pattern == "clock"
    }

    fn caution(_: &str) -> Option<&'static str> {
        None
    }
}
