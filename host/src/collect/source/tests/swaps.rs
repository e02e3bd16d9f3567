use super::Behaviour::{FailsCall, FailsInit, FailsToLoad, Works};
use super::*;
use crate::model::Reason;

const HOURLY: &str = "interval = '1h'";

#[tokio::test(start_paused = true)]
async fn a_version_that_works_takes_over_with_all_that_the_old_one_counted() {
    let rig = Rig::start(HOURLY).await;
    rig.post("job", 7).await.unwrap();
    rig.assign("2", HOURLY).await;
    assert_eq!(rig.version().unwrap(), "2");
    // The three calls are the old version's first and last, and the new one's first.
    assert_eq!(["calls", "own_calls", "sum"].map(|name| rig.value(name).unwrap()), [3.0, 1.0, 7.0]);
    assert_eq!(rig.state().warnings, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_version_that_fails_leaves_the_old_one_running_and_is_tried_again_if_that_may_pass() {
    for (behaviour, may_pass) in [
        (FailsToLoad { is_permanent: true }, false),
        (FailsToLoad { is_permanent: false }, true),
        (FailsInit(Reason::Init), true),
        (FailsInit(Reason::Trap), false),
        (FailsCall(Reason::Error), true),
        (FailsCall(Reason::Timeout), true),
        (FailsCall(Reason::Trap), false),
        (FailsCall(Reason::Memory), false),
    ] {
        let rig = Rig::start("").await;
        rig.host.set("2", behaviour);
        rig.assign("2", "").await;
        rig.wait_for_a_call().await;
        let state = rig.state();
        assert_eq!(rig.version().unwrap(), "1");
        assert_eq!(rig.value("own_calls"), rig.value("calls"), "it keeps its instance");
        assert!(state.warnings[0].starts_with("the previous version runs on, as"));
        assert_eq!(state.next_retry.is_some(), may_pass);

        rig.host.set("2", Works);
        sleep(120 * SECOND).await;
        assert_eq!(rig.version().unwrap(), if may_pass { "2" } else { "1" });
    }
}

#[tokio::test(start_paused = true)]
async fn undoing_a_failed_change_ends_its_warning_and_its_retries() {
    let rig = Rig::start(HOURLY).await;
    rig.host.set("2", FailsInit(Reason::Init));
    rig.assign("2", HOURLY).await;
    rig.assign("1", HOURLY).await;
    let state = rig.state();
    assert!(state.warnings.is_empty() && state.next_retry.is_none());
    assert_eq!(rig.value("calls"), Some(1.0), "nothing was called for it");
}

#[tokio::test(start_paused = true)]
async fn a_config_that_the_plugin_refuses_is_not_taken_up_but_a_lower_limit_is() {
    for (reason, is_taken_up) in [(Reason::Init, false), (Reason::Memory, true)] {
        let rig = Rig::start(HOURLY).await;
        rig.host.set("1", FailsInit(reason));
        rig.assign("1", "memory = '1MiB'").await;
        assert_eq!(rig.state().spec.limits.memory == 1 << 20, is_taken_up);
        assert_eq!(rig.state().error().is_some(), is_taken_up);
    }
}

#[tokio::test(start_paused = true)]
async fn no_other_file_runs_on_under_a_pin() {
    let rig = Rig::start("").await;
    rig.host.set("2", FailsToLoad { is_permanent: true });
    rig.assign("2", &format!("sha256 = '{}'", "0".repeat(64))).await;
    assert_eq!(rig.state().error(), Some("cannot load"));
    assert_eq!(rig.value("calls"), None);
}

#[tokio::test(start_paused = true)]
async fn a_broken_version_gives_way_even_to_another_broken_one() {
    let rig = Rig::start("").await;
    rig.host.set("1", FailsCall(Reason::Trap));
    rig.host.set("2", FailsCall(Reason::Error));
    rig.wait_for_a_call().await;
    rig.assign("2", "").await;
    assert_eq!(rig.version().unwrap(), "2");
}

#[tokio::test(start_paused = true)]
async fn a_version_that_a_failed_swap_has_revived_is_served_again() {
    let rig = Rig::start(HOURLY).await;
    rig.post("job", 3).await.unwrap();
    rig.host.set("1", FailsCall(Reason::Trap));
    rig.wait_for_a_call().await;
    assert_eq!(rig.value("sum"), None);

    rig.host.set("1", Works);
    rig.host.set("2", FailsCall(Reason::Trap));
    rig.assign("2", HOURLY).await;
    assert_eq!(rig.value("sum"), Some(3.0));
}

#[tokio::test(start_paused = true)]
async fn a_disabled_source_comes_back_with_its_state() {
    let rig = Rig::start(HOURLY).await;
    rig.post("job", 3).await.unwrap();
    rig.assign("1", "enabled = false").await;
    assert!(rig.state().phase == Phase::Disabled && rig.state().live.is_none());
    assert_eq!(rig.post("job", 4).await, Err(Rejection::unavailable("the source is disabled")));
    rig.assign("1", HOURLY).await;
    assert_eq!(rig.value("sum"), Some(3.0));
}
