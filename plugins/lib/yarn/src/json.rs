//! Reads JSON as Hadoop writes it: with bare `NaN`s, repeated keys, and lists that change shape.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// Says which keys are kept, at any depth. Most of a large reply is then never copied.
pub type Wanted = fn(&str) -> bool;

/// A number that is not finite becomes null. Of a repeated key the last value stays.
pub fn parse(body: &[u8], wanted: Wanted) -> serde_json::Result<Value> {
    let strictly = |body: &[u8]| {
        let mut reader = serde_json::Deserializer::from_slice(body);
        let value = Pruned(wanted).deserialize(&mut reader)?;
        reader.end().map(|()| value)
    };
    strictly(body).or_else(|_| strictly(repair(&String::from_utf8_lossy(body)).as_bytes()))
}

/// A count or a level. Hadoop says "not known" with a negative number, and quotes some numbers.
pub fn amount(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    (0.0..f64::INFINITY).contains(&number).then_some(number)
}

/// The items of a list, which Hadoop leaves out if it is empty, and may unwrap if it has one item.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Object(_) => std::slice::from_ref(value),
        _ => &[],
    }
}

/// Writes `null` for each non-finite number that stands outside a string.
fn repair(mut text: &str) -> String {
    let mut repaired = String::with_capacity(text.len());
    let mut in_string = false;
    let mut escaped = false;
    while let Some(next) = text.chars().next() {
        let bare =
            || ["NaN", "Infinity", "-Infinity"].iter().find_map(|word| text.strip_prefix(word));
        if !in_string && let Some(rest) = bare() {
            repaired.push_str("null");
            text = rest;
            continue;
        }
        in_string ^= next == '"' && !escaped;
        escaped = next == '\\' && !escaped;
        repaired.push(next);
        text = &text[next.len_utf8()..];
    }
    repaired
}

#[derive(Clone, Copy)]
struct Pruned(Wanted);

impl<'de> DeserializeSeed<'de> for Pruned {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Pruned {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut kept = Map::new();
        while let Some(key) = object.next_key::<String>()? {
            if self.0(&key) {
                kept.insert(key, object.next_value_seed(self)?);
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        Ok(kept.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bare_non_finite_number_costs_only_itself() {
        let text = r#"{"a":NaN,"b":[Infinity,-Infinity,-1],"NaN":"é\"NaN\\","c":NaN,"d":1,"d":2}"#;
        assert_eq!(
            parse(text.as_bytes(), |_| true).unwrap(),
            json!({"a": null, "b": [null, null, -1], "NaN": "é\"NaN\\", "c": null, "d": 2})
        );
    }

    #[test]
    fn bytes_that_are_not_utf8_and_unwanted_keys_harm_nothing() {
        let parsed = parse(b"{\"a\":\"caf\xe9\",\"b\":{\"a\":NaN}}", |key| key == "a");
        assert_eq!(parsed.unwrap(), json!({"a": "caf\u{fffd}"}));
    }

    #[test]
    fn a_reply_that_is_cut_short_or_endlessly_deep_is_an_error() {
        for text in ["", r#"{"a":[1,"#, r#"{"a":1} x"#, &"[".repeat(100_000)] {
            assert!(parse(text.as_bytes(), |_| true).is_err());
        }
    }

    #[test]
    fn only_finite_numbers_from_zero_up_are_amounts() {
        let values = json!([0, 2.5, "7", u64::MAX, -1, "NaN", "Infinity", null, true, []]);
        let amounts: Vec<f64> = items(&values).iter().filter_map(amount).collect();
        assert_eq!(amounts, [0.0, 2.5, 7.0, u64::MAX as f64]);
    }
}
