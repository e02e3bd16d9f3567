//! Neither a plugin nor the host grows as the calls go by.

use crate::toolchains::{Language, machine_with};
use support::*;

const WARM_UP: u64 = 300;
/// Over 3,000 calls, a leak of 1.1 kB each would exceed it.
const SLACK_BYTES: u64 = 3 << 20;

/// A leak for each call shows in any call, and one for each byte in 200 large reads.
#[test]
fn each_is_flat_over_3000_calls() {
    assert_each_is_flat(WARM_UP + 3000, WARM_UP + 200);
}

#[test]
#[ignore = "takes minutes longer, for the figures in docs/languages.md"]
fn each_is_flat_over_10_000_calls_that_read_200_kb() {
    assert_each_is_flat(10_000, 10_000);
}

/// All at once, as no source is called more than 100 times a second. The first `large_reads` calls
/// read 200 kB, and the rest 2 kB.
fn assert_each_is_flat(calls: u64, large_reads: u64) {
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
            scope.spawn(|| assert_flat(name, machine, calls, large_reads));
        }
    });
}

fn assert_flat(name: &str, machine: &Machine, calls: u64, large_reads: u64) {
    let write_log = |bytes: usize| {
        machine.write("log", format!("ERROR {:93}\n", "").repeat(bytes / 100));
    };
    write_log(200_000);
    let daemon = machine.start();
    let measure_at = |calls: u64| {
        // In steps, as all of them take longer than one wait may. Asking often would slow them.
        let mut done = 0;
        while done < calls {
            let collections =
                |source: &serde_json::Value| source["cost"]["collections"].as_u64().unwrap();
            std::thread::sleep(std::time::Duration::from_millis(500));
            done = collections(&daemon.wait_for_source("it", |source| collections(source) > done));
        }
        let cost = daemon.wait_for_status("it", "ok")["cost"].take();
        assert_eq!(cost["failures"], 0, "{name}");
        [cost["memory_bytes"].as_u64().unwrap(), daemon.memory_kib("Anonymous") << 10]
    };
    let assert_has_read = |bytes: f64| {
        let metrics = daemon.metrics();
        let size = metrics.get("my_log_file_size_bytes", &[]).or(metrics.get("wc_size_bytes", &[]));
        assert_eq!(size, Some(bytes), "{name}");
    };
    let before = measure_at(WARM_UP);
    let mut after = measure_at(large_reads);
    assert_has_read(200_000.0);
    if large_reads < calls {
        write_log(2000);
        after = measure_at(calls);
        assert_has_read(2000.0);
    }
    let figures = format!("{name}: its memory and the host's went from {before:?} to {after:?}");
    println!("{figures}");
    assert!(
        before.iter().zip(after).all(|(before, after)| after <= before + SLACK_BYTES),
        "{figures}"
    );
}
