//! Finds the batch of events that a plugin fails on.
//!
//! Each step gives a new instance the first few uncommitted batches, and collects it. What works is
//! committed, so halving leaves the culprit alone at the front. A plugin can also fail for reasons
//! of its own, so a batch is blamed only after instances have several times in turn worked without
//! it and failed with it.

const STRIKES: u8 = 3;

#[derive(Clone)]
pub struct Bisection {
    /// How many batches the next step gives.
    pub portion: usize,
    /// Whether the call that failed was a scheduled one, as a plugin may do more in those.
    pub scheduled: bool,
    /// How many batches at the front are known to fail together.
    suspects: usize,
    /// How often the first batch has failed alone.
    strikes: u8,
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    /// The plugin fails without any batch.
    PluginsFault,
    FirstBatchsFault,
    NotYetKnown,
}

impl Bisection {
    /// The first step gives no batch, which tells whether there is anything to search for.
    pub fn new(suspects: usize, scheduled: bool) -> Self {
        Self { portion: 0, scheduled, suspects, strikes: 0 }
    }

    pub fn step_worked(&mut self) {
        if self.portion > 0 {
            self.strikes = 0;
        }
        self.suspects = self.suspects.saturating_sub(self.portion);
        self.portion = match self.suspects {
            // Where there was one culprit, another may be close behind.
            0 => self.portion.saturating_mul(2).max(1),
            suspects => suspects.div_ceil(2),
        };
    }

    /// `given` is how many batches the instance had got when it failed.
    pub fn step_failed(&mut self, given: usize) -> Finding {
        self.suspects = given;
        self.portion = given / 2;
        self.strikes += u8::from(given == 1);
        if given == 0 {
            Finding::PluginsFault
        } else if self.strikes == STRIKES {
            *self = Self::new(0, self.scheduled);
            Finding::FirstBatchsFault
        } else {
            Finding::NotYetKnown
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches the batches `0..count`. Returns those that it drops, and how many steps it took.
    fn bisect(count: usize, mut fails: impl FnMut(&[usize]) -> bool) -> (Vec<usize>, usize) {
        let mut batches: Vec<_> = (0..count).collect();
        let mut bisection = Bisection::new(count, true);
        let mut dropped = Vec::new();
        let mut steps = 0;
        while !batches.is_empty() {
            steps += 1;
            let given = bisection.portion.min(batches.len());
            if !fails(&batches[..given]) {
                batches.drain(..given);
                bisection.step_worked();
                continue;
            }
            match bisection.step_failed(given) {
                Finding::PluginsFault => break,
                Finding::FirstBatchsFault => dropped.push(batches.remove(0)),
                Finding::NotYetKnown => {}
            }
        }
        (dropped, steps)
    }

    #[test]
    fn a_culprit_is_found_in_few_steps_wherever_it_is() {
        for culprit in 0..100 {
            let (dropped, steps) = bisect(100, |given| given.contains(&culprit));
            assert_eq!(dropped, [culprit]);
            assert!(steps <= 22, "{steps} steps for batch {culprit}");
        }
    }

    #[test]
    fn any_set_of_culprits_is_dropped_and_nothing_else() {
        let mut random = fastrand::Rng::with_seed(1);
        for percent in 0..=100 {
            let culprits: Vec<_> = (0..60).filter(|_| random.u8(..100) < percent).collect();
            let fails = |given: &[usize]| given.iter().any(|batch| culprits.contains(batch));
            assert_eq!(bisect(60, fails).0, culprits);
        }
    }

    #[test]
    fn batches_that_are_only_too_much_together_are_all_kept() {
        assert_eq!(bisect(100, |given| given.len() > 3).0, [0; 0]);
    }

    #[test]
    fn no_batch_is_blamed_for_a_plugin_that_breaks_at_any_step() {
        for working_steps in 0..10 {
            let mut steps = 0..;
            assert_eq!(bisect(100, |_| steps.next() >= Some(working_steps)).0, [0; 0]);
        }
    }
}
