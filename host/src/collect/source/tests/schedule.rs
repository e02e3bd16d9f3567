use super::Behaviour::{FailsCall, Finishes, Rests, Takes, Works};
use super::*;
use crate::collect::Dispatcher;
use crate::model::Rank::DroppedIn;
use crate::model::Reason;
use crate::model::report::testing::raw;
use crate::snapshot::Filter;
use crate::snapshot::testing::{served, source};

#[tokio::test(start_paused = true)]
async fn a_slow_call_skips_the_ticks_that_it_overruns() {
    let rig = Rig::start("").await;
    rig.host.set("1", Takes(35 * SECOND));
    rig.wait_for_a_call().await;
    let first_end = Instant::now();
    rig.wait_for_a_call().await;
    assert_eq!(first_end.elapsed().as_secs_f64().round(), 40.0);
    assert_eq!(rig.state().cost.missed_ticks, 6);
}

#[tokio::test(start_paused = true)]
async fn a_plugin_that_keeps_trapping_is_restarted_ever_less_often() {
    let rig = Rig::start("").await;
    rig.host.set("1", FailsCall(Reason::Trap));
    rig.wait_for_a_call().await;
    for expected in [10, 20, 40, 60, 60] {
        let failed_at = Instant::now();
        rig.wait_for_a_call().await;
        assert_eq!(failed_at.elapsed().as_secs(), expected);
    }
    assert_eq!(rig.state().cost.missed_ticks, 0);
}

#[tokio::test(start_paused = true)]
async fn a_finished_record_goes_on_time_between_ticks() {
    let host = Arc::new(ScriptedHost::default());
    host.set("1", Finishes);
    let rig = Rig::start_in(TempDir::new().unwrap(), host, "interval = '1h'\nretain = '3s'").await;
    sleep(2 * SECOND).await;
    assert_eq!(rig.state().finished.len(), 1);
    sleep(SECOND).await;
    assert_eq!((rig.state().finished.len(), rig.state().cost.collections), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_sources_names_and_those_that_they_derive_stay_its_own_while_it_is_down() {
    let rig = Rig::start("").await;
    let forgery = raw(&[("", "gauge calls 9; gauge wait_count 9; gauge honest 1")]);
    rig.registry.add(source("forger", DroppedIn, forgery));
    rig.host.set("1", FailsCall(Reason::Trap));
    rig.wait_for_a_call().await;
    assert_eq!(served(&rig.registry.snapshot()), ["forger: honest{}"]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_has_a_stale_source_collected_and_waits_a_second_at_most() {
    let rig = Rig::start("interval = '1h'\nrefresh = true").await;
    let dispatcher = Dispatcher::new(rig.registry.clone());
    dispatcher.add("it", rig.inbox.clone());
    for (pause, behaviour, calls, waited) in
        [(0, Works, 1.0, 0), (2, Works, 2.0, 0), (2, Takes(5 * SECOND), 2.0, 1)]
    {
        sleep(pause * SECOND).await;
        rig.host.set("1", behaviour);
        let asked_at = Instant::now();
        dispatcher.refresh(&Filter::default()).await;
        assert_eq!((rig.value("calls"), asked_at.elapsed().as_secs()), (Some(calls), waited));
    }
}

#[tokio::test(start_paused = true)]
async fn state_is_written_only_when_its_bytes_have_changed() {
    let rig = Rig::start("").await;
    let path = rig.directory.path().join("state/it.it.state");
    std::fs::remove_file(&path).unwrap();
    for (behaviour, is_written) in [(Rests, false), (Works, true)] {
        rig.host.set("1", behaviour);
        rig.wait_for_a_call().await;
        assert_eq!(path.exists(), is_written);
    }
}
