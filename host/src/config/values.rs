//! The kinds of value in a config. Each error shows what a right one looks like.

use std::time::Duration;

use bytesize::ByteSize;
use serde_json::Value as Json;
use toml::de::{DeInteger, DeValue};

use super::table::Document;
use crate::model::text::globs::Globs;

const MAX_NAME_BYTES: usize = 100;
/// Keeps sums of times far from overflow.
const MAX_DURATION: Duration = Duration::from_hours(365 * 24);

pub fn describe(value: &DeValue) -> String {
    let kind = value.type_str();
    format!("{} {kind}", if kind.starts_with(['a', 'i']) { "an" } else { "a" })
}

pub fn text(value: DeValue) -> Result<String, String> {
    match value {
        DeValue::String(text) => Ok(text.into_owned()),
        other => Err(format!("expected a string, in quotes, but found {}", describe(&other))),
    }
}

pub fn texts(value: DeValue) -> Result<Vec<String>, String> {
    match value {
        DeValue::Array(items) => items.into_iter().map(|item| text(item.into_inner())).collect(),
        other => Err(format!("expected a list, such as [\"…\"], but found {}", describe(&other))),
    }
}

pub fn globs(value: DeValue) -> Result<Globs, String> {
    Globs::new(texts(value)?)
}

pub fn switch(value: DeValue) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| format!("expected true or false, but found {}", describe(&value)))
}

pub fn count(value: DeValue, least: usize) -> Result<usize, String> {
    let count = value.as_integer().and_then(integer).and_then(|count| usize::try_from(count).ok());
    let expected = || format!("expected a whole number of at least {least}, without quotes");
    count.filter(|&count| count >= least).ok_or_else(expected)
}

pub fn duration(value: DeValue, least: Duration) -> Result<Duration, String> {
    let duration = humantime::parse_duration(&with_unit(value, "s")?)
        .map_err(|_| "expected a duration, such as \"10s\", \"500ms\" or \"2m\"")?;
    if duration < least {
        Err(format!("must be at least \"{}\"", humantime::format_duration(least)))
    } else if duration > MAX_DURATION {
        Err("must be at most \"365d\"".into())
    } else {
        Ok(duration)
    }
}

pub fn size(value: DeValue, least: usize, most: usize) -> Result<usize, String> {
    let size: ByteSize =
        with_unit(value, "MiB")?.parse().map_err(|_| "expected a size, such as \"128MiB\"")?;
    let bytes = usize::try_from(size.as_u64()).ok().filter(|bytes| (least..=most).contains(bytes));
    let written =
        |bytes: usize| ByteSize(bytes as u64).to_string().replace(".0", "").replace(' ', "");
    bytes.ok_or_else(|| format!("must be from \"{}\" to \"{}\"", written(least), written(most)))
}

pub fn sha256(text: &str) -> Result<String, String> {
    let hash = text.trim().trim_start_matches("sha256:").to_ascii_lowercase();
    match hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        true => Ok(hash),
        false => Err("expected the 64 hexadecimal digits that `sha256sum` prints".into()),
    }
}

/// A bare number is refused, as nobody could be sure of its unit.
fn with_unit(value: DeValue, usual_unit: &str) -> Result<String, String> {
    let text = match value {
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        other => text(other)?.trim().to_owned(),
    };
    match text.parse::<f64>() {
        Ok(_) => Err(format!("a number needs a unit and quotes, such as \"{text}{usual_unit}\"")),
        Err(_) => Ok(text),
    }
}

fn integer(number: &DeInteger) -> Option<i64> {
    i64::from_str_radix(number.as_str(), number.radix()).ok()
}

/// A value of a plugin's own config, as the plugin gets it.
pub fn json(value: DeValue) -> Result<Json, String> {
    Ok(match value {
        DeValue::String(text) => text.into(),
        DeValue::Boolean(switch) => switch.into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Integer(number) => {
            integer(&number).ok_or("the number is too large; put it in quotes")?.into()
        }
        DeValue::Float(number) => {
            let number = number.as_str().parse().ok().and_then(serde_json::Number::from_f64);
            number.ok_or("a plugin gets JSON, which has no inf or nan; put it in quotes")?.into()
        }
        DeValue::Array(items) => {
            items.into_iter().map(|item| json(item.into_inner())).collect::<Result<_, _>>()?
        }
        DeValue::Table(entries) => {
            let entries = entries
                .into_iter()
                .map(|(key, value)| Ok((key.into_inner(), json(value.into_inner())?)));
            entries.collect::<Result<_, String>>()?
        }
    })
}

/// The same from the text of one TOML value.
pub fn parse_json(text: &str) -> Option<Json> {
    let document = Document::without_variables(String::new(), format!("value = {text}"));
    let mut table = document.parse().ok()?;
    let value = table.take("value", json).ok()?;
    table.finish().ok().and(value)
}

/// Checks the name of a source or a plugin.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_legal =
        name.starts_with(is_plain) && name.chars().all(|c| is_plain(c) || c == '_' || c == '-');
    if is_legal && name.len() <= MAX_NAME_BYTES {
        return Ok(());
    }
    Err(format!(
        "`{}` is not a valid name; \
         use up to {MAX_NAME_BYTES} of a-z, 0-9, _ and -, starting with a letter or digit",
        crate::model::text::untrusted::name(name)
    ))
}

/// Reads `HOST:PORT`. As elsewhere around Prometheus, `:PORT` means every interface.
pub fn listen_address(text: &str) -> Result<String, String> {
    match text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()) {
        Some((host, _)) if !host.contains('/') => Ok(text.into()),
        _ => Err("expected an address and a port, such as \"127.0.0.1:9780\"".into()),
    }
}

/// Gives a bare `:PORT` the host that stands for every IPv4 interface, which every kernel has.
pub fn with_host(listen: &str) -> String {
    match listen.rsplit_once(':') {
        Some(("", port)) => format!("0.0.0.0:{port}"),
        _ => listen.into(),
    }
}
