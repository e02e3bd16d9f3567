//! How numbers are spelt, in text and in JSON.

use std::fmt;

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::openapi::schema::{Object, OneOf, Type};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

/// Writes the shortest text that reads back as the same number, or `NaN`, `+Inf` or `-Inf`.
pub fn write_number(out: &mut Vec<u8>, value: f64) {
    if let Some(integer) = as_integer(value) {
        out.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
    } else if value.is_infinite() {
        out.extend_from_slice(if value > 0.0 { b"+Inf" } else { b"-Inf" });
    } else {
        out.extend_from_slice(ryu::Buffer::new().format(value).as_bytes());
    }
}

/// Spells a number as the labels `le` and `quantile` have it.
pub fn number_text(value: f64) -> String {
    let mut text = Vec::new();
    write_number(&mut text, value);
    String::from_utf8(text).unwrap_or_default()
}

/// A whole number that is small enough for every reader to hold exactly.
fn as_integer(value: f64) -> Option<i64> {
    let integer = value as i64;
    (integer as f64 == value && integer.unsigned_abs() <= 1 << 53).then_some(integer)
}

/// Numbers that JSON lacks are strings.
pub struct Number(pub f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            f64::INFINITY => serializer.serialize_str("+Inf"),
            f64::NEG_INFINITY => serializer.serialize_str("-Inf"),
            value if value.is_nan() => serializer.serialize_str("NaN"),
            value => match as_integer(value) {
                Some(integer) => serializer.serialize_i64(integer),
                None => serializer.serialize_f64(value),
            },
        }
    }
}

impl ToSchema for Number {}

impl PartialSchema for Number {
    fn schema() -> RefOr<Schema> {
        let word = Object::builder().schema_type(Type::String);
        let word = word.enum_values(Some(["NaN", "+Inf", "-Inf"]));
        OneOf::builder().item(Object::with_type(Type::Number)).item(word).into()
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(0.0))
    }
}

impl Visitor<'_> for Number {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, without quotes")
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self, E> {
        Ok(Self(value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self, E> {
        Ok(Self(value as f64))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self, E> {
        Ok(Self(value as f64))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self, E> {
        match text {
            "NaN" => Ok(Self(f64::NAN)),
            "+Inf" => Ok(Self(f64::INFINITY)),
            "-Inf" => Ok(Self(f64::NEG_INFINITY)),
            _ => Err(Error::invalid_type(Unexpected::Str(text), &self)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As a label's value it is part of a series' name, so it may never change.
    #[test]
    fn a_bound_has_one_spelling() {
        let bounds = [1e-7, 1e-5, 0.25, 1.0, -2.5, 1e6, 1e21, f64::INFINITY];
        let texts = ["1e-7", "0.00001", "0.25", "1", "-2.5", "1000000", "1e21", "+Inf"];
        assert_eq!(bounds.map(number_text), texts);
    }
}
