//! What is dropped when a request is refused, and what is not.

use std::collections::BTreeSet;
use std::time::UNIX_EPOCH;

use rustix::process::Signal;

use super::{assert_in_order, config, dropped, pushing, report, wait_for_error};
use support::remote_write::{FaultyStore, Sample, decode, encode};
use support::*;

const HTML_400: &str = "400 Bad Request\r\nContent-Type: text/html";
const TOO_LARGE: &str = "413 Content Too Large";

fn up(metrics: &Exposition) -> Option<f64> {
    metrics.get("gaugebox_push_up", &[])
}

fn report_many(machine: &Machine) {
    let names: Vec<_> = (0..200).map(|number| format!("many_{number}")).collect();
    report(machine, &names.iter().map(|name| &**name).collect::<Vec<_>>());
}

fn wait_for_backlog(machine: &Machine, push: &str, requests: usize) -> Vec<Sample> {
    wait_for(|| {
        let buffered = machine.buffered(push);
        (buffered.len() >= requests).then(|| buffered.concat()).ok_or("few requests".into())
    })
}

/// Waits until all samples up to this one have left the buffer.
fn wait_until_sent(machine: &Machine, push: &str, last: &Sample) {
    wait_for(|| {
        let buffered = machine.buffered(push).concat();
        let oldest = buffered.first().map_or(i64::MAX, |sample| sample.milliseconds);
        (oldest > last.milliseconds).then_some(()).ok_or(format!("{oldest} still waits"))
    });
}

/// Its labels are those that a push gives the puppet's gauges on the instance `n1`.
fn sample_at(name: &str, seconds_from_now: i64) -> Sample {
    let labels = [("__name__", name), ("instance", "n1"), ("job", "gaugebox")];
    Sample {
        labels: labels.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        milliseconds: UNIX_EPOCH.elapsed().unwrap().as_millis() as i64 + seconds_from_now * 1000,
        value: 5.0,
    }
}

#[test]
fn prometheus_gets_every_sample_through_a_proxy_that_refuses_in_each_way() {
    let Some(mut store) = Store::prometheus() else { return };
    store.start();
    let proxy = FaultyStore::new("401 Unauthorized");
    let machine = pushing(&proxy.url, "", "");
    report_many(&machine);
    let daemon = machine.start();
    for answer in
        ["401 Unauthorized", "403 Forbidden", "404 Not Found", "408 Timeout", HTML_400, TOO_LARGE]
    {
        proxy.answer(answer);
        wait_for_error(&daemon, &format!("answered {}", &answer[..3]));
        assert_eq!(up(&daemon.metrics()), Some(0.0));
        // A change of config cuts the wait for the next try short.
        let timeout = format!("timeout = '{}s'", &answer[..3]);
        machine.configure(&config(&proxy.url, "", &timeout));
    }
    let forward = store.writer();
    proxy.answer_by(move |body| if body.len() > 1500 { TOO_LARGE.into() } else { forward(body) });
    daemon.wait_for_metrics(|metrics| up(metrics) == Some(1.0));

    let offered = proxy.offered();
    assert_eq!(dropped(&daemon.metrics(), "rejected"), 0.0);
    store.wait_for_samples(&[offered, machine.buffered(&proxy.url).concat()].concat());
    assert_in_order(&proxy.taken());
}

