//! `gaugebox query`. Its TLS and tokens are tested with those of `status`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use support::*;

const CONFIG: &str = r#"
    [sources.puppet.config]
    records = [
        { labels = [['queue', 'in'], ['site', 'a']], metrics = [['gauge', 'queue_bytes', '2048']] },
        { labels = [['queue', 'out'], ['site', 'a']], metrics = [
            ['gauge', 'queue_bytes', '3e9'], ['gauge', 'queue_bytes_max', '4e9'],
        ] },
        { labels = [['queue', "\u001b[2J and a very long name besides"], ['site', 'a']], metrics = [
            ['gauge', 'queue_bytes', '0'],
        ] },
    ]"#;

#[test]
fn it_prints_the_largest_in_units_and_within_the_terminal() {
    let machine = Machine::with_puppet(CONFIG);
    let daemon = machine.start();
    let query = |more: &[&str]| {
        let mut command = machine.command([&["query", "--listen", &daemon.address], more].concat());
        Ran::of(command.env("COLUMNS", "32")).success()
    };
    let top = "queue_bytes{site=\"a\"}\nqueue     VALUE\nout    2.79 GiB\nin        2 KiB\n";
    assert_eq!(query(&["queue_bytes", "--top=2"]), top);
    assert_contains(&query(&["queue_bytes"]), "\n\\u{1b}[2J a…me besides       0 B\n");

    let printed: Value = query(&["{queue='out'}", "--format=json"]).parse().unwrap();
    assert_eq!(printed, daemon.search("{queue='out'}", ""));
    assert_eq!(printed["total"], 2);
}

#[test]
fn it_says_what_to_try_when_nothing_matches() {
    let machine = Machine::with_puppet(CONFIG);
    let daemon = machine.start();
    for (selector, advice) in [
        ("queue", "try queue_bytes, queue_bytes_max"),
        ("queue_bytes{site='b'}", "`gaugebox query queue_bytes` shows its labels"),
        ("absent", "`gaugebox status`"),
    ] {
        let ran = machine.run(&["query", selector, "--listen", &daemon.address]);
        assert_contains(&ran.stderr, advice);
        assert_eq!(ran.success(), "");
    }
    machine.assert_refused(&["query", "queue_bytes{site=a}"], "a value in quotes at `a}`");
    machine.assert_refused(&["query", "a", "--listen", &free_address()], "gaugebox run");
}

#[test]
fn it_says_when_the_top_counters_have_no_rates_yet() {
    let machine = Machine::with_puppet("[sources.puppet]\ninterval = '100h'\nconfig.count = true");
    let daemon = machine.start();
    let ran = machine.run(&["query", "calls_total", "--top=1", "--listen", &daemon.address]);
    assert_contains(&ran.stderr, "no rate is known yet");
    assert_contains(&ran.success(), "RATE  VALUE\n   -      1\n");
}

#[test]
fn watching_follows_the_values_and_ends_with_its_reader() {
    let machine = Machine::with_puppet("[sources.puppet]\ninterval = '50ms'\nconfig.count = true");
    let daemon = machine.start();
    let flags = ["query", "calls_total", "--watch", "--format=json", "--listen", &daemon.address];
    let mut watching = machine.command(flags).stdout(Stdio::piped()).spawn().unwrap();
    let mut values = BufReader::new(watching.stdout.take().unwrap()).lines().map(|line| {
        line.unwrap().parse::<Value>().unwrap()["matches"][0]["metric"]["value"].as_u64().unwrap()
    });
    let first = values.next().unwrap();
    assert!(values.any(|value| value > first));
    drop(values);
    assert!(watching.wait().unwrap().success());
}
