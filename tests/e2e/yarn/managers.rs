//! Finding the active ResourceManager.

use super::{poll, polling};
use support::replayed::*;
use support::yarn::{ASSIGNED, RATE};
use support::*;

const OFF_SWITCH: &str = r#"OffSwitchContainersAllocated" : "#;

fn set_assigned(daemon: &Replayed, count: u32) {
    let queues = captured("queues.json");
    daemon.set(JMX, queues.replace(&format!("{OFF_SWITCH}2"), &format!("{OFF_SWITCH}{count}")));
}

/// Whether it is up, and active.
fn health(metrics: &Exposition, daemon: &Replayed) -> [Option<f64>; 2] {
    ["yarn_daemon_up", "yarn_resourcemanager_active"]
        .map(|name| metrics.get(name, &[("daemon", &daemon.url)]))
}

#[test]
fn a_standby_is_passed_over_however_it_says_that_it_is_one() {
    let ways: [fn(&Replayed); 5] = [
        |manager| manager.set(INFO, captured("info-standby.json")),
        |manager| manager.answer(INFO, "307 Temporary Redirect", captured("standby.txt")),
        |manager| manager.set(INFO, captured("standby.txt")),
        |manager| manager.set(INFO, "Can not find any active RM. Will retry in next 5 seconds."),
        |manager| {
            manager.answer(INFO, "401 Authentication required", "");
            manager.set(JMX, captured_beans(&["rminfo-standby.json", "queues.json"]));
        },
    ];
    let active = Replayed::active();
    set_assigned(&active, 70);
    for say_so in ways {
        let standby = Replayed::active();
        set_assigned(&standby, 0);
        say_so(&standby);
        let metrics = polling("cluster-rate", &[&standby.url, &active.url], "").once(&[]);
        assert_eq!(metrics.lines(ASSIGNED), [format!("{ASSIGNED} 70")]);
        assert_eq!(health(&metrics, &standby), [Some(1.0), Some(0.0)]);
        assert_eq!(health(&metrics, &active), [Some(1.0), Some(1.0)]);

        let (metrics, warnings) = poll("cluster-rate", &[&standby.url]);
        assert_eq!(metrics.get(ASSIGNED, &[]), None);
        assert_contains(&warnings, "no ResourceManager is active");
    }
}

#[test]
fn with_no_ha_state_a_daemon_counts_as_active_until_it_redirects() {
    let standby = Replayed::active();
    let active = Replayed::active();
    for daemon in [&standby, &active] {
        daemon.edit(INFO, "haState", "unknownThen");
    }
    standby.answer(NODES, "307 Temporary Redirect", "");
    let metrics = polling("cluster-utilization", &[&standby.url, &active.url], "").once(&[]);
    assert_eq!(metrics.get("yarn_node_healthy", &[]), Some(1.0));
    assert_eq!(
        [&standby, &active].map(|manager| health(&metrics, manager)[1]),
        [Some(0.0), Some(1.0)]
    );
}

#[test]
fn a_node_manager_among_the_urls_is_no_second_active_one() {
    let node = Replayed::blank();
    let active = Replayed::active();
    node.set(JMX, captured("node-manager.json"));
    let (metrics, warnings) = poll("cluster-rate", &[&node.url, &active.url]);
    assert_eq!(
        (health(&metrics, &node), metrics.get(ASSIGNED, &[])),
        ([Some(0.0), None], Some(2.0))
    );
    assert_contains(&warnings, "check that `config.urls` has the right daemon");
}

