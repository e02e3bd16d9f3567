//! What a file's name suggests.

const SEPARATORS: [char; 3] = ['.', '-', '_'];

pub fn is_compressed(path: &str) -> bool {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    matches!(ending, "gz" | "tgz" | "bz2" | "xz" | "zst" | "lz4" | "lzo" | "lzma" | "zip" | "Z")
}

/// With its last slash.
pub fn directory(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

/// Whether `other` is as `app.log.1` or `app.log-20260101` is to `app.log`. The host looks in such
/// files for a log's lines that came and went between two calls.
pub fn is_numbered(log: &str, other: &str) -> bool {
    let ending = other.strip_prefix(log).and_then(|rest| rest.strip_prefix(SEPARATORS));
    ending.is_some_and(|ending| ending.bytes().all(|byte| b"0123456789.-_".contains(&byte)))
}

/// The same, but not as `worker-1` is to `worker`, which may as well be another program's log.
pub fn is_archive(log: &str, other: &str) -> bool {
    let is_dotted_or_dated =
        |ending: &str| ending.starts_with('.') || ending.len() > "YYMMDD".len();
    is_numbered(log, other) && is_dotted_or_dated(&other[log.len()..])
}

/// Whether a rotation could have given `log` the name `other`, such as `app.1.log` or `app.log.old`.
pub fn is_related(log: &str, other: &str) -> bool {
    if let Some(ending) = other.strip_prefix(log) {
        return ending.starts_with(SEPARATORS) && !ending.contains('/');
    }
    let Some((stem, extension)) = log.rsplit_once('.') else { return false };
    let added = other.strip_prefix(stem).and_then(|rest| rest.strip_suffix(extension));
    added.is_some_and(|added| {
        let is_number = added.trim_start_matches(SEPARATORS).starts_with(|c: char| c.is_numeric());
        is_number && !added.contains('/')
    })
}

#[test]
fn each_kind_of_name_takes_in_the_one_before() {
    let kinds = |other| [is_archive, is_numbered, is_related].map(|is| is("/app.log", other));
    for (other, expected) in [
        ("/app.log.1", [true; 3]),
        ("/app.log-20260101", [true; 3]),
        ("/app.log-1", [false, true, true]),
        ("/app.log.old", [false, false, true]),
        ("/app.1.log", [false, false, true]),
        ("/app-2026-01-01T10.log", [false, false, true]),
        ("/app-errors.log", [false; 3]),
        ("/app.1/app.log", [false; 3]),
        ("/app.log", [false; 3]),
    ] {
        assert_eq!(kinds(other), expected, "{other}");
    }
}
