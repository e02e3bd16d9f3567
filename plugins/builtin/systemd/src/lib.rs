//! Asks systemd for its units over D-Bus, and serves them as node_exporter's collector does.

mod choice;
mod dbus;
mod details;
mod manager;
mod metrics;
mod service_types;
#[cfg(test)]
mod tests;
mod units;

use choice::Choice;
use gaugebox_sdk::host::{self, ErrorKind};
use gaugebox_sdk::{Call, Plugin, Report, Result};
use manager::{Error, Manager, Reading};

const SOCKET: &str = "/run/dbus/system_bus_socket";
/// How much of a call's time may go to waiting. The rest is for making the report.
const WAITING_SHARE: f64 = 0.7;

struct Systemd {
    choice: Choice,
    manager: Option<Manager>,
}

impl Plugin for Systemd {
    type Config = Choice;

    fn new(choice: Choice) -> Result<Self> {
        Ok(Self { choice, manager: None })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let deadline = host::monotonic_seconds() + call.timeout.as_secs_f64() * WAITING_SHARE;
        let had_connection = self.manager.is_some();
        let mut reading = self.read(deadline);
        // The bus may have been restarted since the last call.
        if had_connection && self.manager.is_none() && host::monotonic_seconds() < deadline {
            reading = self.read(deadline);
        }
        metrics::add(&reading.map_err(|error| explain(&error, &call.source))?, report);
        Ok(())
    }
}

impl Systemd {
    /// Connects if need be, and keeps the connection while it is good.
    fn read(&mut self, deadline: f64) -> Result<Reading, Error> {
        let mut manager = match self.manager.take() {
            Some(manager) => manager,
            None => Manager::connect(SOCKET, deadline)?,
        };
        let reading = manager.read(&self.choice, deadline);
        self.manager = manager.is_connected().then_some(manager);
        reading
    }
}

fn explain(error: &Error, source: &str) -> String {
    let turn_off = format!("set `enabled = false` under [sources.{source}]");
    match error {
        Error::Bus(dbus::Error::Connect(cause)) if cause.kind() == ErrorKind::Unreachable => {
            format!(
                "there is no system bus ({cause}); install and start dbus, or in a container name \
                 the machine's files with --root, or {turn_off}"
            )
        }
        Error::Bus(dbus::Error::Connect(cause)) => cause.to_string(),
        Error::Bus(cause) => format!("{SOCKET}: {cause}"),
        Error::Absent => format!(
            "systemd is not on the bus at {SOCKET}; if this machine has another init, {turn_off}"
        ),
        Error::Silent => {
            "systemd gave no answer in time; it may be reloading, or it or the bus is stuck".into()
        }
        Error::Refused { asked, refusal } => format!("{asked} was refused: {refusal}"),
        Error::TooManyUnits => format!(
            "over {} units are chosen; choose fewer with config.units or config.exclude-units",
            units::MOST_CHOSEN
        ),
    }
}

gaugebox_sdk::export!(Systemd);
