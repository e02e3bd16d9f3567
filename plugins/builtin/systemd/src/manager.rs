//! The conversation with systemd's manager, which lasts from call to call.

use std::collections::BTreeMap;

use crate::choice::Choice;
use crate::dbus::{self, Connection, Malformed, Message, Method, Refusal, Reply};
use crate::details::{self, Details};
use crate::service_types::ServiceTypes;
use crate::units::{self, Listing, Unit};

pub const NAME: &str = "org.freedesktop.systemd1";
pub const PATH: &str = "/org/freedesktop/systemd1";
pub const INTERFACE: &str = "org.freedesktop.systemd1.Manager";
/// The signals to hear. The bus keeps them for us between calls.
pub const MATCH_RULES: [&str; 3] = [
    "sender='org.freedesktop.DBus',member='NameOwnerChanged',arg0='org.freedesktop.systemd1'",
    "sender='org.freedesktop.systemd1',member='UnitRemoved'",
    "sender='org.freedesktop.systemd1',member='Reloading'",
];

#[derive(Debug)]
pub enum Error {
    Bus(dbus::Error),
    /// systemd is not on the bus.
    Absent,
    /// It is, and does not answer.
    Silent,
    Refused {
        asked: &'static str,
        refusal: Refusal,
    },
    TooManyUnits,
}

impl From<dbus::Error> for Error {
    fn from(error: dbus::Error) -> Self {
        Self::Bus(error)
    }
}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Self {
        Self::Bus(malformed.into())
    }
}

/// What one call found.
pub struct Reading {
    pub process: Process,
    pub system_state: Option<String>,
    pub counts: BTreeMap<String, u32>,
    pub units: Vec<(Unit, Details)>,
    pub warnings: Vec<String>,
}

/// What holds until systemd executes itself again.
#[derive(Clone)]
pub struct Process {
    /// Its connection's own name. Calls go there, so that they fail once another has taken over.
    bus_name: String,
    sends_signals: bool,
    pub version: Option<String>,
    pub virtualization: Option<String>,
}

pub struct Manager {
    bus: Connection<ServiceTypes>,
    process: Option<Process>,
}

impl Manager {
    pub fn connect(socket: &str, deadline: f64) -> Result<Self, Error> {
        let mut bus = Connection::open(socket, ServiceTypes::default(), deadline)?;
        let [hello] = match bus.call([Method::of_bus("Hello", &[])]) {
            // dbus-daemon accepts the greeting before it looks the user up.
            Err(dbus::Error::Closed) => return Err(dbus::Error::Rejected.into()),
            replies => replies?,
        };
        granted("Hello", hello)?;
        for reply in bus.call(MATCH_RULES.map(|rule| Method::of_bus("AddMatch", &[rule])))? {
            granted("AddMatch", reply)?;
        }
        Ok(Self { bus, process: None })
    }

    pub fn is_connected(&self) -> bool {
        self.bus.is_good()
    }

    pub fn read(&mut self, choice: &Choice, deadline: f64) -> Result<Reading, Error> {
        self.bus.set_deadline(deadline);
        let mut has_left = false;
        loop {
            let process = match self.process.clone() {
                Some(process) => Ok(process),
                None => self.find(has_left).and_then(|bus_name| self.meet(bus_name)),
            };
            match process.and_then(|process| self.read_from(process, choice)) {
                // systemd leaves the bus for a moment when it executes itself again.
                Err(Error::Absent) if self.process.take().is_some() => has_left = true,
                Err(Error::Bus(dbus::Error::TimedOut)) => return Err(Error::Silent),
                outcome => return outcome,
            }
        }
    }

    /// The name of systemd's connection. If it has just left, this waits for it to come back.
    fn find(&mut self, has_left: bool) -> Result<String, Error> {
        loop {
            let [owner] = self.bus.call([Method::of_bus("GetNameOwner", &[NAME])])?;
            match granted("GetNameOwner", owner) {
                Err(Error::Absent) if has_left => self.bus.wait()?,
                owner => return Ok(owner?.body("s")?.name()?.into()),
            }
        }
    }

    fn meet(&mut self, bus_name: String) -> Result<Process, Error> {
        let [subscribed, version, virtualization] = self.bus.call([
            method(&bus_name, "Subscribe"),
            Method::get(&bus_name, PATH, INTERFACE, "Version"),
            Method::get(&bus_name, PATH, INTERFACE, "Virtualization"),
        ])?;
        self.bus.listener.outdate_all();
        // A subscription outlasts an execution.
        let sends_signals =
            subscribed.err().is_none_or(|error| error.kind() == "AlreadySubscribed");
        let (version, virtualization) = (text(version), text(virtualization));
        let process = Process { bus_name, sends_signals, version, virtualization };
        Ok(self.process.insert(process).clone())
    }

    fn read_from(&mut self, process: Process, choice: &Choice) -> Result<Reading, Error> {
        let systemd = &*process.bus_name;
        let [system_state, list] = self.bus.call([
            Method::get(systemd, PATH, INTERFACE, "SystemState"),
            method(systemd, "ListUnits"),
        ])?;
        let Listing { chosen, counts, mut warnings } =
            Listing::parse(&granted("ListUnits", list)?, choice)?;
        if let Err(refusal) = &system_state {
            warnings.push(format!("cannot read SystemState: {refusal}"));
        }

        let types = &mut self.bus.listener;
        types.retain(&chosen);
        types.saw_removal = false;
        if !process.sends_signals {
            types.outdate_all();
        }
        let details = details::read(&mut self.bus, systemd, &chosen, &mut warnings)?;
        let mut units: Vec<_> = chosen.into_iter().zip(details).collect();
        if self.bus.listener.saw_removal {
            self.drop_vanished(systemd, choice, &mut units)?;
        }
        Ok(Reading { process, system_state: text(system_state), counts, units, warnings })
    }

    /// Asked about a unit that has gone since the list, systemd gives zeros and no error.
    fn drop_vanished(
        &mut self,
        systemd: &str,
        choice: &Choice,
        units: &mut Vec<(Unit, Details)>,
    ) -> Result<(), Error> {
        let list = match self.bus.call([method(systemd, "ListUnits")]) {
            Ok([list]) => granted("ListUnits", list)?,
            // What was read is worth more than this check.
            Err(dbus::Error::TimedOut) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let remaining = Listing::parse(&list, choice)?.chosen;
        units.retain(|(unit, _)| units::contains(&remaining, &unit.name));
        Ok(())
    }
}

pub fn method<'a>(systemd: &'a str, member: &'a str) -> Method<'a> {
    Method { destination: systemd, path: PATH, interface: INTERFACE, member, arguments: Vec::new() }
}

fn granted(asked: &'static str, reply: Reply) -> Result<Message, Error> {
    reply.map_err(|refusal| {
        if refusal.peer_is_gone() { Error::Absent } else { Error::Refused { asked, refusal } }
    })
}

fn text(property: Reply) -> Option<String> {
    Some(property.ok()?.text_property().ok()?.into())
}
