//! Caps a guest's memory, summed over all its memories and tables.

use wasmtime::{ResourceLimiter, Result};

/// A component is a handful of core instances, and one that embeds an interpreter a few dozen.
pub const MAX_INSTANCES: usize = 256;
const MAX_TABLES: usize = 64;
/// Each reserves 4 GiB of address space.
const MAX_MEMORIES: usize = 16;

#[derive(Debug, thiserror::Error)]
#[error("over the memory limit")]
pub struct OverMemoryLimit;

pub struct Limiter {
    limit: usize,
    used: usize,
}

impl Limiter {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: 0 }
    }

    pub fn used(&self) -> usize {
        self.used
    }

    fn grow(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
        unit: usize,
    ) -> Result<bool> {
        // Past the guest's own maximum, growth fails without costing anything.
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        let used = self.used.saturating_add(desired.saturating_sub(current).saturating_mul(unit));
        // An error, where `false` would leave the guest to crash in some less telling way.
        if used > self.limit {
            return Err(OverMemoryLimit.into());
        }
        self.used = used;
        Ok(true)
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>())
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
