//! How much a store takes at once. No reply states its limit, so that is found by trial.

/// After this many parts in a row are taken, a larger one is tried, as the limit may have been
/// raised.
const PARTS_BEFORE_GROWTH: u32 = 32;
/// A request is made to fit in this, but may outgrow it when it is converted to another protocol.
const LARGEST_BYTES: usize = 1 << 20;

pub struct PartSize {
    /// The size of the next part, before compression.
    max_bytes: usize,
    taken_in_a_row: u32,
}

impl Default for PartSize {
    fn default() -> Self {
        Self { max_bytes: LARGEST_BYTES, taken_in_a_row: 0 }
    }
}

impl PartSize {
    /// How many of the samples with these sizes go into the next part. It is at least one.
    pub fn count_that_fits(&self, sizes: impl Iterator<Item = usize>) -> usize {
        let totals = sizes.scan(0, |total, bytes| {
            *total += bytes;
            Some(*total)
        });
        totals.take_while(|&total| total <= self.max_bytes).count().max(1)
    }

    pub fn note_too_large(&mut self, bytes: usize) {
        *self = Self { max_bytes: bytes / 2, taken_in_a_row: 0 };
    }

    pub fn note_taken(&mut self) {
        self.taken_in_a_row += 1;
        if self.taken_in_a_row == PARTS_BEFORE_GROWTH {
            *self = Self { max_bytes: LARGEST_BYTES.min(self.max_bytes * 2), taken_in_a_row: 0 };
        }
    }
}
