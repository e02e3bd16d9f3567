//! systemd's list of units.

use std::collections::BTreeMap;

use crate::choice::Choice;
use crate::dbus::{Malformed, Message, Reader};
use crate::manager::Error;

/// With five series each, so many fill a source's default `max-series`.
pub const MOST_CHOSEN: usize = 20_000;
/// systemd has fewer than ten.
const MOST_STATES: usize = 64;
/// A path spells each byte of a name with up to three.
const MOST_PATH_BYTES: usize = 1024;

pub struct Listing {
    /// In the order of their names.
    pub chosen: Vec<Unit>,
    /// How many units are in each state, whether chosen or not.
    pub counts: BTreeMap<String, u32>,
    pub warnings: Vec<String>,
}

pub struct Unit {
    pub name: String,
    pub state: String,
    /// Of its object on the bus.
    pub path: String,
}

impl Listing {
    /// Reads the reply to `ListUnits`.
    pub fn parse(reply: &Message, choice: &Choice) -> Result<Self, Error> {
        let mut chosen = Vec::new();
        let mut counts = BTreeMap::new();
        let mut loaded = Vec::new();
        reply.body("a(ssssssouso)")?.structures(|fields| {
            let Row { name, load_state, state, path } = Row::read(fields)?;
            *counts.entry(state).or_default() += 1;
            if counts.len() > MOST_STATES {
                return Err(Malformed("more states than units can be in"));
            }
            // The others are masked or broken, or are only mentioned by another unit.
            if load_state == "loaded" {
                loaded.push(name);
                if chosen.len() <= MOST_CHOSEN && choice.includes(name) {
                    chosen.push(Unit { name: name.into(), state: state.into(), path: path.into() });
                }
            }
            Ok(())
        })?;
        if chosen.len() > MOST_CHOSEN {
            return Err(Error::TooManyUnits);
        }
        chosen.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let counts = counts.into_iter().map(|(state, count)| (state.into(), count)).collect();
        Ok(Self { chosen, counts, warnings: choice.warnings(&loaded) })
    }
}

/// Looks through units that are in the order of their names.
pub fn contains(units: &[Unit], name: &str) -> bool {
    units.binary_search_by(|unit| unit.name.as_str().cmp(name)).is_ok()
}

struct Row<'a> {
    name: &'a str,
    load_state: &'a str,
    state: &'a str,
    path: &'a str,
}

impl<'a> Row<'a> {
    fn read(fields: &mut Reader<'a>) -> Result<Self, Malformed> {
        let name = fields.name()?;
        let _description = fields.string()?;
        let load_state = fields.name()?;
        let state = fields.name()?;
        let _sub_state = fields.string()?;
        let _followed_unit = fields.string()?;
        let path = fields.string()?;
        if path.len() > MOST_PATH_BYTES {
            return Err(Malformed("a path that is too long for a unit"));
        }
        let _job = (fields.u32()?, fields.string()?, fields.string()?);
        Ok(Self { name, load_state, state, path })
    }
}
