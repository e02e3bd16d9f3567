//! Remembers each service's `Type`, which is most of what there is to ask systemd.
//!
//! A type is fixed while its unit stays loaded, and systemd signals when one is unloaded or all
//! are reloaded.

use std::collections::BTreeMap;

use crate::dbus::{Listener, Message};
use crate::units::{self, Unit};

#[derive(Default)]
pub struct ServiceTypes {
    known: BTreeMap<String, Known>,
    /// Set by each signal that a unit was unloaded.
    pub saw_removal: bool,
}

struct Known {
    service_type: String,
    /// An outdated type is served until it is read again, so that the unit's series go on.
    is_current: bool,
}

impl ServiceTypes {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.known.get(name).map(|known| &*known.service_type)
    }

    pub fn is_current(&self, name: &str) -> bool {
        self.known.get(name).is_some_and(|known| known.is_current)
    }

    pub fn set(&mut self, name: &str, service_type: String) {
        self.known.insert(name.into(), Known { service_type, is_current: true });
    }

    pub fn outdate_all(&mut self) {
        self.known.values_mut().for_each(|known| known.is_current = false);
    }

    /// Forgets all but these units, which are in the order of their names.
    pub fn retain(&mut self, units: &[Unit]) {
        self.known.retain(|name, _| units::contains(units, name));
    }
}

impl Listener for ServiceTypes {
    fn hear(&mut self, signal: &Message) {
        match &*signal.name {
            "Reloading" => self.outdate_all(),
            "UnitRemoved" => {
                self.saw_removal = true;
                let name = signal.body("s").and_then(|mut body| body.name());
                if let Some(known) = name.ok().and_then(|name| self.known.get_mut(name)) {
                    known.is_current = false;
                }
            }
            _ => {}
        }
    }
}
