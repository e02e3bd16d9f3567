//! Files in which each line is a key and then counts, as NFS and XFS have them.

use kernel_files::number;

/// The counts on the line that has this key. There are none if the kernel has no such line.
pub fn counts<'a>(text: &'a str, key: &str) -> impl Iterator<Item = Option<f64>> + use<'a> {
    let line = kernel_files::lines(text).find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
    line.unwrap_or_default().split_ascii_whitespace().map(number)
}

/// Pairs those counts with the words of `names`, where `-` stands for one that is not served.
pub fn named<'a>(
    text: &'a str,
    key: &str,
    names: &'static str,
) -> impl Iterator<Item = (&'static str, Option<f64>)> + use<'a> {
    names.split(' ').zip(counts(text, key)).filter(|(name, _)| *name != "-")
}

#[test]
fn only_the_counts_that_a_line_has_are_named() {
    let text = "proc4ops 9 9 9\nproc4 2 7 x\n";
    let found: Vec<_> = named(text, "proc4", "- a b c").collect();
    assert_eq!(found, [("a", Some(7.0)), ("b", None)]);
    assert_eq!(named(text, "proc", "a").count(), 0);
}
