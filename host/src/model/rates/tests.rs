use std::collections::BTreeMap;

use super::*;
use crate::model::report::Validator;
use crate::model::report::testing::{names, raw, rules};

struct Source {
    validator: Validator,
    meter: Meter,
    interval: Duration,
}

impl Source {
    fn every(seconds: f64) -> Self {
        let interval = Duration::from_secs_f64(seconds);
        Self { validator: Validator::with_rules(rules()), meter: Meter::default(), interval }
    }

    /// The rates that there are, by series.
    fn report(&mut self, at: f64, records: &[(&str, &str)]) -> BTreeMap<String, f64> {
        let report = self.validator.validate(raw(records)).live.unwrap();
        let rates = self.meter.read(&report, Moment { at, interval: self.interval });
        let named = names(&report).into_iter().enumerate();
        named.filter_map(|(sample, name)| Some((name, rates.of(sample)?))).collect()
    }

    fn count(&mut self, at: f64, value: f64) -> Option<f64> {
        self.report(at, &[("", &format!("counter jobs {value}"))]).remove("jobs{}")
    }

    fn counts<const N: usize>(mut self, readings: [(f64, f64); N]) -> [Option<f64>; N] {
        readings.map(|(at, value)| self.count(at, value))
    }
}

#[test]
fn with_no_reader_a_rate_is_that_of_the_last_interval() {
    for interval in [0.125, 1.0, 10.0, 3600.0] {
        let readings = [(0.0, 5.0), (1.0, 7.0), (2.0, 7.0), (3.0, 17.0)];
        let rates = Source::every(interval).counts(readings.map(|(at, n)| (at * interval, n)));
        assert_eq!(rates, [None, Some(2.0 / interval), Some(0.0), Some(10.0 / interval)]);
    }
}

#[test]
fn readers_at_any_pace_leave_the_rate_of_a_coarse_counter_right() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut source = Source::every(10.0);
        let mut at = 0.0_f64;
        while at < 300.0 {
            // It gains 1 a second, in steps of a quarter.
            let rate = source.count(at, (at * 4.0).floor() / 4.0);
            assert!(at < 10.0 || (rate.unwrap() - 1.0).abs() < 0.03, "seed {seed}: {rate:?}");
            at += random.choice([0.001, 0.05, 1.0, 2.0, 8.5]).unwrap();
        }
    }
}

#[test]
fn under_a_fast_reader_a_rate_forgets_what_is_two_intervals_old() {
    for interval in [10.0, 3600.0] {
        let mut source = Source::every(interval);
        let rates = (0..=60).map(f64::from).map(|at| source.count(at, at.min(40.0)));
        assert_eq!(rates.last(), Some(Some(0.0)));
    }
}

#[test]
fn two_reports_a_moment_apart_give_no_first_rate() {
    let rates = Source::every(10.0).counts([(0.0, 0.0), (0.01, 1.0), (2.0, 1.0)]);
    assert_eq!(rates, [None, None, Some(0.5)]);
}

#[test]
fn no_rate_spans_a_reset() {
    let readings = [(0.0, 10.0), (2.0, 90.0), (4.0, 20.0), (6.0, 120.0)];
    assert_eq!(Source::every(10.0).counts(readings), [None, Some(40.0), None, Some(50.0)]);
    let readings = [(0.0, 10.0), (0.125, 90.0), (0.25, 20.0), (2.25, 120.0)];
    assert_eq!(Source::every(10.0).counts(readings), [None, None, None, Some(50.0)]);
}

#[test]
fn a_rate_too_large_for_a_number_is_none() {
    assert_eq!(Source::every(0.5).counts([(0.0, 0.0), (0.5, f64::MAX)]), [None, None]);
}

#[test]
fn a_counter_keeps_its_rate_while_other_series_come_and_go() {
    let mut source = Source::every(1.0);
    source.report(0.0, &[("a=1", "counter x 0; counter y 0"), ("a=2", "counter x 0; gauge z 0")]);
    let records = [("a=3", "counter x 9"), ("a=2", "counter z 9; counter x 2")];
    assert_eq!(source.report(1.0, &records), [(r#"x{a="2"}"#.into(), 2.0)].into());

    let records = [("a=1", "counter x 9; counter y 9"), ("a=3", "counter x 12")];
    assert_eq!(source.report(2.0, &records), [(r#"x{a="3"}"#.into(), 3.0)].into());
}
