//! A sensor on a disk or a power supply can take a good part of a second to read, and a machine can
//! have dozens. So attributes take turns, lest they cost the whole report its time.

use std::collections::BTreeMap;

use gaugebox_sdk::Report;
use gaugebox_sdk::host::{self, Error, ErrorKind};
use kernel_files::{Problems, is_missing};

use super::{Pace, Series};

/// No batch of reads begins once a collector has taken this long.
const SECONDS_A_CALL: f64 = 0.3;

#[derive(Default)]
pub struct Readings {
    all: Vec<Series>,
    /// Whether each of them is to be read when its turn comes.
    are_due: Vec<bool>,
    next: usize,
}

impl Readings {
    /// A series that was there before keeps its value until its turn comes.
    pub fn replace(&mut self, mut all: Vec<Series>) {
        let mut earlier = BTreeMap::new();
        earlier.extend(self.all.iter().filter_map(|series| Some((&*series.path, series.value?))));
        for series in all.iter_mut().filter(|series| !series.path.is_empty()) {
            series.value = earlier.get(&*series.path).copied();
        }
        self.are_due = all.iter().map(|series| !series.path.is_empty()).collect();
        self.next = self.next.min(all.len());
        self.all = all;
    }

    /// Goes on from where the last call stopped.
    pub fn renew(
        &mut self,
        batch_size: usize,
        read: impl Fn(&[&str]) -> Vec<Result<String, Error>>,
        problems: &mut Problems,
    ) {
        let in_turn = (self.next..self.all.len()).chain(0..self.next);
        let due: Vec<usize> = in_turn.filter(|&index| self.are_due[index]).collect();
        if due.is_empty() {
            return;
        }
        let deadline = host::monotonic_seconds() + SECONDS_A_CALL;
        for batch in due.chunks(batch_size).take_while(|_| host::monotonic_seconds() < deadline) {
            let paths: Vec<&str> = batch.iter().map(|&index| &*self.all[index].path).collect();
            for (&index, read) in batch.iter().zip(read(&paths)) {
                self.are_due[index] = take(&mut self.all[index], read, problems);
                self.next = index + 1;
            }
        }
    }

    pub fn report(&self, report: &mut Report) {
        for group in self.all.chunk_by(|a, b| a.labels == b.labels) {
            let labels: Vec<_> =
                group[0].labels.iter().map(|(name, value)| (*name, &**value)).collect();
            let mut record = report.record(&labels);
            for series in group {
                match series.is_counter {
                    true => record.counter(&series.name, series.help, series.value),
                    false => record.gauge(&series.name, series.help, series.value),
                };
            }
        }
    }
}

/// Sets the value, and tells whether the attribute is to be read again before it is next found.
fn take(series: &mut Series, read: Result<String, Error>, problems: &mut Problems) -> bool {
    series.value = None;
    let is_refused = read.as_ref().is_err_and(|error| error.kind() == ErrorKind::Denied);
    if is_missing(&read) || (is_refused && series.may_be_refused) {
        return false;
    }
    // The warning for a failure must be given on every call.
    let Some(text) = problems.note(read) else { return true };
    series.value = (series.parse)(&text).map(series.to_base_unit);
    match series.pace {
        Pace::EachCall => true,
        Pace::EachCallUnlessZero => series.value != Some(0.0),
        Pace::Never => false,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use gaugebox_sdk::testing::FakeHost;

    use super::super::labels;
    use super::*;

    #[test]
    fn slow_sensors_take_turns_and_keep_their_readings_meanwhile() {
        let host = FakeHost::new();
        let sensor = |number: u8| Series::new(number.to_string(), &labels(&[]), "celsius", "");
        let mut readings = Readings::default();
        let mut call = |text: &str, milliseconds| {
            let read = |paths: &[&str]| {
                host.advance(Duration::from_millis(milliseconds) * paths.len() as u32);
                paths.iter().map(|_| Ok(text.into())).collect()
            };
            readings.replace((0..10).map(sensor).collect());
            readings.renew(4, read, &mut Problems::default());
            let values = readings.all.iter().filter_map(|series| series.value);
            values.map(|value| value.to_string()).collect::<String>()
        };
        assert_eq!(call("1", 250), "1111");
        assert_eq!(call("2", 250), "11112222");
        assert_eq!(call("3", 250), "3311222233");
        assert_eq!(call("4", 1), "4444444444");
    }
}
