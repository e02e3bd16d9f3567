//! Checks on events, with refusals that tell the sender what to change.

use gaugebox_sdk::events::Event;
use gaugebox_sdk::{Error, Result};

/// Above 2^53 a float skips whole numbers. It also keeps totals far from overflowing.
const LARGEST: f64 = 9_007_199_254_740_992.0;
const LONGEST_LABEL: usize = 300;

/// What a source that polls says to any event.
pub fn polling() -> Error {
    "this source polls its `urls`, so an event would be counted twice; \
     post to a source that has no `urls`"
        .into()
}

pub fn unknown_kind(event: &Event, known: &str) -> Error {
    format!("unknown kind `{}`; give {known}", shortened(event.kind())).into()
}

/// The values of these fields. Any other is refused, as a misspelt one would be lost unseen.
pub fn fields<const N: usize>(event: &Event, names: [&str; N]) -> Result<[Option<f64>; N]> {
    let mut values = [None; N];
    for (name, value) in event.fields() {
        let Some(index) = names.iter().position(|&known| known == name) else {
            let known = if N == 0 { "none".into() } else { format!("`{}`", names.join("`, `")) };
            return Err(
                format!("unknown field `{}`; this kind has {known}", shortened(name)).into()
            );
        };
        values[index] = Some(amount(value).map_err(|why| format!("the field `{name}` {why}"))?);
    }
    Ok(values)
}

/// The value of an event's one field.
pub fn field(event: &Event, name: &str) -> Result<f64> {
    let [value] = fields(event, [name])?;
    Ok(value.ok_or_else(|| format!("the field `{name}` is missing"))?)
}

pub fn amount(value: f64) -> Result<f64, &'static str> {
    match value {
        // The sum turns -0 into 0.
        0.0..=LARGEST => Ok(value + 0.0),
        _ if !value.is_finite() => Err("is not finite; give a number from 0 up"),
        ..0.0 => Err("is negative; give a number from 0 up"),
        _ => Err("is over 2^53; check its unit"),
    }
}

pub fn label<'a>(event: &'a Event, name: &str) -> Result<&'a str> {
    match event.label(name).unwrap_or_default() {
        "" => Err(format!("the label `{name}` is missing or empty").into()),
        value if value.len() > LONGEST_LABEL => {
            Err(format!("the label `{name}` is over {LONGEST_LABEL} bytes long").into())
        }
        value => Ok(value),
    }
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(60)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_field_and_what_is_wrong_with_it() {
        let refusal = |name, value| {
            field(&Event::new("done").with_field(name, value), "seconds").unwrap_err().to_string()
        };
        assert!(refusal("seconds", -1.0).starts_with("the field `seconds` is negative"));
        assert!(refusal("seconds", f64::NAN).starts_with("the field `seconds` is not finite"));
        assert!(refusal("seconds", f64::INFINITY).contains("is not finite"));
        assert!(refusal("seconds", 1e300).contains("is over 2^53"));
        assert_eq!(refusal("secs", 1.0), "unknown field `secs`; this kind has `seconds`");
        let missing = field(&Event::new("done"), "seconds").unwrap_err();
        assert_eq!(missing.to_string(), "the field `seconds` is missing");
    }

    #[test]
    fn a_label_is_neither_empty_nor_endless() {
        let is_taken = |bytes| {
            label(&Event::new("done").with_label("node", &"n".repeat(bytes)), "node").is_ok()
        };
        assert_eq!([0, 1, 300, 301].map(is_taken), [false, true, true, false]);
    }
}
