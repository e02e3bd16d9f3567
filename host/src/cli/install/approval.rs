//! Shows what an install would do, and has the operator approve it.

use std::io::{self, IsTerminal};

use anyhow::ensure;

use super::change::Change;
use super::{Args, Release};
use crate::cli::printout::Printout;
use crate::model::builtins::Builtin;
use crate::plugin::fetch::Place;

pub fn ask(
    args: &Args,
    place: &Place,
    release: &Release,
    installed: Option<&Release>,
    change: &Change,
) -> anyhow::Result<()> {
    let mut printout = Printout::default();
    printout.plugin(&change.spec.plugin, release.manifest.as_deref());
    printout.field("from", &place.to_string());
    printout.field("sha256", &release.sha256);
    let verified = args.key.as_ref().map(|key| format!("verified with {}", key.display()));
    printout.field("signature", verified.as_deref().unwrap_or("not checked; --key does that"));
    let replaced = match installed {
        Some(installed) => (installed.sha256 != release.sha256).then(|| installed.title()),
        None => Builtin::named(&change.spec.plugin)
            .map(|builtin| format!("the built-in {}", builtin.name)),
    };
    if let Some(title) = replaced {
        printout
            .field("replaces", &format!("{title}, and gets its config, grants and saved state"));
    } else if installed.is_none() && change.had_table {
        printout
            .field("gets", &format!("the config and grants under [sources.{}]", change.spec.name));
    }
    printout.list(
        "runs for",
        change.sharers().map(|source| format!("the source {source}, with its config and grants")),
    );
    describe(&mut printout, change);
    crate::cli::print(&printout.into_bytes())?;

    if args.yes {
        return Ok(());
    }
    ensure!(
        io::stdin().is_terminal(),
        "there is no terminal to ask on; approve the above with --yes"
    );
    crate::cli::print(b"Install it? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    let is_yes = ["y", "yes"].contains(&&*answer.trim().to_lowercase());
    ensure!(is_yes, "it was not approved, so nothing is changed");
    Ok(())
}

/// Prints what the source gains, in words, and then the very lines that are written.
pub fn describe(printout: &mut Printout, change: &Change) {
    printout.line("");
    printout.line(match change.asks.is_empty() {
        true => "It gets no new grant or limit.",
        false => "It asks to:",
    });
    change.asks.iter().for_each(|ask| printout.line(&format!("  {ask}")));
    let path = change.file.path.display();
    for (heading, lines) in
        [("is added to", &change.file.added), ("is taken out of", &change.file.removed)]
    {
        if !lines.is_empty() {
            printout.line("");
            printout.line(&format!("This {heading} {path}:"));
            printout.line(&format!("  [sources.{}]", change.spec.name));
            lines.iter().for_each(|line| printout.line(&format!("  {line}")));
        }
    }
    printout.line("");
}
