//! Finds the files, in directories whose paths may hold `*` and `?`.

use gaugebox_sdk::{Error, host};

/// Gives each file once, and why any directory could not be listed.
pub fn files(directories: &[String]) -> (Vec<String>, Vec<Error>) {
    let mut files = Vec::new();
    let mut errors = Vec::new();
    for directory in directories {
        let errors_before = errors.len();
        let mut paths = vec![String::new()];
        // Whether the last segment with a wildcard, in the end `*.prom`, had anywhere to look.
        let mut exists = false;
        let segments = directory.split('/').filter(|segment| !matches!(*segment, "" | "."));
        for segment in segments.chain(["*.prom"]) {
            if !segment.contains(['*', '?']) {
                paths.iter_mut().for_each(|path| *path = format!("{path}/{segment}"));
                continue;
            }
            exists = false;
            for path in std::mem::take(&mut paths) {
                match host::list_dir(&format!("{path}/")) {
                    Ok(entries) => {
                        exists = true;
                        let names = entries.into_iter().map(|entry| entry.name);
                        let names = names.filter(|name| matches(segment, name));
                        paths.extend(names.map(|name| format!("{path}/{name}")));
                    }
                    // What a wildcard led to need not be a directory, or hold the rest of the path.
                    Err(error) if error.kind() == host::ErrorKind::NotFound => {}
                    Err(error) => errors.push(error.into()),
                }
            }
        }
        if !exists && errors.len() == errors_before {
            let directory = directory.trim_end_matches('/');
            let why = format!("{directory}/: not found; make it, or correct config.directory");
            errors.push(why.into());
        }
        paths.retain(|path| !files.contains(path));
        files.append(&mut paths);
    }
    (files, errors)
}

fn matches(pattern: &str, name: &str) -> bool {
    let mut pattern_rest = pattern.chars();
    let mut name_rest = name.chars();
    match (pattern_rest.next(), name_rest.next()) {
        (Some('*'), _) => {
            let mut starts = name.char_indices().map(|(index, _)| index).chain([name.len()]);
            starts.any(|start| matches(pattern_rest.as_str(), &name[start..]))
        }
        (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {
            matches(pattern_rest.as_str(), name_rest.as_str())
        }
        (wanted, found) => wanted.is_none() && found.is_none(),
    }
}

#[test]
fn wildcards_stand_for_whole_characters() {
    for (pattern, name) in [("*.prom", ".prom"), ("*.prom", "é.prom.prom"), ("a?c*", "aéc")] {
        assert!(matches(pattern, name), "{pattern} {name}");
    }
    for (pattern, name) in [("*.prom", "a.prom.tmp"), ("a?", "a"), ("a", "ab")] {
        assert!(!matches(pattern, name), "{pattern} {name}");
    }
}
