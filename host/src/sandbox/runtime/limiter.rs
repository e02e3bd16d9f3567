//! Caps a guest's memory, summed over all its memories and tables.

use std::sync::Arc;

use bytesize::ByteSize;
use tokio_util::sync::CancellationToken;
use wasmtime::{ResourceLimiter, Result};

use super::memory_pool::{MemoryPool, Share};
use crate::model::{Failure, Rank};
use crate::sandbox::scope::Scope;
use crate::sys::mappings;
use crate::sys::quota::Lease;

/// A component is a handful of core instances, and one that embeds an interpreter a few dozen.
pub const MAX_INSTANCES: usize = 256;
const MAX_TABLES: usize = 64;
/// Each memory reserves 4 GiB of address space.
const MAX_MEMORIES: usize = 16;

#[derive(Debug, thiserror::Error)]
#[error("over the memory limit")]
pub struct OverMemoryLimit;

#[derive(Debug, thiserror::Error)]
#[error("plugins have as many memories as this machine has room for; {}", mappings::BUDGET.advice())]
pub struct TooManyMemories;

pub struct Limiter {
    limit: usize,
    used: usize,
    rank: Rank,
    share: Share,
    /// It holds one lease for each of the instance's memories.
    mappings: Vec<Lease>,
}

impl Limiter {
    pub fn new(pool: &Arc<MemoryPool>, scope: &Scope) -> Self {
        let share = pool.join(scope.rank, scope.source.evicted_at_bytes.clone());
        Self { limit: scope.limits.memory, used: 0, rank: scope.rank, share, mappings: Vec::new() }
    }

    /// It is cancelled when the instance has to give up its memory.
    pub fn eviction(&self) -> &CancellationToken {
        &self.share.eviction
    }

    pub fn explain_eviction(&self) -> Failure {
        let peers = match self.rank {
            Rank::DroppedIn => "files that have no table in the config",
            Rank::Configured => "configured sources",
            Rank::Builtin => "built-in plugins",
        };
        let total = ByteSize(self.share.pool_limit() as u64);
        Failure::shortage(format!(
            "all plugins together need more than {total} of memory, and this is the largest of the \
             {peers}; raise `plugin-memory`, or run fewer"
        ))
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
        self.share.grow(used - self.used)?;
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
        // A memory grows from nothing when it is made.
        if current == 0 && self.mappings.len() < MAX_MEMORIES {
            let memories = &mappings::BUDGET.memories;
            self.mappings.push(match self.rank {
                Rank::Builtin => memories.take_regardless(1),
                _ => memories.take(1).ok_or(TooManyMemories)?,
            });
        }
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
