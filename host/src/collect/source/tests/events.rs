use super::Behaviour::{FailsCall, FailsSecondCall, RefusesEvents, Takes, Works};
use super::*;
use crate::model::Reason;

const HOURLY: &str = "interval = '1h'";

#[tokio::test(start_paused = true)]
async fn what_was_taken_is_counted_once_however_often_the_process_is_killed() {
    let mut rig = Rig::start(HOURLY).await;
    for number in [1, 2, 4] {
        assert_eq!(rig.post("job", number).await, Ok(Receipt::Kept));
        rig = rig.kill_and_restart(HOURLY).await;
    }
    assert_eq!(rig.kill_and_restart(HOURLY).await.value("sum"), Some(7.0));
}

#[tokio::test(start_paused = true)]
async fn one_bad_batch_in_a_hundred_is_found_with_no_wait_for_a_tick() {
    for poison in ["later-trap", "later-error"] {
        let rig = Rig::start(HOURLY).await;
        for number in 1..=100 {
            rig.post(if number == 61 { poison } else { "job" }, number).await.unwrap();
        }
        rig.wait_for_a_call().await;
        settle().await;
        assert_eq!(rig.value("sum"), Some(5050.0 - 61.0), "{poison}");
        assert_eq!(rig.state().cost.lost_events, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn no_batch_is_blamed_for_a_plugin_that_fails_without_it() {
    for behaviour in [FailsCall(Reason::Trap), FailsCall(Reason::Error), FailsSecondCall] {
        let rig = Rig::start("").await;
        for number in 1..=4 {
            rig.post("job", number).await.unwrap();
        }
        rig.host.set("1", behaviour);
        sleep(600 * SECOND).await;
        assert!(rig.state().cost.failures.iter().sum::<u64>() >= 8);
        rig.host.set("1", Works);
        rig.wait_for_a_call().await;
        assert_eq!((rig.value("sum"), rig.state().cost.lost_events), (Some(10.0), 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_a_new_instance_refuses_is_counted_as_lost() {
    let rig = Rig::start(HOURLY).await;
    rig.post("job", 1).await.unwrap();
    rig.host.set("1", RefusesEvents);
    let rig = rig.kill_and_restart(HOURLY).await;
    assert_eq!((rig.value("sum"), rig.state().cost.lost_events), (Some(0.0), 1));
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_has_trapped_twice_is_refused_for_a_minute() {
    let rig = Rig::start(HOURLY).await;
    let traps = || rig.state().cost.failures[Reason::Trap as usize];
    rig.post("job", 1).await.unwrap();
    assert!(matches!(rig.post("trap", 100).await, Err(Rejection::Unavailable { .. })));
    for (pause, expected_traps) in [(0, 2), (59, 2), (2, 3)] {
        sleep(pause * SECOND).await;
        assert!(matches!(rig.post("trap", 100).await, Err(Rejection::Refused(_))));
        settle().await;
        assert_eq!(traps(), expected_traps);
    }
    assert_eq!(rig.value("sum"), Some(1.0));
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_has_waited_too_long_is_not_applied() {
    let rig = Rig::start("").await;
    rig.host.set("1", Takes(60 * SECOND));
    // The next call is under way by then.
    sleep(16 * SECOND).await;
    rig.host.set("1", Works);
    let too_busy = Rejection::unavailable("the source is too busy to take events");
    assert_eq!(rig.post("job", 2).await, Err(too_busy));

    rig.wait_for_a_call().await;
    rig.post("job", 1).await.unwrap();
    rig.wait_for_a_call().await;
    assert_eq!(rig.value("sum"), Some(1.0));
}
