//! Holds that `install` writes exactly what it shows, for random manifests and configs. What is
//! written is read by another parser than the one that edits it.

use std::fs;
use std::sync::Arc;

use fastrand::Rng;
use toml::{Table, Value};

use super::*;
use crate::cli::install::approval;
use crate::cli::printout::Printout;
use crate::config::Manifest;
use crate::model::text::untrusted;

/// Each is one plain line, and would do harm if it were pasted into TOML as it is.
const PIECES: [&str; 14] = [
    "a",
    "\"",
    "'",
    "\\\\",
    "\"\"\"",
    "#",
    " = ",
    "]",
    "${HOME}",
    "é",
    "*",
    "\"], x = [\"a\"]",
    "/",
    "\\n",
];
const BREAKS: [&str; 4] =
    ["\n[sources.other]\nallow.read = ['/**']\n", "\r", "\u{1b}[2J", "\u{202e}"];
const KEYS: [&str; 3] = ["path", "more", "note"];

/// The ways in which an operator may have begun the file.
const LAYOUTS: [&str; 7] = [
    "",
    "# Mine.\n[sources.it] # Keep.\ninterval = '7s'\n",
    "[sources.it]\nallow.read = [\n  '/own', # Keep.\n]\nallow.env = ['A']",
    "sources.it = { allow = { read = ['/own'] }, labels.a = 'b' }\n",
    "sources.it.allow.read = ['/own/{config.path}']\nsources.third.plugin = 'x'\n",
    "[sources.it.allow]\ntcp = ['a:1']\n[[push]]\nurl = 'http://a/'\n",
    "[sources]\nthird = { plugin = 'x' }\n[sources.it.labels]\na = 'b'\n",
];

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(1..4)).map(|_| rng.choice(PIECES).unwrap()).collect()
}

fn any_text(rng: &mut Rng) -> String {
    text(rng) + rng.choice(BREAKS).unwrap() + &text(rng)
}

fn release(rng: &mut Rng) -> Release {
    let quoted = |text: String| untrusted::toml(text);
    let mut lines = vec!["name = 'it'".to_owned()];
    let mut patterns = vec![quoted(format!("/{}", text(rng))), quoted("/fixed".into())];
    for key in KEYS.into_iter().filter(|_| rng.u8(..4) > 0).collect::<Vec<_>>() {
        let (kind, default) = match key {
            "path" => ("string", quoted(format!("/{}", text(rng)))),
            "more" => ("list", format!("[{}, '/b']", quoted(format!("/{}", text(rng))))),
            _ => ("string", quoted(any_text(rng))),
        };
        lines.push(format!("config.{key}.type = '{kind}'"));
        lines.extend(rng.bool().then(|| format!("config.{key}.default = {default}")));
        patterns.extend((key != "note").then(|| format!("'{{config.{key}}}'")));
    }
    patterns.retain(|_| rng.bool());
    lines.push(format!("[requests]\nallow.read = [{}]", patterns.join(", ")));
    let extras = [
        format!("allow.env = [{}]", quoted(text(rng).replace(['=', '*'], "A"))),
        format!("allow.tcp = ['a:{}']", rng.u8(1..3)),
        format!("interval = \"{}\\ts\"", rng.u8(6..9)),
        format!("memory = '{}MiB'", rng.choice([16, 1024, 2048]).unwrap()),
        format!("plugin = 'other'\nconfig.password = {}", quoted(any_text(rng))),
    ];
    lines.extend(extras.into_iter().filter(|_| rng.bool()));
    let manifest = Manifest::parse("plugin.toml", lines.join("\n").as_bytes()).unwrap();
    Release {
        wasm: "".into(),
        sha256: format!("{:064x}", rng.u64(..)),
        manifest: Some(Arc::new(manifest)),
    }
}

/// Each value by its path, and each item of a list by itself.
fn leaves(text: &str) -> Vec<(String, Value)> {
    fn walk(path: &str, value: Value, found: &mut Vec<(String, Value)>) {
        match value {
            Value::Table(table) => {
                table
                    .into_iter()
                    .for_each(|(key, value)| walk(&format!("{path}/{key}"), value, found));
            }
            Value::Array(items) => items.into_iter().for_each(|item| walk(path, item, found)),
            value => found.push((path.into(), value)),
        }
    }
    let mut found = Vec::new();
    walk(
        "",
        Value::Table(text.parse::<Table>().unwrap_or_else(|error| panic!("{error}{text}"))),
        &mut found,
    );
    found
}

