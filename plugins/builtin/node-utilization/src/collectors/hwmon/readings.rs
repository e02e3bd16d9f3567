//! A sensor on a disk or a power supply can take a good part of a second to read, and a machine can
//! have dozens. So sensors take turns, lest they cost the whole report its time.

use std::collections::BTreeMap;

use gaugebox_sdk::host::{self, Error, ErrorKind};
use kernel_files::Problems;

use crate::sysfs::Series;

/// No batch of reads begins once a call has taken this long.
const SECONDS_A_CALL: f64 = 0.3;
const BATCH: usize = 4;

#[derive(Default)]
pub struct Readings {
    /// The text that each path last gave.
    latest: BTreeMap<String, String>,
    next: usize,
}

impl Readings {
    pub fn of(&self, series: &Series) -> &str {
        self.latest.get(&series.path).map_or("", |text| text)
    }

    pub fn keep_to(&mut self, all: &[Series]) {
        self.latest.retain(|path, _| all.iter().any(|series| series.path == *path));
    }

    /// Goes on from where the last call stopped.
    pub fn renew(
        &mut self,
        all: &[Series],
        read: impl Fn(&[String]) -> Vec<Result<String, Error>>,
        problems: &mut Problems,
    ) {
        let deadline = host::monotonic_seconds() + SECONDS_A_CALL;
        let in_turn = all.iter().cycle().skip(self.next).take(all.len());
        let paths: Vec<String> = in_turn.map(|series| series.path.clone()).collect();
        for batch in paths.chunks(BATCH).take_while(|_| host::monotonic_seconds() < deadline) {
            for (path, read) in batch.iter().zip(read(batch)) {
                let text = match read {
                    // What a listing shows is granted. So this is the kernel's refusal, of an
                    // attribute that is only for writing, or only for root.
                    Err(error) if error.kind() == ErrorKind::Denied => None,
                    read => problems.note(read),
                };
                self.latest.insert(path.clone(), text.unwrap_or_default());
            }
            self.next = (self.next + batch.len()) % all.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use gaugebox_sdk::testing::FakeHost;

    use super::super::names::Attribute;
    use super::*;

    #[test]
    fn slow_sensors_take_turns_and_keep_their_readings_meanwhile() {
        let host = FakeHost::new();
        let sensor = Attribute::parse("temp1_input").unwrap();
        let all: Vec<_> = (0..10).map(|n| sensor.series(&n.to_string(), "chip", false)).collect();
        let mut readings = Readings::default();
        let mut call = |text: &str, milliseconds| {
            let read = |paths: &[String]| {
                host.advance(Duration::from_millis(milliseconds) * paths.len() as u32);
                paths.iter().map(|_| Ok(text.into())).collect()
            };
            readings.renew(&all, read, &mut Problems::default());
            all.iter().map(|series| readings.of(series)).collect::<String>()
        };
        assert_eq!(call("a", 250), "aaaa");
        assert_eq!(call("b", 250), "aaaabbbb");
        assert_eq!(call("c", 250), "ccaabbbbcc");
        assert_eq!(call("d", 1), "dddddddddd");
    }
}
