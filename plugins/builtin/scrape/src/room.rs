//! Keeps a runaway target from taking the whole source past `max-series` or `memory`.

use std::collections::BTreeMap;

use exposition::page::{MAX_LINE_BYTES, lines};

use crate::{Fault, Faults};

/// With the usual number of series, this leaves the default `memory` a margin.
const BYTES_A_SERIES: usize = 1150;
/// What a line and a label take beside their text, when parsed or in the report.
const BYTES_A_LINE: usize = 480;
const BYTES_A_LABEL: usize = 48;

pub fn usual_series() -> usize {
    100_000
}

/// Holds what the targets gave, less the largest until the rest fit. So the same ones stay, in
/// whatever order they are added.
pub struct Room<T> {
    /// By size, and then by the target's index.
    kept: BTreeMap<(u64, usize), T>,
    used: u64,
    capacity: u64,
    limit: String,
}

impl<T> Room<T> {
    pub fn for_series(max_series: usize) -> Self {
        Self::new(max_series as u64, format!("{max_series} series"))
    }

    pub fn for_bytes(max_series: usize) -> Self {
        let bytes = max_series.max(usual_series()) as u64 * BYTES_A_SERIES as u64;
        Self::new(bytes, format!("{} MiB of memory", bytes >> 20))
    }

    fn new(capacity: u64, limit: String) -> Self {
        Self { kept: BTreeMap::new(), used: 0, capacity, limit }
    }

    /// Each target that is left out gets a fault.
    pub fn add(&mut self, index: usize, size: usize, item: T, faults: &mut Faults) {
        self.kept.insert((size as u64, index), item);
        self.used += size as u64;
        while self.used > self.capacity
            && let Some(((size, index), _)) = self.kept.pop_last()
        {
            self.used -= size;
            let why = format!(
                "left out, as the largest of targets that together need over {}; give it a source \
                 of its own, or raise config.max-series, and the source's max-series and memory",
                self.limit
            );
            faults.insert(index, Fault::Down(why));
        }
    }

    /// By the target's index.
    pub fn into_kept(self) -> BTreeMap<usize, T> {
        self.kept.into_iter().map(|((_, index), item)| (index, item)).collect()
    }
}

/// About the most memory that a page takes on its way into the report, where its text is held a
/// second time, with the target's name on each series.
pub fn weigh(page: &[u8], target: &str) -> usize {
    let read = lines(page).filter(|line| (1..=MAX_LINE_BYTES).contains(&line.len()));
    let weights = read.map(|line| {
        let labels = line.iter().filter(|&&byte| byte == b'=').count();
        BYTES_A_LINE + labels * BYTES_A_LABEL + line.len() + target.len()
    });
    weights.fold(page.len(), usize::saturating_add)
}

#[test]
fn the_same_ones_stay_in_any_order() {
    let sizes = [5, 6, 4, 11, 4, 1];
    for first in 0..sizes.len() {
        for step in [1, sizes.len() - 1] {
            let (mut room, mut faults) = (Room::for_series(10), Faults::new());
            for index in (0..sizes.len()).map(|n| (first + n * step) % sizes.len()) {
                room.add(index, sizes[index], (), &mut faults);
            }
            assert!(room.into_kept().into_keys().eq([2, 4, 5]));
            assert!(faults.into_keys().eq([0, 1, 3]));
        }
    }
}
