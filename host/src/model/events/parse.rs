//! Reads a request's body: one event, an array of them, or JSON lines.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use utoipa::ToSchema;

use super::Event;
use crate::model::text::number::Number;
use crate::model::text::{encoding, untrusted};

const EXAMPLE: &str = r#"{"kind":"duration","labels":{"op":"save"},"fields":{"seconds":0.004}}"#;

pub fn parse(body: &[u8]) -> Result<Vec<Event>, String> {
    let text =
        encoding::decode(body).map_err(|why| format!("cannot read the body: {why}; send UTF-8"))?;
    if text.trim().is_empty() {
        return Err(format!("the body is empty; an event looks like {EXAMPLE}"));
    }
    let mut events = Vec::new();
    for value in serde_json::Deserializer::from_str(&text).into_iter::<Events>() {
        events.extend(value.map_err(|error| explain(&error, &text))?.0);
    }
    events.shrink_to_fit();
    Ok(events)
}

fn explain(error: &serde_json::Error, text: &str) -> String {
    let why = untrusted::line(&error.to_string());
    // Python writes these bare.
    match error.is_syntax() && (text.contains("NaN") || text.contains("Infinity")) {
        true => format!(r#"{why}; write numbers that JSON lacks as "NaN", "+Inf" or "-Inf""#),
        false => format!("{why}; an event looks like {EXAMPLE}"),
    }
}

/// One top-level value, or an item of one.
struct Events(Vec<Event>);

/// One event, or an array of them.
#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it describes what `Events` reads")]
pub enum Posted {
    One(Written),
    #[schema(no_recursion)]
    Many(Vec<Posted>),
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Event)]
pub struct Written {
    kind: String,
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    labels: Option<Pairs<String>>,
    #[schema(value_type = Option<BTreeMap<String, Number>>)]
    fields: Option<Pairs<Number>>,
}

impl<'de> Deserialize<'de> for Events {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Events {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an event, or an array of events")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self(mut events)) = items.next_element()? {
            self.0.append(&mut events);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        let Written { kind, labels, fields } =
            Written::deserialize(MapAccessDeserializer::new(map))?;
        let fields = fields.map_or(Vec::new(), |pairs| pairs.0).into_iter();
        Ok(Self(vec![Event {
            kind,
            labels: labels.map_or(Vec::new(), |pairs| pairs.0),
            fields: fields.map(|(name, Number(value))| (name, value)).collect(),
        }]))
    }
}

/// An object in which no key is repeated, as one of the two values would be lost.
struct Pairs<T>(Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Pairs<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PairsVisitor(PhantomData))
    }
}

struct PairsVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for PairsVisitor<T> {
    type Value = Pairs<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object of names and values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Pairs<T>, A::Error> {
        let mut pairs: Vec<(String, T)> = Vec::with_capacity(1);
        while let Some(pair) = map.next_entry()? {
            pairs.push(pair);
        }
        pairs.shrink_to_fit();
        pairs.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        match pairs.array_windows().find(|[a, b]| a.0 == b.0) {
            Some([(name, _), _]) => Err(Error::custom(format!("`{name}` is given twice"))),
            None => Ok(Pairs(pairs)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOUND: &str = r#"[{"kind":"a","labels":{"z":"\u00e9","b":""},"fields":{"x":-1.5e3,"y":"+Inf"}}]
        {"kind":"b"}"#;

    #[test]
    fn every_value_arrives_as_it_was_written() {
        let first = Event {
            kind: "a".into(),
            labels: vec![("b".into(), "".into()), ("z".into(), "é".into())],
            fields: vec![("x".into(), -1500.0), ("y".into(), f64::INFINITY)],
        };
        let second = Event { kind: "b".into(), labels: Vec::new(), fields: Vec::new() };
        assert_eq!(parse(SOUND.as_bytes()), Ok(vec![first, second]));
    }

    #[test]
    fn any_body_gives_events_or_one_line_of_error() {
        let errors: Vec<_> = crate::model::text::scramble::variants(SOUND, 20_000)
            .filter_map(|body| parse(&body).err())
            .collect();
        assert!(errors.iter().all(|error| error.len() < 1200 && !error.contains(char::is_control)));
        assert!((10_000..19_900).contains(&errors.len()), "{}", errors.len());
    }
}
