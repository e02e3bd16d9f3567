//! The distribution, from os-release(5).

use super::devices::Survey;
use crate::sysfs::{self, Series};

/// The second counts only where the first is missing.
const PATHS: [&str; 2] = ["/etc/os-release", "/usr/lib/os-release"];

/// Each is a key in lower case. `node_os_version` has the first three.
#[rustfmt::skip]
const LABELS: [&str; 12] = [
    "id", "id_like", "name", "build_id", "image_id", "image_version", "pretty_name", "variant",
    "variant_id", "version", "version_codename", "version_id",
];

pub fn find(survey: &mut Survey) {
    let mut texts = PATHS.into_iter().map(|path| survey.read_file(path));
    let Some(text) = texts.find(|text| !text.is_empty()) else { return };
    let values = LABELS.map(|label| value_of(&text, &label.to_ascii_uppercase()));
    let labels: Vec<_> = LABELS.into_iter().zip(values.iter().map(String::as_str)).collect();
    survey.add(Series::info(&labels, "node_os_info", "The operating system, in labels."));
    survey.add(Series::known(
        version_number(&value_of(&text, "VERSION_ID")),
        &sysfs::labels(&labels[..3]),
        "node_os_version",
        "The operating system's major and minor version, as one number.",
    ));
    survey.add(Series::known(
        unix_time(&value_of(&text, "SUPPORT_END")),
        &sysfs::labels(&[]),
        "node_os_support_end_timestamp_seconds",
        "Unix time when support for the operating system ends.",
    ));
}

/// The file is a shell's assignments, so the last one counts.
fn value_of(text: &str, key: &str) -> String {
    let mut lines = text.lines().rev();
    let value = lines.find_map(|line| line.trim_ascii().strip_prefix(key)?.strip_prefix('='));
    unquote(value.unwrap_or_default())
}

fn unquote(word: &str) -> String {
    let mut plain = String::new();
    let mut quote = None;
    let mut chars = word.chars();
    while let Some(next) = chars.next() {
        match (next, quote) {
            ('"' | '\'', None) => quote = Some(next),
            _ if quote == Some(next) => quote = None,
            ('\\', None | Some('"')) => plain.extend(chars.next()),
            (' ', None) if chars.as_str().trim_ascii_start().starts_with('#') => break,
            _ => plain.push(next),
        }
    }
    plain
}

/// `22.04.3` gives 22.04. A version that starts with a letter has no number.
fn version_number(version: &str) -> Option<f64> {
    let digits = version.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let end = digits.match_indices('.').nth(1).map_or(digits.len(), |(second_dot, _)| second_dot);
    digits[..end].parse().ok().filter(|&number| number > 0.0)
}

/// The start of a day such as `2031-05-13`, in UTC.
fn unix_time(date: &str) -> Option<f64> {
    let (year, rest) = date.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    let start = tz::UtcDateTime::new(
        year.parse().ok()?,
        month.parse().ok()?,
        day.parse().ok()?,
        0,
        0,
        0,
        0,
    );
    Some(start.ok()?.unix_time() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_a_shell_would() {
        let text =
            "ID=old\n# ID=no\nID_LIKE='a \\b'\n ID=new # why\r\nNAME=\"\\\"It's\\\" \\$1\"\nA=\"\\";
        let values = ["ID", "ID_LIKE", "NAME", "A", "VERSION"].map(|key| value_of(text, key));
        assert_eq!(values, ["new", "a \\b", "\"It's\" $1", "", ""]);
    }

    #[test]
    fn a_version_keeps_its_first_two_parts() {
        let numbers = ["22.04.3", "12", "3.20_alpha1", "9."].map(version_number);
        assert_eq!(numbers, [22.04, 12.0, 3.2, 9.0].map(Some));
        assert_eq!(["", "rolling", "0", ".", "é"].map(version_number), [None; 5]);
    }

    #[test]
    fn only_a_real_day_has_a_time() {
        assert_eq!(unix_time("2000-03-01"), Some(951_868_800.0));
        assert_eq!(["", "2001-02-29", "2001-13-01", "soon"].map(unix_time), [None; 4]);
    }
}
