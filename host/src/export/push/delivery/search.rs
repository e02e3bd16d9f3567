//! Finds the samples for which a store refuses a request, and gets the others in.
//!
//! Prometheus stores nothing of a request that holds one bad sample. Halving finds that one in a
//! few dozen writes, but would take thousands where all are bad, as in a backlog that is too old.
//! So a part is halved only once a sample of it has been taken. A long search pauses now and then,
//! and what it has not reached stays in the buffer.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::RandomState;

use super::{Delivery, Destination, Halt, Part, Refusal};

/// If this many samples are each refused alone, the rest of their part is taken to be bad too.
const SPOT_CHECKS: usize = 16;
/// The same, while the store has taken nothing since it refused a whole part.
const REPEATED_SPOT_CHECKS: usize = 2;
/// Each halving is two writes. This many find about 50 scattered samples in a full request.
const HALVINGS_BEFORE_PAUSE: u32 = 512;
const MAX_SUSPECTS: usize = 100_000;

#[derive(Default)]
pub struct SearchHistory {
    /// Hashes of the series whose last sample was dropped. Their next is likely to be refused too.
    suspects: HashSet<u64>,
    hasher: RandomState,
    /// The request is what an unfinished search left. Spot checks could miss its few good samples.
    is_resumed: bool,
    is_everything_refused: bool,
}

impl SearchHistory {
    pub fn note_delivery(&mut self, has_halted: bool, halvings: u32) {
        self.is_resumed = has_halted && (self.is_resumed || halvings > 0);
    }

    pub fn note_taken<'a>(&mut self, series: impl Iterator<Item = &'a [u8]>) {
        self.is_everything_refused = false;
        if !self.suspects.is_empty() {
            for labels in series {
                self.suspects.remove(&self.hasher.hash_one(labels));
            }
        }
    }

    pub fn note_dropped<'a>(
        &mut self,
        series: impl Iterator<Item = &'a [u8]>,
        were_others_taken: bool,
    ) {
        self.is_everything_refused = !were_others_taken;
        // Series that have ended are never taken, and would add up.
        if self.suspects.len() > MAX_SUSPECTS {
            self.suspects = HashSet::default();
        }
        if were_others_taken {
            self.suspects.extend(series.map(|labels| self.hasher.hash_one(labels)));
        }
    }

    fn is_suspect(&self, labels: &[u8]) -> bool {
        self.suspects.contains(&self.hasher.hash_one(labels))
    }
}

impl<D: Destination> Delivery<'_, D> {
    /// Returns the parts of a refused one that are at fault. If it is time to pause, some samples
    /// are neither among those nor taken.
    pub(super) async fn search(
        &mut self,
        refused: Part,
        refusal: &Refusal,
    ) -> Result<Vec<Part>, Halt> {
        let (suspects, others): (Part, Part) = refused
            .iter()
            .partition(|&&index| self.history.search.is_suspect(self.request.labels(index)));
        let groups = if suspects.is_empty() || others.is_empty() {
            vec![refused]
        } else {
            self.refused_among([others, suspects]).await?
        };

        let mut left = Vec::new();
        // The smallest are halved first, so that samples are settled before the pause.
        let mut mixed = Vec::new();
        let is_resumed = self.history.search.is_resumed;
        for mut group in groups {
            if group.len() > 1 && (is_resumed || self.spot_check(&mut group, refusal).await?) {
                mixed.push(group);
            } else {
                left.push(group);
            }
        }
        while let Some(mut part) = mixed.pop() {
            if part.len() == 1 {
                left.push(part);
            } else if self.halvings < HALVINGS_BEFORE_PAUSE {
                self.halvings += 1;
                let second_half = part.split_off(part.len() / 2);
                mixed.extend(self.refused_among([part, second_half]).await?);
            }
        }
        Ok(left)
    }

    /// Sends a few samples alone until one is taken, which then leaves the part. Returns whether
    /// one was.
    async fn spot_check(&mut self, part: &mut Part, refusal: &Refusal) -> Result<bool, Halt> {
        let is_repeat = self.history.search.is_everything_refused;
        let count = if is_repeat { REPEATED_SPOT_CHECKS } else { SPOT_CHECKS };
        let positions = fastrand::choose_multiple(0..part.len(), count);
        for (checks_done, &position) in positions.iter().enumerate() {
            // Without this, a short fault during the checks would cost the whole part.
            if checks_done == positions.len() / 2 {
                self.require_probe(self.body_bytes(&[part[position]]), refusal).await?;
            }
            if self.offer(&[part[position]]).await?.is_none() {
                part.remove(position);
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn refused_among(&mut self, parts: [Part; 2]) -> Result<Vec<Part>, Halt> {
        let mut refused = Vec::new();
        for part in parts {
            if self.offer(&part).await?.is_some() {
                refused.push(part);
            }
        }
        Ok(refused)
    }
}
