//! The starters of the last release, taken from the repository's history.

use rustix::process::Signal;

use crate::toolchains::{Language, machine_with, make};
use support::*;

const RELEASE: &str = "918d7f4";

pub fn check(language: Language) {
    if !language.is_installed() {
        return;
    }
    let checkout = Machine::bare();
    let name = language.name();
    // As `gaugebox new` did, it gives the project copies of the WIT and of the Rust SDK.
    let script = format!(
        "git -C \"$0\" archive {RELEASE} examples plugins/sdk wit | tar -x
         cp -rL examples/{name} project && cd project
         if [ -f Cargo.toml ]; then
             cp -rL ../plugins/sdk sdk && sed -i 's#../../plugins/sdk#sdk#' Cargo.toml
         fi"
    );
    Ran::of(checkout.program("sh").args(["-ec", &script]).arg(repository())).success();
    let project = checkout.path("project");
    let released = make(&project, "logcount.wasm");
    let source = checkout.read(&format!("project/{}", language.source()));
    checkout.succeed(&["new", "--update", "project"]);
    assert_eq!(checkout.read(&format!("project/{}", language.source())), source);
    let updated = make(&project, "logcount.wasm");
    assert_ne!(sha256(&released), sha256(&updated));

    let config = "[sources.it]\nallow.read = ['log']\nconfig.path = '$HERE/log'";
    let machine = machine_with(&released, config);
    for (count, build) in (1..).zip([released, updated]) {
        machine.write("plugins.d/it.wasm", build);
        machine.append("log", "ERROR\n");
        let mut daemon = machine.start();
        assert_eq!(daemon.metrics().get("logcount_matches_total", &[]), Some(count.into()));
        assert_eq!(daemon.source("it")["log"], serde_json::json!([]));
        daemon.stop(Signal::TERM);
    }
}
