//! What a real bus and systemd cannot be made to do at a chosen moment.

mod choices;
mod messages;
mod script;

use std::time::Duration;

use gaugebox_sdk::testing::{Collected, FakeHost, Running};
use script::Answer::{Bytes, Error, Number, Owner, Text, Units};
use script::{OWNER, Script};

use crate::dbus::LOST_AFTER_SECONDS;
use crate::{SOCKET, Systemd};

const STATE: &str = "node_systemd_unit_state";
const ACCEPTED: &str = "node_systemd_socket_accepted_connections_total";
const SERVICES: [(&str, &str); 2] = [("a.service", "active"), ("b.service", "failed")];

fn start(script: &mut Script) -> (FakeHost, Running<Systemd>) {
    let fake = FakeHost::new();
    script.serve(&fake);
    let plugin = fake.start("{}").unwrap();
    (fake, plugin)
}

fn collect(script: &mut Script) -> Collected {
    start(script).1.collect().unwrap()
}

fn failure(script: &mut Script) -> String {
    start(script).1.collect().unwrap_err().to_string()
}

fn has_type(collected: &Collected, name: &str, service_type: &str) -> bool {
    collected.count(STATE, &[("name", name), ("type", service_type)]) == 5
}

#[test]
fn a_type_is_asked_for_again_only_after_its_unit_was_unloaded() {
    let mut script = Script::systemd();
    script.list(Units(&SERVICES)).get("a.service", "Service.Type", Text("simple"));
    script.signal("Unheard", "a.service").get("b.service", "Service.Type", Text("oneshot"));
    script.list(Units(&SERVICES)).signal("UnitRemoved", "b.service");
    script.list(Units(&SERVICES)).get("b.service", "Service.Type", Text("notify"));
    let (_fake, mut plugin) = start(&mut script);
    for b_type in ["oneshot", "oneshot", "notify"] {
        let collected = plugin.collect().unwrap();
        assert!(has_type(&collected, "a.service", "simple"));
        assert!(has_type(&collected, "b.service", b_type));
        assert!(collected.warnings().is_empty());
    }
}

#[test]
fn without_signals_types_are_asked_for_at_each_call() {
    let mut script = Script::bus();
    script.find(Owner(OWNER)).meet("252", Error("AccessDenied"));
    for service_type in ["simple", "exec"] {
        script.list(Units(&SERVICES[..1])).get("a.service", "Service.Type", Text(service_type));
    }
    let (_fake, mut plugin) = start(&mut script);
    for service_type in ["simple", "exec"] {
        assert!(has_type(&plugin.collect().unwrap(), "a.service", service_type));
    }
}

#[test]
fn an_error_for_one_unit_costs_only_that_property() {
    let mut script = Script::systemd();
    script.list(Units(&[SERVICES[0], SERVICES[1], ("a.socket", "active")]));
    script.get("a.service", "Service.Type", Text("simple"));
    script.get("b.service", "Service.Type", Error("AccessDenied"));
    script.get("a.socket", "Socket.NAccepted", Number(7));
    script.get("a.socket", "Socket.NConnections", Text("two"));
    script.get("a.socket", "Socket.NRefused", Error("UnknownProperty"));
    let collected = collect(&mut script);
    assert!(has_type(&collected, "a.service", "simple"));
    let failed = [("name", "b.service"), ("state", "failed"), ("type", "")];
    assert_eq!(collected.value(STATE, &failed), Some(1.0));
    assert_eq!(collected.value(ACCEPTED, &[]), Some(7.0));
    assert_eq!(collected.count("node_systemd_socket_current_connections", &[]), 0);
    assert_eq!(collected.count("node_systemd_socket_refused_connections_total", &[]), 0);
    assert_eq!(
        collected.warnings(),
        ["cannot read Type of b.service: No (AccessDenied); and 1 more"]
    );
}