/// What the paragraph under a heading says, as TOML.
fn shown_under(heading: &str, shown: &str) -> Vec<(String, Value)> {
    let paragraph = shown.split("\n\n").find(|paragraph| paragraph.starts_with(heading));
    let mut lines = paragraph.into_iter().flat_map(str::lines).skip(1);
    let table = lines.next().unwrap_or_default();
    lines.flat_map(|line| leaves(&format!("{table}\n{line}"))).collect()
}

fn sorted(mut leaves: Vec<(String, Value)>) -> Vec<(String, Value)> {
    leaves.sort_by_key(|(path, value)| format!("{path} {value:?}"));
    leaves
}

#[test]
fn what_is_written_parses_to_exactly_what_was_shown() {
    let mut rng = Rng::with_seed(17);
    let directory = tempfile::tempdir().unwrap();
    let main = directory.path().join("gaugebox.toml");
    fs::create_dir(directory.path().join("conf.d")).unwrap();
    let flags = Flags { config: Some(main.clone()), ..Flags::default() };
    for round in 0..140 {
        let inherited = if rng.bool() { "sources.it.allow.read = ['/inherited']" } else { "" };
        fs::write(&main, format!("sources.other.config.password = 'p'\n{inherited}")).unwrap();
        let mut old = LAYOUTS[round % LAYOUTS.len()].to_owned();
        let mut installed = None;
        for _ in 0..3 {
            fs::write(directory.path().join("conf.d/it.toml"), &old).unwrap();
            let config = Config::load(&flags).unwrap();
            let release = release(&mut rng);
            let takes_note = release.manifest.as_ref().unwrap().config_key("note").is_some();
            let settings =
                Vec::from_iter(takes_note.then(|| format!("note={}", any_text(&mut rng))));
            let change =
                Change::new(&config, &flags, "it", &release, installed.as_ref(), &settings);
            let change = change.unwrap_or_else(|error| panic!("{error}\n{old}"));
            check(&config, &change, &old);
            old = change.file.text();
            let own = leaves(LAYOUTS[round % LAYOUTS.len()]);
            assert!(own.iter().all(|leaf| leaves(&old).contains(leaf)), "{old}");
            installed = Some(release);
        }
    }
}

fn check(config: &Config, change: &Change, old: &str) {
    let mut printout = Printout::default();
    approval::describe(&mut printout, change);
    let shown = String::from_utf8(printout.into_bytes()).unwrap();
    let new = change.file.text();
    let context = format!("\n{old}\n--- shown\n{shown}\n--- written\n{new}");

    let added = shown_under("This is added", &shown);
    let removed = shown_under("This is taken out", &shown);
    let is_list = |path: &str| path.contains("/allow/");
    let mut expected = leaves(old);
    expected.retain(|(path, value)| {
        let is_replaced = added.iter().any(|(new, _)| new == path && !is_list(path));
        !is_replaced
            && !removed.iter().any(|(gone, item)| gone == path && (item == value || !is_list(path)))
    });
    assert!(added.iter().all(|(path, _)| path.starts_with("/sources/it/")), "{context}");
    assert_eq!(sorted(leaves(&new)), sorted([expected, added].concat()), "{context}");
    assert_eq!(old.matches("# Keep.").count(), new.matches("# Keep.").count(), "{context}");

    let before = config.spec("it", None).unwrap();
    let after = &change.spec;
    for (key, patterns) in after.grants.by_key() {
        for pattern in patterns.iter().filter(|pattern| !before.grants.covers(key, pattern)) {
            assert!(
                shown.contains(
                    &format!("\n  {}", Ask::of_grant(key, pattern)).trim_end().to_owned()
                ),
                "{context}"
            );
        }
    }
    assert!(
        after.limits.memory <= before.limits.memory
            || shown.contains("MiB of memory")
            || shown.contains("default `memory` again"),
        "{context}"
    );
    assert_eq!((&*after.plugin, after.config_values().get("password")), ("it", None));
    assert_eq!(config.spec("other", None).unwrap(), change.config.spec("other", None).unwrap());
}
