//! The recipes of `docs/cookbook.md`, for tests to run.

use super::{Machine, repository};

/// The block in `language` under a heading, with each `(written, real)` address swapped.
pub fn block(heading: &str, language: &str, addresses: &[(&str, &str)]) -> String {
    let page = std::fs::read_to_string(repository().join("docs/cookbook.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.lines().next() == Some(heading));
    let fenced = section.and_then(|section| section.split_once(&format!("```{language}\n")));
    let (block, _) = fenced.and_then(|(_, rest)| rest.split_once("```")).expect(heading);
    addresses.iter().fold(block.into(), |block: String, (written, real)| {
        assert!(block.contains(written), "{written} is not in:\n{block}");
        block.replace(written, real)
    })
}

/// A machine with that recipe as its config, whose plugins see its own folder as `/`.
pub fn machine(heading: &str, addresses: &[(&str, &str)]) -> Machine {
    let recipe = block(heading, "toml", addresses);
    Machine::new(&format!("root = '$HERE'\ndefaults.timeout = '1m'\n{recipe}"))
}

/// Runs the `gaugebox install` under a heading, and approves what it asks.
pub fn install(machine: &Machine, heading: &str, addresses: &[(&str, &str)]) {
    let command = block(heading, "sh", addresses);
    let words = command.strip_prefix("gaugebox ").unwrap().split_whitespace();
    machine.succeed(&words.chain(["--yes"]).collect::<Vec<_>>());
}
