//! The commands and config of `docs/deployment.md`, so that the tests run what it says.

use support::repository;

/// The one fenced block that holds this text.
#[track_caller]
pub fn block_with(text: &str) -> String {
    let page = std::fs::read_to_string(repository().join("docs/deployment.md")).unwrap();
    let fenced = page.split("```").skip(1).step_by(2);
    let found: Vec<_> = fenced.filter(|block| block.contains(text)).collect();
    assert_eq!(found.len(), 1, "{text} is in these blocks: {found:?}");
    found[0].split_once('\n').unwrap().1.into()
}
