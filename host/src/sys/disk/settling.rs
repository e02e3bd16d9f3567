//! A value that takes effect once it has stopped changing.

/// A file that is being written changes from one look to the next.
pub const LOOKS_AT_A_CHANGE: u32 = 2;

#[derive(Default)]
pub struct Settling<T> {
    pub settled: T,
    pub latest: T,
    looks: u32,
}

impl<T: Clone + PartialEq> Settling<T> {
    pub fn new(value: T) -> Self {
        Self { settled: value.clone(), latest: value, looks: 0 }
    }

    pub fn is_at_rest(&self) -> bool {
        self.latest == self.settled
    }

    /// Returns whether the settled value changed.
    pub fn look(&mut self, value: T, looks_needed: u32) -> bool {
        self.looks = if value == self.latest { self.looks.saturating_add(1) } else { 1 };
        self.latest = value;
        let settles = self.looks >= looks_needed && self.latest != self.settled;
        if settles {
            self.settled = self.latest.clone();
        }
        settles
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_value_that_holds_still_takes_effect() {
        let mut size = Settling::new(0);
        let changes = [1, 2, 2, 2, 0, 2, 2].map(|seen| size.look(seen, 2));
        assert_eq!(changes, [false, false, true, false, false, false, false]);
    }
}
