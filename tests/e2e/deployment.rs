//! The files in `examples/deploy`.

mod kubernetes;
mod monitoring;
mod package;
mod scratch_system;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use support::*;

fn example_path(name: &str) -> PathBuf {
    repository().join("examples/deploy").join(name)
}

fn example(name: &str) -> String {
    fs::read_to_string(example_path(name)).unwrap()
}

/// All that a command prints. It must succeed.
#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{command:?}: {text}");
    text
}

/// Replaces a part of an example, which must have it.
#[track_caller]
fn replaced(text: &str, from: &str, to: &str) -> String {
    assert_contains(text, from);
    text.replace(from, to)
}
