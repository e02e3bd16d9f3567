//! Neither a plugin nor the host grows as the calls go by.

use crate::toolchains::{Language, machine_with};
use support::*;

const WARM_UP: u64 = 300;
/// Over 3,000 calls, a leak of 1.1 kB each would exceed it.
const SLACK_BYTES: u64 = 3 << 20;
/// The log grows by this many lines of 100 bytes for each call, so a leak for each byte shows too.
const LINES_FOR_A_CALL: u64 = 100;

#[test]
fn each_is_flat_over_3000_calls() {
    assert_each_is_flat(WARM_UP + 3000);
}

#[test]
#[ignore = "takes minutes longer, for the figures in docs/languages.md"]
fn each_is_flat_over_10_000_calls() {
    assert_each_is_flat(10_000);
}

/// All at once, as no source is called more than 100 times a second.
fn assert_each_is_flat(calls: u64) {
    let examples = Language::ALL
        .map(|language| (language.name(), language.built().map(|built| built.example.clone())));
    let plain = [Language::Go, Language::C]
        .map(|language| (format!("plain {}", language.name()), language.plain_program()));
    let config = "[sources.it]\ninterval = '10ms'\nallow.read = ['{config.path}']
                  config.path = '$HERE/log'";
    let prepare =
        |(name, plugin): (String, Option<Vec<u8>>)| Some((name, machine_with(&plugin?, config)));
    let machines: Vec<_> = examples.into_iter().chain(plain).filter_map(prepare).collect();
    std::thread::scope(|scope| {
        for (name, machine) in &machines {
            scope.spawn(|| assert_flat(name, machine, calls));
        }
    });
}

fn assert_flat(name: &str, machine: &Machine, calls: u64) {
    let mut lines = 0;
    let mut grow_log_for = |calls: u64| {
        // A plain program reads all of the file at each call.
        let wanted = if name.starts_with("plain") { 1 } else { calls } * LINES_FOR_A_CALL;
        let more = wanted.saturating_sub(lines);
        machine.append("log", format!("ERROR {:93}\n", "").repeat(more as usize));
        lines += more;
        lines as f64
    };
    // The first call gets a long stretch, as any may when the machine is busy.
    grow_log_for(WARM_UP);
    let daemon = machine.start();
    let mut measure_at = |calls: u64| {
        // In steps, as all of them take longer than one wait may. Asking often would slow them.
        let mut done = 0;
        while done < calls {
            let collections =
                |source: &serde_json::Value| source["cost"]["collections"].as_u64().unwrap();
            std::thread::sleep(std::time::Duration::from_millis(500));
            done = collections(&daemon.wait_for_source("it", |source| collections(source) > done));
            grow_log_for(done);
        }
        let lines = Some(grow_log_for(done));
        daemon.wait_for_metrics(|metrics| {
            metrics.get("my_log_matches_total", &[]).or(metrics.get("wc_lines", &[])) == lines
        });
        let cost = daemon.wait_for_status("it", "ok")["cost"].take();
        assert_eq!(cost["failures"], 0, "{name}");
        [cost["memory_bytes"].as_u64().unwrap(), daemon.memory_kib("Anonymous") << 10]
    };
    let before = measure_at(WARM_UP);
    let after = measure_at(calls);
    let figures = format!("{name}: its memory and the host's went from {before:?} to {after:?}");
    println!("{figures}");
    assert!(
        before.iter().zip(after).all(|(before, after)| after <= before + SLACK_BYTES),
        "{figures}"
    );
}
