use std::ops::Range;

use super::*;
use crate::export::push::remote_write::wire::{self, WriteRequest};

/// A write as a [`Model`] sees it.
struct Write {
    /// How many came before it.
    number: usize,
    bytes: usize,
    series: Vec<usize>,
}

/// A store that takes all of a write or nothing, as Prometheus does.
struct Model {
    status: Box<dyn Fn(&Write) -> u16 + Send>,
    writes: usize,
    stored: Vec<usize>,
}

impl Destination for Model {
    async fn write(&mut self, body: Bytes) -> Answer {
        let bytes = body.len();
        // A probe with padding cannot be unpacked.
        let series = WriteRequest::unpack(body).map_or(Vec::new(), |request| series_of(&request));
        let write = Write { number: self.writes, bytes, series };
        self.writes += 1;
        match (self.status)(&write) {
            204 => {
                self.stored.extend(write.series);
                Answer::Taken(Receipt::default())
            }
            503 => Answer::Failed(Failure::new("down".into())),
            status => Answer::Refused(Refusal { why: "no".into(), is_too_large: status == 413 }),
        }
    }

    fn is_time_up(&self) -> bool {
        false
    }
}

/// Each series has one label, whose value begins with its number.
fn series_of(request: &WriteRequest) -> Vec<usize> {
    let number = |index| {
        let text = String::from_utf8_lossy(request.labels(index));
        text.split('~').nth(1).unwrap().parse().unwrap()
    };
    (0..request.samples()).map(number).collect()
}

fn request(series: Range<usize>, padding: impl Fn(usize) -> usize) -> WriteRequest {
    let labels = series.map(|number| {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let filler: String = (0..padding(number)).map(|_| random.alphabetic()).collect();
        let mut labels = Vec::new();
        wire::write_label(&mut labels, "n", &format!("~{number}~{filler}"));
        labels
    });
    let labels: Vec<_> = labels.collect();
    let mut requests = wire::requests(labels.iter().map(|labels| (&**labels, 1.0)), 1);
    WriteRequest::unpack(requests.next().unwrap().body).unwrap()
}

fn ordinary(samples: usize) -> WriteRequest {
    request(0..samples, |_| 30)
}

struct Trial {
    model: Model,
    history: History,
}

impl Trial {
    fn new(status: impl Fn(&Write) -> u16 + Send + 'static) -> Self {
        // Spot checks pick at random, and the counts of writes would vary with them.
        fastrand::seed(1);
        let model = Model { status: Box::new(status), writes: 0, stored: Vec::new() };
        Self { model, history: History::default() }
    }

    fn refusing(is_bad: impl Fn(usize) -> bool + Send + 'static) -> Self {
        Self::new(move |write| if write.series.iter().any(|&n| is_bad(n)) { 400 } else { 204 })
    }

    /// Afterwards the model tells of this request alone.
    async fn deliver(&mut self, request: &WriteRequest) -> Outcome {
        self.model.writes = 0;
        self.model.stored.clear();
        self.resume(request).await
    }

    async fn resume(&mut self, request: &WriteRequest) -> Outcome {
        deliver(&mut self.model, &mut self.history, request).await
    }

    /// Sends what is left after each halt, as the sender does. Returns how many were dropped.
    async fn deliver_to_the_end(&mut self, mut request: WriteRequest) -> u64 {
        let mut dropped = 0;
        loop {
            let outcome = self.resume(&request).await;
            dropped += outcome.dropped;
            if outcome.halt.is_none() {
                return dropped;
            }
            if let Some(rest) = outcome.rest {
                request = WriteRequest::unpack(rest.body).unwrap();
            }
        }
    }