#[test]
fn a_unit_that_vanishes_gives_no_zeros_and_no_warning() {
    let units = [("a.timer", "active"), ("b.timer", "active")];
    for is_signalled in [true, false] {
        let mut script = Script::systemd();
        script.list(Units(&units));
        if is_signalled {
            script.signal("UnitRemoved", "a.timer");
        }
        let answer = if is_signalled { Number(0) } else { Error("UnknownObject") };
        script.get("a.timer", "Timer.LastTriggerUSec", answer);
        script.get("b.timer", "Timer.LastTriggerUSec", Number(1_500_000));
        let collected = collect(script.list_again(Units(&units[1..])));
        assert_eq!(collected.count(STATE, &[("name", "a.timer")]), 0);
        assert_eq!(collected.value("node_systemd_timer_last_trigger_seconds", &[]), Some(1.5));
        assert!(collected.warnings().is_empty());
    }
}

#[test]
fn a_call_waits_for_a_systemd_that_executes_itself_again() {
    let mut script = Script::systemd();
    script.list(Units(&SERVICES)).get("a.service", "Service.Type", Text("simple"));
    script.get("b.service", "Service.Type", Error("NoReply"));
    script.find(Error("NameHasNoOwner")).signal("NameOwnerChanged", "");
    script.find(Owner(OWNER)).meet("253", Error("AlreadySubscribed"));
    script.list(Units(&SERVICES)).get("a.service", "Service.Type", Text("exec"));
    let collected = collect(script.get("b.service", "Service.Type", Text("oneshot")));
    assert_eq!(collected.value("node_systemd_version", &[("version", "253")]), Some(253.0));
    assert!(has_type(&collected, "a.service", "exec"));
    assert!(collected.warnings().is_empty());
}

#[test]
fn a_systemd_that_stops_answering_is_asked_nothing_more() {
    let mut script = Script::systemd();
    script.list(Units(&SERVICES)).get("a.service", "Service.Type", Text("simple"));
    let (fake, mut plugin) = start(script.get("b.service", "Service.Type", Bytes(b"l\x02")));
    let partial = plugin.collect().unwrap();
    assert!(has_type(&partial, "a.service", "simple") && has_type(&partial, "b.service", ""));
    assert!(partial.warnings()[0].starts_with("systemd did not answer about every unit in time"));
    let error = plugin.collect().unwrap_err().to_string();
    assert!(error.starts_with("systemd gave no answer in time"), "{error}");

    fake.advance(Duration::from_secs_f64(LOST_AFTER_SECONDS));
    Script::systemd().list(Units(&[])).serve(&fake);
    assert!(plugin.collect().unwrap().warnings().is_empty());
    assert_eq!(fake.open_streams(), 1);
}

#[test]
fn a_restart_of_the_bus_costs_no_call() {
    let fake = FakeHost::new();
    let mut plugin = fake.start::<Systemd>("{}").unwrap();
    for _ in 0..2 {
        Script::systemd().list(Units(&[("a.target", "reloading")])).serve_and_close(&fake);
        let collected = plugin.collect().unwrap();
        assert_eq!(collected.value("node_systemd_units", &[("state", "reloading")]), Some(1.0));
        assert_eq!(collected.value("node_systemd_units", &[("state", "failed")]), Some(0.0));
        let bare_metal = [("virtualization_type", "none")];
        assert_eq!(collected.value("node_systemd_virtualization_info", &bare_metal), Some(1.0));
    }
}

#[test]
fn a_refusal_says_what_was_asked() {
    let error = failure(Script::systemd().list(Error("AccessDenied")));
    assert_eq!(error, "ListUnits was refused: No (AccessDenied)");

    for last_words in ["REJECTED ANONYMOUS\r\n", "DATA\r\nOK 0123\r\n"] {
        let fake = FakeHost::new();
        fake.accept(SOCKET, &[(crate::dbus::GREETING, last_words)]);
        let error = fake.start::<Systemd>("{}").unwrap().collect().unwrap_err().to_string();
        assert!(error.contains("does not admit gaugebox's user"), "{error}");
    }
}
