//! A push whose protocol changes while samples wait in its buffer.

use rustix::process::Signal;
use support::otlp::Collector;
use support::remote_write::{FaultyStore, decode};
use support::*;

use super::otlp::{
    EVERY_KIND, OTLP, TEXTFILE, every_kind_among, every_kind_as_taken, pushing_every_kind,
};
use super::{assert_in_order, config, pushing, report, wait_for_backlog};

/// Whether the push keeps its name, and whether the daemon is killed for the change.
const WAYS: [(bool, bool); 4] = [(true, false), (true, true), (false, false), (false, true)];

/// A push to a store that is down, with a backlog of every kind of metric.
struct Outage {
    store: FaultyStore,
    machine: Machine,
    daemon: Daemon,
    name_key: &'static str,
    name: String,
}

impl Outage {
    fn new(protocol: &str, keeps_name: bool) -> Self {
        let store = FaultyStore::new("503 Down");
        let name_key = if keeps_name { "name = 'main'" } else { "" };
        let name = if keeps_name { "main".into() } else { store.url.clone() };
        let keys = format!("protocol = '{protocol}'\n{name_key}");
        let machine = pushing_every_kind(&store.url, &keys);
        // The push begins once the sources run, so that every round has all their series.
        let with_push = config(&store.url, TEXTFILE, &keys);
        machine.configure(with_push.split_once("[[push]]").unwrap().0);
        let daemon = machine.start();
        machine.configure(&with_push);
        wait_for_backlog(&machine, &name, 3);
        Self { store, machine, daemon, name_key, name }
    }

    /// The series `two` ends as the push changes.
    fn change(&mut self, url: &str, protocol: &str, restarts: bool) {
        if restarts {
            self.daemon.stop(Signal::KILL);
        }
        report(&self.machine, &["one"]);
        let keys = format!("protocol = '{protocol}'\n{}", self.name_key);
        self.machine.configure(&config(url, TEXTFILE, &keys));
        if restarts {
            self.daemon = self.machine.start();
        }
    }
}

#[test]
fn a_backlog_of_remote_write_reaches_a_collector_with_its_types() {
    for (keeps_name, restarts) in WAYS {
        let Some(collector) = Collector::started() else { return };
        let mut outage = Outage::new("remote-write", keeps_name);
        let backlog = outage.machine.buffered(&outage.name);
        outage.change(&collector.url(), "otlp", restarts);
        collector.wait_for_point(|point| point.name == "two" && point.is_stale());

        for (buffered, taken) in backlog.iter().zip(collector.requests()) {
            assert_eq!(taken[0].milliseconds, buffered[0].milliseconds);
            // The histogram's five series are one point, as are the summary's four.
            assert_eq!(taken.len(), buffered.len() - 4 - 3);
            assert_eq!(every_kind_among(&taken), every_kind_as_taken());
        }
        let offered = outage.store.received();
        assert!(offered.iter().all(|request| !decode(&request.body).is_empty()));
    }
}

#[test]
fn a_backlog_of_otlp_reaches_a_store_as_the_series_of_a_scrape() {
    let scraped = Exposition::parse(EVERY_KIND);
    for (keeps_name, restarts) in WAYS {
        let store = FaultyStore::new(FaultyStore::OK);
        let mut outage = Outage::new("otlp", keeps_name);
        let backlog = outage.machine.buffer_files(&outage.name).len();
        let changed_at = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
        outage.change(&store.url, "remote-write", restarts);
        store.wait_for_sample(|sample| sample.name() == "two" && sample.is_stale());

        for request in &store.received()[..backlog] {
            let mut samples = decode(&request.body);
            assert!(samples[0].milliseconds <= changed_at);
            samples.retain(|sample| sample.name().starts_with("k_"));
            assert_eq!(samples.len(), 12);
            for mut sample in samples {
                let [name, job, instance] =
                    ["__name__", "job", "instance"].map(|key| sample.labels.remove(key).unwrap());
                assert_eq!([job, instance], ["gaugebox", "n1"]);
                let labels: Vec<_> = sample.labels.iter().map(|(a, b)| (&**a, &**b)).collect();
                assert_eq!(scraped.get(&name, &labels), Some(sample.value), "{name} {labels:?}");
            }
        }
        assert_in_order(&store.taken());
    }
}

#[test]
fn a_buffer_of_format_1_reaches_a_collector() {
    let Some(collector) = Collector::started() else { return };
    let machine = pushing(&collector.url(), "", OTLP);
    machine.thaw_buffer("main", "push-1");
    let _daemon = machine.start();
    collector.wait_for_point(|point| point.name == "frozen_total" && point.is_stale());
    let requests = collector.requests();
    for (request, milliseconds) in requests.iter().zip([1_798_237_535_035, 1_798_237_542_555]) {
        let frozen = request.iter().find(|point| point.name == "frozen_total").unwrap();
        assert_eq!((request.len(), frozen.milliseconds), (30, milliseconds));
        assert_eq!(frozen.fields["asDouble"], 41);
    }
}

#[test]
fn prometheus_takes_a_backlog_of_otlp() {
    let Some(mut prometheus) = Store::prometheus() else { return };
    prometheus.start();
    let mut outage = Outage::new("otlp", true);
    outage.daemon.stop(Signal::KILL);
    outage.machine.remove("text/kinds.prom");
    let rounds = outage.machine.buffer_files(&outage.name).len() as f64;
    outage.change(&prometheus.write_url(), "remote-write", false);
    let _daemon = outage.machine.start();
    prometheus.wait_for_values("sum_over_time(k_wait_seconds_bucket{le='2'}[1h])", &[4.0 * rounds]);
    prometheus.wait_for_values("{__name__=~'k_.*'}", &[]);
}

#[test]
fn a_frozen_buffer_of_otlp_reaches_a_store_of_remote_write() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&store.url, "", "name = 'main'");
    machine.thaw_buffer("main", "push-otlp-1");
    let _daemon = machine.start();
    let last_bucket = |sample: &remote_write::Sample| {
        sample.name() == "k_wait_seconds_bucket" && sample.labels["le"] == "+Inf"
    };
    store.wait_for_sample(|sample| last_bucket(sample) && sample.is_stale());
    let mut samples = store.taken();
    samples.retain(last_bucket);
    assert_eq!((samples[0].value, samples[1].value, samples.len()), (6.0, 6.0, 3));
}