    #[track_caller]
    fn assert_stored_once(&mut self, expected: impl Iterator<Item = usize>) {
        self.model.stored.sort_unstable();
        assert_eq!(self.model.stored, expected.collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn one_bad_sample_is_found_in_a_few_dozen_writes() {
    for bad in [0, 4321, 9999] {
        let mut trial = Trial::refusing(move |number| number == bad);
        let outcome = trial.deliver(&ordinary(10_000)).await;
        assert_eq!((outcome.taken, outcome.dropped), (9999, 1));
        trial.assert_stored_once((0..10_000).filter(|&number| number != bad));
        assert!(trial.model.writes <= 36, "{}", trial.model.writes);
    }
}

#[tokio::test]
async fn fifty_bad_series_are_found_and_then_cost_few_writes() {
    let mut trial = Trial::refusing(|number| number % 200 == 7);
    for most_writes in [1000, 23] {
        assert_eq!(trial.deliver(&ordinary(10_000)).await.dropped, 50);
        trial.assert_stored_once((0..10_000).filter(|number| number % 200 != 7));
        assert!(trial.model.writes <= most_writes, "{}", trial.model.writes);
    }
    trial.model.status = Box::new(|write| if write.series.contains(&7) { 400 } else { 204 });
    assert_eq!(trial.deliver(&ordinary(10_000)).await.dropped, 1);
}

#[tokio::test]
async fn a_store_that_refuses_many_each_time_gets_the_rest_in_a_bounded_number_of_writes() {
    let mut trial = Trial::refusing(|number| number % 4 == 0);
    for most_writes in [1600, 75, 75] {
        trial.model.stored.clear();
        let mut rest = Some(ordinary(4000));
        let mut settled = 0;
        while let Some(request) = rest {
            trial.model.writes = 0;
            let outcome = trial.resume(&request).await;
            assert!(trial.model.writes <= most_writes, "{}", trial.model.writes);
            settled += outcome.taken + outcome.dropped;
            rest = outcome.rest.map(|rest| WriteRequest::unpack(rest.body).unwrap());
        }
        assert_eq!(settled, 4000);
        trial.assert_stored_once((0..4000).filter(|number| number % 4 != 0));
    }
}

#[tokio::test]
async fn a_few_good_samples_beside_a_long_run_of_bad_ones_are_stored() {
    for bad in [5..2000, 2000..3995] {
        let is_bad = move |number| bad.contains(&number);
        let mut trial = Trial::refusing(is_bad.clone());
        assert_eq!(trial.deliver_to_the_end(ordinary(4000)).await, 1995);
        trial.assert_stored_once((0..4000).filter(|&number| !is_bad(number)));
    }
}

#[tokio::test]
async fn a_backlog_that_is_all_refused_takes_seven_writes_a_request() {
    let mut trial = Trial::refusing(|_| true);
    for writes in [21, 7, 7] {
        assert_eq!(trial.deliver(&ordinary(1000)).await.dropped, 1000);
        assert_eq!(trial.model.writes, writes);
    }
}

#[tokio::test]
async fn a_fault_costs_no_good_sample_whenever_it_begins_and_ends() {
    for (status, lets_empty_by) in
        [(400, false), (400, true), (413, false), (413, true), (503, false)]
    {
        for bad in [None, Some(5)] {
            for (start, length) in (0..16).flat_map(|start| (1..30).map(move |n| (start, n))) {
                let mut trial = Trial::new(move |write| {
                    let is_let_by = lets_empty_by && write.bytes <= 1;
                    if (start..start + length).contains(&write.number) && !is_let_by {
                        status
                    } else if bad.is_some_and(|bad| write.series.contains(&bad)) {
                        400
                    } else {
                        204
                    }
                });
                let dropped = trial.deliver_to_the_end(ordinary(24)).await;
                assert_eq!(dropped, u64::from(bad.is_some()), "{status} from {start} for {length}");
                trial.assert_stored_once((0..24).filter(|&number| Some(number) != bad));
            }
        }
    }
}

#[tokio::test]
async fn a_size_that_fits_is_remembered_and_a_raised_limit_is_found() {
    for status in [413, 400] {
        let mut trial = Trial::new(move |write| if write.bytes > 8000 { status } else { 204 });
        trial.deliver(&ordinary(1000)).await;
        trial.assert_stored_once(0..1000);
        trial.deliver(&ordinary(1000)).await;
        assert!(trial.model.writes <= 9, "{}", trial.model.writes);

        trial.model.status = Box::new(|_| 204);
        for _ in 0..40 {
            trial.deliver(&ordinary(1000)).await;
        }
        assert_eq!(trial.model.writes, 1);
    }
}

#[tokio::test]
async fn a_sample_that_fits_no_request_is_dropped_unless_the_limit_is_absurd() {
    let one_huge = || request(0..100, |number| if number == 50 { 5000 } else { 30 });
    let mut trial = Trial::new(|write| if write.bytes > 1024 { 413 } else { 204 });
    assert_eq!(trial.deliver(&one_huge()).await.dropped, 1);
    trial.assert_stored_once((0..100).filter(|&number| number != 50));

    let mut trial = Trial::new(|write| if write.bytes > 40 { 413 } else { 204 });
    let outcome = trial.deliver(&one_huge()).await;
    assert!(outcome.dropped == 0 && outcome.halt.is_some());
}
