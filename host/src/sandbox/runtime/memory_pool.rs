//! Holds all instances together to `plugin-memory`.
//!
//! When one would take the total past the limit, the largest of the lowest rank is evicted. That
//! may be the one that asked.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::model::Rank;

pub struct MemoryPool(Mutex<Members>);

struct Members {
    limit: usize,
    /// The sum of the members' bytes.
    used: usize,
    /// An instance that is evicted leaves at once, though its task has yet to drop it.
    by_id: HashMap<u64, Member>,
    next_id: u64,
}

struct Member {
    rank: Rank,
    bytes: usize,
    evicted_at_bytes: Arc<AtomicUsize>,
    eviction: CancellationToken,
}

/// One instance's part of the pool, which goes back when this is dropped.
pub struct Share {
    pool: Arc<MemoryPool>,
    id: u64,
    /// It is cancelled when the instance has to go.
    pub eviction: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
#[error("evicted for want of plugin-memory")]
pub struct Evicted;

impl MemoryPool {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Members { limit, used: 0, by_id: HashMap::new(), next_id: 0 })))
    }

    pub fn limit(&self) -> usize {
        self.0.lock().limit
    }

    pub fn set_limit(&self, limit: usize) {
        let mut members = self.0.lock();
        members.limit = limit;
        members.fit(None);
    }

    /// `evicted_at_bytes` is the source's, and is set to the size at which an instance is evicted.
    /// Its next instance counts as that large from the start. Otherwise each that came back would
    /// be small, and evict another in its turn.
    pub fn join(self: &Arc<Self>, rank: Rank, evicted_at_bytes: Arc<AtomicUsize>) -> Share {
        let mut members = self.0.lock();
        let id = members.next_id;
        members.next_id += 1;
        let eviction = CancellationToken::new();
        members
            .by_id
            .insert(id, Member { rank, bytes: 0, evicted_at_bytes, eviction: eviction.clone() });
        Share { pool: self.clone(), id, eviction }
    }
}

impl Members {
    /// Evicts until the rest fit. `growing` goes first among equals, and goes alone if evicting
    /// others would not save it.
    fn fit(&mut self, growing: Option<u64>) {
        let mut excess = self.used.saturating_sub(self.limit);
        if excess == 0 {
            return;
        }
        let mut in_turn: Vec<_> =
            self.by_id.iter().filter(|(_, member)| member.bytes > 0).collect();
        in_turn.sort_by_cached_key(|&(&id, member)| {
            let size = member.bytes.max(member.evicted_at_bytes.load(Relaxed));
            (member.rank, std::cmp::Reverse(size), Some(id) != growing)
        });
        let mut victims = Vec::new();
        for (&id, member) in in_turn {
            if Some(id) == growing {
                victims = vec![id];
                break;
            }
            victims.push(id);
            excess = excess.saturating_sub(member.bytes);
            if excess == 0 {
                break;
            }
        }
        for member in victims.into_iter().filter_map(|id| self.remove(id)) {
            member.evicted_at_bytes.fetch_max(member.bytes, Relaxed);
            member.eviction.cancel();
        }
    }

    fn remove(&mut self, id: u64) -> Option<Member> {
        let member = self.by_id.remove(&id)?;
        self.used -= member.bytes;
        Some(member)
    }
}

impl Share {
    pub fn grow(&self, bytes: usize) -> Result<(), Evicted> {
        let mut members = self.pool.0.lock();
        members.by_id.get_mut(&self.id).ok_or(Evicted)?.bytes += bytes;
        members.used += bytes;
        members.fit(Some(self.id));
        if self.eviction.is_cancelled() { Err(Evicted) } else { Ok(()) }
    }

    pub fn pool_limit(&self) -> usize {
        self.pool.limit()
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.pool.0.lock().remove(self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Rank::{Builtin, Configured, DroppedIn};

    /// Fills a pool of 100 in this order, and returns which are evicted.
    fn evicted<const N: usize>(instances: [(Rank, usize); N]) -> [bool; N] {
        let pool = MemoryPool::new(100);
        let shares = instances.map(|(rank, bytes)| {
            let share = pool.join(rank, Arc::default());
            assert_eq!(share.grow(bytes).is_err(), share.eviction.is_cancelled());
            share
        });
        shares.each_ref().map(|share| share.eviction.is_cancelled())
    }

    #[test]
    fn the_largest_of_the_lowest_rank_goes() {
        assert_eq!(evicted([(DroppedIn, 50), (DroppedIn, 50)]), [false, false]);
        assert_eq!(evicted([(DroppedIn, 50), (DroppedIn, 51)]), [false, true]);
        assert_eq!(evicted([(DroppedIn, 60), (DroppedIn, 60)]), [false, true]);
        assert_eq!(
            evicted([(Configured, 60), (DroppedIn, 10), (DroppedIn, 20), (Builtin, 15)]),
            [false, false, true, false]
        );
        assert_eq!(
            evicted([(Configured, 60), (DroppedIn, 10), (Builtin, 90)]),
            [true, true, false]
        );
    }

    #[test]
    fn none_goes_for_one_that_would_not_fit_anyway() {
        assert_eq!(
            evicted([(DroppedIn, 10), (Builtin, 50), (Configured, 60)]),
            [false, false, true]
        );
    }

    #[test]
    fn one_that_was_evicted_does_not_evict_its_equal_on_its_way_back() {
        let pool = MemoryPool::new(100);
        let steady = pool.join(DroppedIn, Arc::default());
        steady.grow(60).unwrap();
        let source = Arc::new(AtomicUsize::new(0));
        assert!(pool.join(DroppedIn, source.clone()).grow(60).is_err());
        assert!(pool.join(DroppedIn, source).grow(41).is_err());
        assert!(!steady.eviction.is_cancelled());
    }

    #[test]
    fn a_lower_limit_evicts_at_once_and_a_drop_makes_room() {
        let pool = MemoryPool::new(100);
        let [small, large] = [30, 60].map(|bytes| {
            let share = pool.join(Configured, Arc::default());
            share.grow(bytes).unwrap();
            share
        });
        pool.set_limit(50);
        assert!(large.grow(0).is_err() && small.grow(20).is_ok());
        drop(small);
        assert!(pool.join(DroppedIn, Arc::default()).grow(50).is_ok());
    }
}