#[test]
fn a_sample_that_prometheus_refuses_as_out_of_order_costs_only_itself() {
    let Some(mut store) = Store::prometheus() else { return };
    store.start();
    assert_eq!(store.writer()(&encode(&sample_at("many_77", 540))), FaultyStore::OK);
    let proxy = FaultyStore::new("503 Down");
    let machine = pushing(&proxy.url, "labels.instance = 'n1'", "");
    report_many(&machine);
    let daemon = machine.start();
    let mut backlog = wait_for_backlog(&machine, &proxy.url, 5);
    proxy.answer_by(store.writer());

    let is_bad = |sample: &Sample| sample.name() == "many_77";
    let metrics = daemon.wait_for_metrics(|metrics| dropped(metrics, "rejected") >= 5.0);
    let bad = proxy.offered().into_iter().filter(is_bad).map(|sample| sample.milliseconds);
    assert!(dropped(&metrics, "rejected") <= bad.collect::<BTreeSet<_>>().len() as f64);
    assert_eq!(up(&metrics), Some(0.0));
    backlog.retain(|sample| !is_bad(sample));
    store.wait_for_samples(&backlog);
    assert_in_order(&proxy.taken());
    assert_eq!(daemon.log().matches("in all: the store answered 400").count(), 1);
}

/// So many that the search for them has to pause.
#[test]
fn hundreds_of_samples_that_prometheus_refuses_cost_only_themselves() {
    let Some(mut store) = Store::prometheus() else { return };
    store.start();
    let names: Vec<_> = (0..1200).map(|number| format!("many_{number}")).collect();
    let bad: BTreeSet<_> = names.iter().step_by(3).map(|name| &**name).collect();
    let write = store.writer();
    for name in &bad {
        assert_eq!(write(&encode(&sample_at(name, 540))), FaultyStore::OK);
    }
    let proxy = FaultyStore::new("503 Down");
    let machine = pushing(&proxy.url, "labels.instance = 'n1'", "");
    report(&machine, &names.iter().map(|name| &**name).collect::<Vec<_>>());
    let daemon = machine.start();
    let mut backlog = wait_for_backlog(&machine, &proxy.url, 2);
    proxy.answer_by(write);

    wait_until_sent(&machine, &proxy.url, backlog.last().unwrap());
    assert!(dropped(&daemon.metrics(), "rejected") >= bad.len() as f64);
    backlog.retain(|sample| !bad.contains(sample.name()));
    store.wait_for_samples(&backlog);
}

#[test]
fn a_backlog_that_is_too_old_for_prometheus_is_dropped_in_few_requests() {
    let Some(mut store) = Store::prometheus() else { return };
    store.start();
    let proxy = FaultyStore::new("503 Down");
    let machine = pushing(&proxy.url, "", "");
    let daemon = machine.start();
    let backlog = wait_for_backlog(&machine, &proxy.url, 10);
    // The proxy makes the backlog two hours older than what Prometheus has.
    let forward = store.writer();
    assert_eq!(forward(&encode(&sample_at("other", 0))), FaultyStore::OK);
    let last = backlog.last().unwrap().milliseconds;
    proxy.answer_by(move |body| match decode(body).first() {
        Some(sample) if sample.milliseconds <= last => forward(&encode(&sample_at("old", -7200))),
        _ => forward(body),
    });

    let metrics = daemon.wait_for_metrics(|metrics| up(metrics) == Some(1.0));
    assert_eq!(dropped(&metrics, "rejected"), backlog.len() as f64);
    let rounds: BTreeSet<_> = backlog.iter().map(|sample| sample.milliseconds).collect();
    let refused = proxy.received().into_iter().filter(|write| write.answer.starts_with("400"));
    assert!(refused.count() <= 14 + 4 * rounds.len());
    store.wait_for_values("one", &[1.0]);
}

/// Debian's Prometheus answers this with 500.
#[test]
fn a_sample_behind_the_out_of_order_window_blocks_nothing() {
    let Some(mut store) = Store::prometheus() else { return };
    store.machine.write("prometheus.yml", "storage: {tsdb: {out_of_order_time_window: 2h}}");
    store.start();
    assert_eq!(store.writer()(&encode(&sample_at("other", 0))), FaultyStore::OK);
    let machine = pushing(&store.write_url(), "", "");
    machine.buffer(&store.write_url(), &sample_at("one", -5 * 3600));
    let daemon = machine.start();
    store.wait_for_values("one", &[1.0]);
    assert_eq!(dropped(&daemon.metrics(), "rejected"), 1.0);
}

