//! Turns a reading into node_exporter's series.

use gaugebox_sdk::Report;

use crate::details::Details;
use crate::manager::{Process, Reading};
use crate::units::Unit;

/// A unit in another state, such as `reloading`, has 0 for all of these.
const STATES: [&str; 5] = ["active", "activating", "deactivating", "inactive", "failed"];

pub fn add(reading: &Reading, report: &mut Report) {
    add_process(&reading.process, report);
    report.record(&[]).gauge(
        "node_systemd_system_running",
        "1 if the machine has finished starting and no unit has failed, else 0.",
        reading.system_state.as_ref().map(|state| f64::from(state == "running")),
    );

    let unseen = STATES.into_iter().filter(|state| !reading.counts.contains_key(*state));
    let counts = reading.counts.iter().map(|(state, count)| (&**state, *count));
    for (state, count) in counts.chain(unseen.map(|state| (state, 0))) {
        let help = "Units in this state, with those that the config leaves out.";
        report.record(&[("state", state)]).gauge("node_systemd_units", help, f64::from(count));
    }

    for (unit, details) in &reading.units {
        add_unit(unit, details, report);
    }
    reading.warnings.iter().for_each(|warning| report.warn(warning));
}

fn add_process(process: &Process, report: &mut Report) {
    if let Some(version) = &process.version {
        report.record(&[("version", version)]).gauge(
            "node_systemd_version",
            "The version of systemd, as a number.",
            version_number(version),
        );
    }
    if let Some(name) = &process.virtualization {
        let name = if name.is_empty() { "none" } else { name };
        report.record(&[("virtualization_type", name)]).gauge(
            "node_systemd_virtualization_info",
            "1, with the kind of virtual machine or container that systemd runs in.",
            1.0,
        );
    }
}

fn add_unit(unit: &Unit, details: &Details, report: &mut Report) {
    let type_label = details.type_label.as_deref().unwrap_or_default();
    for state in STATES {
        report.record(&[("name", &unit.name), ("state", state), ("type", type_label)]).gauge(
            "node_systemd_unit_state",
            "1 if the unit is in this state, else 0.",
            f64::from(unit.state == state),
        );
    }
    report
        .record(&[("name", &unit.name)])
        .counter(
            "node_systemd_socket_accepted_connections_total",
            "Connections that systemd has accepted on the socket.",
            details.accepted,
        )
        .gauge(
            "node_systemd_socket_current_connections",
            "Connections that systemd accepted on the socket, and that are still open.",
            details.connections,
        )
        .counter(
            "node_systemd_socket_refused_connections_total",
            "Connections that systemd has refused on the socket.",
            details.refused,
        )
        .gauge(
            "node_systemd_timer_last_trigger_seconds",
            "When the timer last fired, in seconds since 1970, or 0 if it never has.",
            details.last_trigger_seconds,
        );
}

/// The first number of three digits or more, with its fraction: 252.39 for `252.39-1~deb12u2`.
fn version_number(version: &str) -> Option<f64> {
    fn digits(text: &str) -> usize {
        text.bytes().take_while(u8::is_ascii_digit).count()
    }
    let mut tails = version.char_indices().map(|(start, _)| &version[start..]);
    let text = tails.find(|tail| digits(tail) >= 3)?;
    let whole = digits(text);
    let fraction = text[whole..].strip_prefix('.').map_or(0, |rest| 1 + digits(rest));
    text[..whole + fraction].parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_as_distributions_spell_it() {
        for (version, number) in [
            ("252.39-1~deb12u2", Some(252.39)),
            ("systemd 219", Some(219.0)),
            ("239 (239-78.el8)", Some(239.0)),
            ("v243.8-1.fc31", Some(243.8)),
            ("257.rc1", Some(257.0)),
            ("é 1.2", None),
        ] {
            assert_eq!(version_number(version), number, "{version}");
        }
    }
}
