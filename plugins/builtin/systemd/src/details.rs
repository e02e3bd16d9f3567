//! Asks for the properties of single units.

use std::fmt::Display;

use crate::dbus::{self, Connection, Malformed, Message, Method};
use crate::manager::Error;
use crate::service_types::ServiceTypes;
use crate::units::Unit;

/// What the list does not tell of a unit.
#[derive(Default)]
pub struct Details {
    /// A service's type, or a mount's file system.
    pub type_label: Option<String>,
    pub accepted: Option<f64>,
    pub connections: Option<f64>,
    pub refused: Option<f64>,
    pub last_trigger_seconds: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Property {
    ServiceType,
    MountType,
    Accepted,
    Connections,
    Refused,
    LastTrigger,
}

impl Property {
    fn all_of(unit: &Unit) -> &'static [Self] {
        match unit.name.rsplit('.').next() {
            Some("service") => &[Self::ServiceType],
            Some("mount") => &[Self::MountType],
            Some("socket") => &[Self::Accepted, Self::Connections, Self::Refused],
            Some("timer") => &[Self::LastTrigger],
            _ => &[],
        }
    }

    fn interface_and_name(self) -> (&'static str, &'static str) {
        const SOCKET: &str = "org.freedesktop.systemd1.Socket";
        match self {
            Self::ServiceType => ("org.freedesktop.systemd1.Service", "Type"),
            Self::MountType => ("org.freedesktop.systemd1.Mount", "Type"),
            Self::Accepted => (SOCKET, "NAccepted"),
            Self::Connections => (SOCKET, "NConnections"),
            Self::Refused => (SOCKET, "NRefused"),
            Self::LastTrigger => ("org.freedesktop.systemd1.Timer", "LastTriggerUSec"),
        }
    }
}

impl Details {
    fn set(&mut self, property: Property, reply: &Message) -> Result<(), Malformed> {
        let number = || reply.number_property().map(|number| number as f64);
        match property {
            Property::ServiceType | Property::MountType => {
                self.type_label = Some(reply.text_property()?.into());
            }
            Property::Accepted => self.accepted = Some(number()?),
            Property::Connections => self.connections = Some(number()?),
            Property::Refused => self.refused = Some(number()?),
            Property::LastTrigger => self.last_trigger_seconds = Some(number()? / 1e6),
        }
        Ok(())
    }
}

/// Gives the details of each unit, in order. What cannot be read is left out, with a warning.
pub fn read(
    bus: &mut Connection<ServiceTypes>,
    systemd: &str,
    units: &[Unit],
    warnings: &mut Vec<String>,
) -> Result<Vec<Details>, Error> {
    let mut questions = Vec::new();
    for (index, unit) in units.iter().enumerate() {
        if !bus.listener.is_current(&unit.name) {
            questions.extend(Property::all_of(unit).iter().map(|&property| (index, property)));
        }
    }
    // If time runs out, the types that were read need not be asked for again.
    questions.sort_by_key(|&(_, property)| property != Property::ServiceType);
    let method = |&(index, property): &(usize, Property)| {
        let (interface, name) = property.interface_and_name();
        Method::get(systemd, &units[index].path, interface, name)
    };
    let methods: Vec<_> = questions.iter().map(method).collect();

    let mut details: Vec<_> = units.iter().map(|_| Details::default()).collect();
    let mut faults = Faults::default();
    let mut systemd_left = false;
    let asked = bus.call_each(&methods, |number, reply, types| {
        let (index, property) = questions[number];
        let (unit, details) = (&units[index], &mut details[index]);
        match reply.map(|reply| details.set(property, &reply)) {
            Ok(Ok(())) if property == Property::ServiceType => {
                types.set(&unit.name, details.type_label.take().unwrap_or_default());
            }
            Ok(Ok(())) => {}
            Ok(Err(Malformed(what))) => faults.add(unit, property, &format_args!("it has {what}")),
            Err(refusal) if refusal.peer_is_gone() => systemd_left = true,
            Err(refusal) => match refusal.kind() {
                "UnknownObject" | "NoSuchUnit" => types.saw_removal = true,
                // systemd has counted refusals only since version 239.
                "UnknownProperty" if property == Property::Refused => {}
                _ => faults.add(unit, property, &refusal),
            },
        }
    });
    match asked {
        _ if systemd_left => return Err(Error::Absent),
        Ok(()) => {}
        Err(dbus::Error::TimedOut) => warnings.push(
            "systemd did not answer about every unit in time, so some types, sockets and timers \
             are missing; if this lasts, raise the source's timeout, or choose fewer units"
                .into(),
        ),
        Err(error) => return Err(error.into()),
    }
    warnings.extend(faults.into_warning());
    for (unit, details) in units.iter().zip(&mut details) {
        if let Some(service_type) = bus.listener.get(&unit.name) {
            details.type_label = Some(service_type.into());
        }
    }
    Ok(details)
}

/// One cause often holds for every unit, so only the first is told.
#[derive(Default)]
struct Faults {
    first: Option<String>,
    count: usize,
}

impl Faults {
    fn add(&mut self, unit: &Unit, property: Property, cause: &dyn Display) {
        let (_, name) = property.interface_and_name();
        self.first.get_or_insert_with(|| format!("cannot read {name} of {}: {cause}", unit.name));
        self.count += 1;
    }

    fn into_warning(self) -> Option<String> {
        let first = self.first?;
        Some(if self.count > 1 { format!("{first}; and {} more", self.count - 1) } else { first })
    }
}
