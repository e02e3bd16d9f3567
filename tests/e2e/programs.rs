//! Plain WASI programs as plugins. Each test is of a preview 1 module, and of a component.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use support::*;

fn machines(config: &str) -> [Machine; 2] {
    programs().map(|program| {
        let machine = Machine::new(config);
        machine.write("plugins.d/program.wasm", program);
        machine
    })
}

#[test]
fn a_program_runs_on_each_tick_and_what_it_prints_is_served() {
    let print = json!(
        "# HELP jobs_total Jobs.\r\n# TYPE jobs_total counter\r\njobs_total{queue=\"a\",} 3\r\n\
         # TYPE wait histogram\nwait_bucket{le=\"1\"} 1\nwait_bucket{le=\"+Inf\"} 2\nwait_sum 4\n\
         gaugebox_mine 1"
    );
    for machine in machines(&format!(
        "[sources.returns]\nplugin = 'program'\ninterval = '20ms'\nlabels.team = 'post'
         config = {{ print = {print}, complain = 'just so you know' }}
         [sources.exits]\nplugin = 'program'\nconfig = {{ print = 'done 1', exit = 0 }}"
    )) {
        let daemon = machine.start();
        daemon.wait_for_a_call("returns");
        let metrics = daemon.metrics();
        let source = daemon.source("returns");
        assert_eq!(metrics.lines("jobs"), [r#"jobs_total{queue="a",team="post"} 3"#]);
        assert_contains(&metrics.text, "# HELP jobs_total Jobs.\n# TYPE jobs_total counter\n");
        assert_eq!(metrics.get("wait_count", &[]), Some(2.0));
        assert_eq!(metrics.get("done", &[]), Some(1.0));
        assert_contains(&source["warnings"].to_string(), "dropped `gaugebox_mine`");
        assert_eq!(source["log"][0]["text"], "just so you know");
        assert!(source["cost"]["memory_bytes"].as_u64() > Some(0));
        assert_contains(daemon.post("returns", r#"{"kind":"a"}"#).text(), "events");
    }
}

#[test]
fn a_program_that_fails_or_goes_past_a_limit_says_why_and_serves_nothing() {
    let cases = [
        (
            r#"config = { print = "a 1\n", complain = "first\nthe disk is gone\n\n", exit = 1 }"#,
            "error",
            "exited with status 1: the disk is gone",
        ),
        (
            "max-log-rate = '0B'\nconfig = { complain = 'unlogged', exit = 1 }",
            "error",
            ": unlogged",
        ),
        ("config.exit = 1", "error", "it printed nothing to standard error"),
        (r#"config.print = "a 1\nb one\n""#, "error", "output, line 2: `one` is not a number"),
        ("config.unknown = 1", "trap", "unknown field `unknown`"),
        (
            r#"config = { complain = "panic: no map\n\ngoroutine 1:\n\tmain.go:6", exit = 1 }"#,
            "error",
            "status 1: panic: no map",
        ),
        ("timeout = '200ms'\nconfig.fault = 'spin'", "timeout", "raise `timeout`"),
        ("timeout = '200ms'\nconfig.fault = 'sleep'", "timeout", "raise `timeout`"),
        ("config.fault = 'grow'", "memory", "raise `memory`"),
        (
            "max-read-size = '1KiB'\nconfig = { print = '#', times = 1025 }",
            "memory",
            "max-read-size",
        ),
        (
            "memory = '8MiB'\nconfig = { print = \"a 1\\n\", times = 99999 }",
            "memory",
            "a report of",
        ),
        ("max-series = 1\nconfig.print = \"a 1\\nb 1\"", "series", "max-series is 1"),
    ];
    let table = |(n, case): (usize, &(&str, _, _))| {
        format!("[sources.s{n}]\nplugin = 'program'\n{}\n", case.0)
    };
    let config: String = cases.iter().enumerate().map(table).collect();
    for machine in machines(&format!("[defaults]\ntimeout = '60s'\n{config}")) {
        let daemon = machine.start();
        for (n, (_, reason, why)) in cases.iter().enumerate() {
            let source = daemon.wait_for_status(&format!("s{n}"), "failed");
            assert_eq!(source["recent_failures"][0]["reason"], *reason, "{source}");
            assert_contains(source["error"].as_str().unwrap(), why);
        }
        assert_eq!(daemon.metrics().get("a", &[]), None);
    }
}

#[test]
fn a_program_reaches_what_it_is_granted_and_no_more() {
    let large: Vec<u8> = (0..200_000_u32).map(|n| (n % 251) as u8).collect();
    let sum = large.iter().map(|&byte| u64::from(byte)).sum::<u64>().to_string();
    let cases = [
        ("read", "/open/text", "abcdef"),
        ("read", "open/./text", "abcdef"),
        ("sum", "/open/large", &sum),
        ("seek", "/open/text", "bdf 6"),
        ("stat", "/open/text", "true 6 1000"),
        ("list", "/open/many", "301 1 \"sub\""),
        ("link", "/open/link", "text"),
        ("link", "/open/dangling", "nowhere"),
        ("read", "/open/dangling", "NotFound"),
        ("read-no-follow", "/open/text", "abcdef"),
        ("read-no-follow", "/open/link", "FilesystemLoop"),
        ("read", "/open/text/below", "NotADirectory"),
        ("read", "/open/text/", "NotADirectory"),
        ("stat", "/open/text/", "NotADirectory"),
        ("hold", "/open/text", "64"),
        ("read", "/open/missing", "NotFound"),
        ("read", "/open", "IsADirectory"),
        ("read", "/secret", "PermissionDenied"),
        ("read", "/open/../secret", "PermissionDenied"),
        ("read", "/open/escape", "PermissionDenied"),
        ("stat", "/secret", "PermissionDenied"),
        ("write", "/open/text", "ReadOnlyFilesystem"),
        ("remove", "/open/text", "ReadOnlyFilesystem"),
        ("env", "XDG_DATA_HOME", "true"),
        ("env", "PATH", "false"),
        ("nap", "30", "true"),
    ];
    let probes = json!(cases.map(|(operation, target, _)| [operation, target]));
    for machine in machines(&format!(
        "root = 'root'\n[sources.program]\ntimeout = '60s'\nconfig.probes = {probes}
         allow.read = ['/open/**']\nallow.env = ['XDG_DATA_HOME']"
    )) {
        machine.write("root/secret", "hidden");
        machine.write("root/open/text", "abcdef");
        machine.write("root/open/large", &large);
        machine.write("root/open/many/sub/file", "");
        (0..300).for_each(|n| machine.write(format!("root/open/many/a-long-name-{n}"), ""));
        machine.link("text", "root/open/link");
        machine.link("nowhere", "root/open/dangling");
        machine.link("../secret", "root/open/escape");
        let text = File::open(machine.path("root/open/text")).unwrap();
        text.set_modified(UNIX_EPOCH + Duration::from_secs(1000)).unwrap();

        let daemon = machine.start();
        let metrics = daemon.metrics();
        let source = daemon.source("program");
        for (operation, target, expected) in cases {
            assert_eq!(
                metrics.probe(operation, target),
                Some(expected),
                "{operation} {target}: {source}"
            );
        }
        assert_contains(&daemon.remedies("program").concat(), r#""/secret""#);
    }
}

#[test]
fn no_pointer_or_number_that_a_module_passes_can_harm_the_host() {
    // Each has its parameters' widths in bytes. No standard has the last.
    const FUNCTIONS: [(&str, &str); 19] = [
        ("args_get", "44"),
        ("args_sizes_get", "44"),
        ("environ_get", "44"),
        ("clock_time_get", "484"),
        ("random_get", "44"),
        ("poll_oneoff", "4444"),
        ("fd_close", "4"),
        ("fd_fdstat_get", "44"),
        ("fd_filestat_get", "44"),
        ("fd_pread", "44484"),
        ("fd_prestat_dir_name", "444"),
        ("fd_read", "4444"),
        ("fd_readdir", "44484"),
        ("fd_seek", "4844"),
        ("fd_write", "4444"),
        ("path_open", "444448844"),
        ("path_readlink", "444444"),
        ("sock_accept", "444"),
        ("sock_open", "444"),
    ];
    let machine = Machine::new("[defaults]\ntimeout = '2s'");
    let mut rng = fastrand::Rng::with_seed(5);
    for (n, (function, widths)) in FUNCTIONS.iter().cycle().take(57).enumerate() {
        let odd = [0, 1, 3, 3, 8, 65_535, u32::MAX.into(), i64::MAX, i64::MIN, -1];
        let argument = |width| match (width, odd[rng.usize(..odd.len())]) {
            ('8', number) => format!("(i64.const {number})"),
            (_, number) => format!("(i32.const {})", number as i32),
        };
        let arguments: String = widths.chars().map(argument).collect();
        let types = widths.replace('4', " i32").replace('8', " i64");
        let module = format!(
            r#"(module (import "wasi_snapshot_preview1" "{function}"
                 (func $f (param {types}) (result i32)))
               (memory (export "memory") 1) (data (i32.const 0) "\ff\ff\ff\ff\ff\ff\ff\ff\01")
               (func (export "_start") (drop (call $f {arguments}))))"#
        );
        machine.write(format!("plugins.d/m{n}.wasm"), wat::parse_str(module).unwrap());
    }
    let ran = machine.run(&["once"]);
    assert_eq!(ran.stderr, "");
    assert_contains(&ran.stdout, "out of bounds memory access");
    assert_contains(&ran.stdout, "ok, 0 series");
    assert!(!ran.stdout.contains("does not fit WASI"), "{}", ran.stdout);
}

#[test]
fn a_module_s_reads_and_writes_are_not_cut_short() {
    // It reads 3 bytes, and then 150,000 in two buffers, and writes the last 100,000 at once.
    let module = r#"(module
        (import "wasi_snapshot_preview1" "path_open"
            (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_renumber" (func $move (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 4)
        (data (i32.const 0) "\00\01\00\00\03\00\00\00" "\00\01\00\00\50\c3\00\00"
            "\00\00\01\00\a0\86\01\00" "text")
        (func (export "_start")
            (drop (call $open (i32.const 3) (i32.const 0) (i32.const 24) (i32.const 4)
                (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 32)))
            (drop (call $move (i32.load (i32.const 32)) (i32.const 0)))
            (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 32)))
            (drop (call $read (i32.const 0) (i32.const 8) (i32.const 2) (i32.const 32)))
            (drop (call $write (i32.const 1) (i32.const 16) (i32.const 1) (i32.const 32)))))"#;
    let machine = Machine::new("root = 'root'\n[sources.copy]\nallow.read = ['/text']");
    machine.write("plugins.d/copy.wasm", wat::parse_str(module).unwrap());
    let text = format!("{}first 1\n{}last 12345", "!".repeat(50_003), " ".repeat(99_985));
    machine.write("root/text", text);
    let metrics = machine.once(&[]);
    assert_eq!((metrics.get("first", &[]), metrics.get("last", &[])), (Some(1.0), Some(12.0)));
}

#[test]
fn a_module_s_exit_status_is_shown_as_it_gave_it() {
    let [machine, _] = machines("[sources.program]\nconfig = { complain = 'why', exit = 42 }");
    assert_contains(&machine.run(&["once"]).stdout, "the program exited with status 42: why");
}