#[test]
fn victoria_metrics_takes_a_probe_and_a_passing_refusal_costs_nothing() {
    let Some(mut store) = Store::victoria_metrics() else { return };
    store.start();
    let proxy = FaultyStore::new(FaultyStore::OK);
    let forward = store.writer();
    let mut is_first = true;
    proxy.answer_by(
        move |body| if std::mem::take(&mut is_first) { HTML_400.into() } else { forward(body) },
    );
    let machine = pushing(&proxy.url, "", "");
    let daemon = machine.start();
    let metrics = daemon.wait_for_metrics(|metrics| up(metrics) == Some(1.0));
    assert_eq!(dropped(&metrics, "rejected"), 0.0);
    let probe = &proxy.received()[1];
    assert_eq!((decode(&probe.body).len(), &*probe.answer), (0, FaultyStore::OK));
    store.wait_for_samples(&decode(&proxy.received()[0].body));
}

#[test]
fn a_backlog_outlasts_whatever_is_not_about_its_samples() {
    let page = "200 OK\r\nContent-Type: text/html";
    for (answer, lets_empty_by) in
        [(HTML_400, false), (HTML_400, true), (TOO_LARGE, true), (page, false)]
    {
        let store = FaultyStore::new("503 Down");
        let machine = pushing(&store.url, "", "");
        let daemon = machine.start();
        let backlog = wait_for_backlog(&machine, &store.url, 3);
        store.answer_by(move |body| {
            if lets_empty_by && body.len() <= 1 { FaultyStore::OK } else { answer }.into()
        });
        wait_for(|| {
            let metrics = daemon.metrics();
            let buffered = machine.buffered(&store.url).concat();
            assert_eq!(
                buffered.first().map(|sample| sample.milliseconds),
                Some(backlog[0].milliseconds)
            );
            assert_eq!(dropped(&metrics, "rejected"), 0.0);
            let error = daemon.get("/v1/sources").json()["pushes"][0]["error"].to_string();
            error.contains(&format!("answered {}", &answer[..3])).then_some(()).ok_or(error)
        });

        store.answer(FaultyStore::OK);
        wait_until_sent(&machine, &store.url, backlog.last().unwrap());
        let last = backlog.last().unwrap().milliseconds;
        let taken = store.taken().into_iter().filter(|sample| sample.milliseconds <= last);
        assert_eq!(taken.count(), backlog.len());
    }
}

#[test]
fn the_parts_that_were_taken_are_not_sent_again_even_after_a_kill() {
    let store = FaultyStore::new(FaultyStore::OK);
    let mut has_taken_one = false;
    store.answer_by(move |body| {
        let answer = match body.len() {
            _ if has_taken_one => "503 Down",
            1500.. => TOO_LARGE,
            _ => FaultyStore::OK,
        };
        has_taken_one |= answer == FaultyStore::OK && !decode(body).is_empty();
        answer.into()
    });
    let machine = pushing(&store.url, "", "");
    report_many(&machine);
    let mut daemon = machine.start();
    wait_for_error(&daemon, "answered 503");
    daemon.stop(Signal::KILL);

    store.answer(FaultyStore::OK);
    let _daemon = machine.start();
    let first = decode(&store.received()[0].body);
    wait_until_sent(&machine, &store.url, &first[0]);
    let taken = store.taken();
    assert_in_order(&taken);
    let of_first = taken.iter().filter(|sample| sample.milliseconds == first[0].milliseconds);
    assert_eq!(of_first.count(), first.len());
}

#[test]
fn a_push_is_not_up_before_its_store_has_answered() {
    let store = FaultyStore::new(FaultyStore::HANG);
    let machine = pushing(&store.url, "", "timeout = '1h'");
    let daemon = machine.start();
    wait_for_backlog(&machine, &store.url, 2);
    assert_eq!(up(&daemon.metrics()), None);
}