#[test]
fn of_two_that_are_active_the_newer_is_read_with_a_warning() {
    let old = Replayed::active();
    let new = Replayed::active();
    new.edit(INFO, r#""startedOn":1"#, r#""startedOn":2"#);
    set_assigned(&new, 70);
    let (metrics, warnings) = poll("cluster-rate", &[&old.url, &new.url]);
    assert_eq!(metrics.get(ASSIGNED, &[]), Some(70.0));
    assert_contains(&warnings, "several ResourceManagers are active");
}

#[test]
fn a_source_recovers_unaided_when_its_daemon_comes_up_and_a_restart_is_no_spike() {
    let daemon = Replayed::blank();
    let machine = polling("cluster-rate", &[&daemon.url], "");
    let gaugebox = machine.start();
    gaugebox.wait_for_status("cluster-rate", "failed");

    // The second count is far above the first, and the third below it.
    for (started_on, count) in [(1_000, 500), (2_000, 90_000), (3_000, 40)] {
        set_assigned(&daemon, count);
        daemon.set(
            INFO,
            captured("info-active.json").replace("1798220384071", &started_on.to_string()),
        );
        let metrics = gaugebox.wait_for_metrics(|metrics| metrics.get(RATE, &[]).is_some());
        assert_eq!([ASSIGNED, RATE].map(|name| metrics.get(name, &[])), [Some(500.0), Some(0.0)]);

        daemon.answer(JMX, "503 Stopping", "");
        daemon.answer(INFO, "503 Stopping", "");
        gaugebox.wait_for_status("cluster-rate", "failed");
    }
}

#[test]
fn the_user_goes_with_every_request_and_into_no_output() {
    let daemon = Replayed::active();
    daemon.answer(NODES, "403 Forbidden", "");
    let machine = polling("cluster-utilization", &[&daemon.url], "config.user = 'ann&b=é'");
    let source = machine.start().wait_for_status("cluster-utilization", "degraded").to_string();
    assert!(
        source.contains("`config.user` was not enough") && !source.contains("ann&"),
        "{source}"
    );
    let targets = daemon.origin.targets();
    let has_user = |target: &String| target.ends_with("user.name=ann%26b%3D%C3%A9");
    assert!(targets.len() >= 2 && targets.iter().all(has_user), "{targets:?}");
}

#[test]
fn where_only_jmx_is_exempt_from_kerberos_that_is_enough() {
    let exempting = Replayed::active();
    for path in [INFO, NODES] {
        exempting.answer(path, "401 No\r\nWWW-Authenticate: Negotiate", "");
    }
    let (metrics, warnings) = poll("cluster-rate", &[&exempting.url]);
    assert_eq!((metrics.get(ASSIGNED, &[]), &*warnings), (Some(2.0), ""));
}

#[test]
fn a_bad_config_names_the_key_and_the_fix() {
    for (setting, expected) in [
        ("fs-perf.config.url = 'http://rm'", "the nearest valid key is `urls`"),
        ("fs-perf.config.urls = ['rm1:8088']", "made from config.urls[0]: expected a URL such as"),
        ("fs-perf.config.user = 'me'", "config.user: it is for polling; set `urls` too"),
        ("cluster-rate.config.urls = []", "config.urls: the list is empty"),
        ("cluster-rate.config.cache-period = '0s'", "config.cache-period: must be longer"),
        ("cluster-utilization.config.expire = 600", "config.expire: expected a duration"),
        ("cluster-rate.config.cache-period = '1s'", "config.cache-period: it is for polling; set"),
        (
            "cluster-utilization.config = { urls = ['http://rm'], expire = '1m' }",
            "config.expire: it is for events, and a source with `urls` takes none; remove it",
        ),
        (
            "localization.config = { urls = ['http://nm'], vector-unit = 'ms' }",
            "config.vector-unit: it is for events",
        ),
        ("localization.config.vector-unit = 's'", "expected `ms` or `ns`"),
        ("localization.config.urls = ['http://a', 'http://b']", "give one NodeManager"),
    ] {
        // It starts each plugin, and collects none.
        let ran = Machine::new(&format!("sources.{setting}")).run(&["check"]);
        assert_ne!(ran.code, Some(0));
        assert_contains(&(ran.stdout + &ran.stderr), expected);
    }
}
