//! Numbers in the unit that their metric's name ends in.

use std::time::{Duration, UNIX_EPOCH};

use crate::model::text::number::number_text;

/// Each unit's size and symbol, from the smallest up.
type Scale = &'static [(f64, &'static str)];

const KI: f64 = 1024.0;
#[rustfmt::skip]
const BYTES: Scale = &[
    (1.0, " B"), (KI, " KiB"), (KI * KI, " MiB"), (KI * KI * KI, " GiB"),
    (KI * KI * KI * KI, " TiB"), (KI * KI * KI * KI * KI, " PiB"),
];
#[rustfmt::skip]
const SECONDS: Scale = &[
    (1e-9, " ns"), (1e-6, " µs"), (1e-3, " ms"), (1.0, " s"),
    (60.0, " min"), (3600.0, " h"), (86_400.0, " d"),
];
const HERTZ: Scale = &[(1.0, " Hz"), (1e3, " kHz"), (1e6, " MHz"), (1e9, " GHz")];
const PERCENT: Scale = &[(0.01, "%")];
const CELSIUS: Scale = &[(1.0, " °C")];
const PLAIN: Scale = &[(1.0, ""), (1e6, " M"), (1e9, " G"), (1e12, " T")];

/// A number in this range is a Unix time of this century or the next.
const PLAUSIBLE_TIMES: std::ops::Range<f64> = 9.4e8..7.3e9;

pub fn value(name: &str, value: f64) -> String {
    let stem = name.strip_suffix("_seconds").unwrap_or(name);
    let names_a_time = ["time", "timestamp", "seen", "expiry"].iter().any(|it| stem.ends_with(it));
    if names_a_time && PLAUSIBLE_TIMES.contains(&value) {
        let time = UNIX_EPOCH + Duration::from_secs_f64(value);
        return humantime::format_rfc3339_seconds(time).to_string();
    }
    scaled(value, scale_of(name))
}

/// Seconds in a second are a share of the time: for CPU time, of one core.
pub fn rate(name: &str, rate: f64) -> String {
    match scale_of(name) {
        SECONDS if rate < 0.01 => scaled(rate, PERCENT),
        SECONDS => format!("{:.1}%", rate * 100.0),
        scale => scaled(rate, scale) + "/s",
    }
}

fn scale_of(name: &str) -> Scale {
    match name.trim_end_matches("_total").rsplit('_').next() {
        Some("bytes") => BYTES,
        Some("seconds") => SECONDS,
        Some("hertz") => HERTZ,
        Some("ratio") => PERCENT,
        Some("celsius") => CELSIUS,
        _ => PLAIN,
    }
}

/// At least three digits, in the largest unit that fits.
fn scaled(value: f64, scale: Scale) -> String {
    if !value.is_finite() {
        return number_text(value);
    }
    let magnitude = if value == 0.0 { 1.0 } else { value.abs() };
    let (size, symbol) = scale.iter().rfind(|(size, _)| *size <= magnitude).unwrap_or(&scale[0]);
    let amount = value / size;
    if amount != 0.0 && !(1e-3..1e6).contains(&amount.abs()) {
        return format!("{amount:.2e}{symbol}");
    }
    let decimals = (2.0 - amount.abs().log10().floor()).clamp(0.0, 5.0) as i32;
    let steps = 10_f64.powi(decimals);
    number_text((amount * steps).round() / steps) + symbol
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_in_the_unit_of_its_name() {
        for (name, number, expected) in [
            ("a_bytes", 1536.0, "1.5 KiB"),
            ("a_bytes_total", 0.0, "0 B"),
            ("a_seconds", 0.012_345, "12.3 ms"),
            ("a_seconds", -0.5, "-500 ms"),
            ("a_seconds", 0.0, "0 s"),
            ("a_seconds_total", 5400.0, "1.5 h"),
            ("a_time_seconds", 1.8e9, "2027-01-15T08:00:00Z"),
            ("a_time_seconds", 2.0, "2 s"),
            ("a_ratio", 0.257, "25.7%"),
            ("a_celsius", 41.25, "41.3 °C"),
            ("jobs", 123_456.0, "123456"),
            ("jobs", 1_234_567.0, "1.23 M"),
            ("load", 0.07, "0.07"),
            ("tiny", 1.5e-9, "1.50e-9"),
            ("huge", f64::MAX, "1.80e296 T"),
            ("a_bytes", f64::NAN, "NaN"),
            ("a_bytes", f64::NEG_INFINITY, "-Inf"),
        ] {
            assert_eq!(value(name, number), expected, "{name}");
        }
    }

    #[test]
    fn the_rate_of_seconds_is_a_percentage() {
        assert_eq!(rate("cpu_seconds_total", 0.745), "74.5%");
        assert_eq!(rate("cpu_seconds_total", 0.000_4), "0.04%");
        assert_eq!(rate("sent_bytes_total", 3e6), "2.86 MiB/s");
        assert_eq!(rate("collections_total", 0.100_02), "0.1/s");
    }
}
