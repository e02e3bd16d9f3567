//! Counts what is in use of something scarce.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Unlike a semaphore, nobody waits on it, and its limit can change while it is in use.
#[derive(Default)]
pub struct Quota {
    used: AtomicUsize,
    limit: AtomicUsize,
}

/// A part of a quota, which goes back when this is dropped.
pub struct Lease {
    quota: Arc<Quota>,
    amount: usize,
}

impl Quota {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { used: 0.into(), limit: limit.into() })
    }

    pub fn take(self: &Arc<Self>, amount: usize) -> Option<Lease> {
        let mut lease = self.take_regardless(0);
        lease.grow(amount).then_some(lease)
    }

    pub fn take_regardless(self: &Arc<Self>, amount: usize) -> Lease {
        self.used.fetch_add(amount, Relaxed);
        Lease { quota: self.clone(), amount }
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub fn set_limit(&self, limit: usize) {
        self.limit.store(limit, Relaxed);
    }
}

impl Lease {
    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Returns whether the quota had that much more.
    pub fn grow(&mut self, amount: usize) -> bool {
        let Quota { used, limit } = &*self.quota;
        let fitting =
            |used: usize| used.checked_add(amount).filter(|&sum| sum <= limit.load(Relaxed));
        let fits = used.fetch_update(Relaxed, Relaxed, fitting).is_ok();
        self.amount += if fits { amount } else { 0 };
        fits
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.quota.used.fetch_sub(self.amount, Relaxed);
    }
}
