//! What the author of a plugin is told. `tests/languages` has the real toolchains.

use std::fs::{self, File};

use support::*;

fn once_table(config: &str, wasm: impl AsRef<[u8]>) -> String {
    let machine = Machine::new(config);
    machine.write("build/mine.wasm", wasm);
    machine.run(&["once", "build/mine.wasm"]).stdout
}

#[test]
fn the_table_has_the_call_s_cost_and_advice_on_names() {
    let print = [
        "# HELP app_jobs_total Fine.\n# TYPE app_jobs_total counter\napp_jobs_total 1",
        "# HELP app_errors Errors.\n# TYPE app_errors counter\napp_errors 1",
        "# HELP app_wait_ms Wait.\n# TYPE app_wait_ms gauge\napp_wait_ms 1",
        "queueDepth 1",
    ];
    let config = format!("[sources.mine]\nconfig.print = {:?}", print.join("\n"));
    let table = once_table(&config, &programs()[0]);
    let heading = table.lines().next().unwrap();
    assert!(heading.starts_with("mine (mine.wasm): ok, 4 series in "), "{table}");
    assert!(heading.ends_with(" MiB of memory"), "{table}");
    let advice: Vec<_> =
        table.lines().filter_map(|line| line.strip_prefix("  advice     ")).collect();
    let expected = [
        "app_errors: end a counter's name in _total",
        "app_wait_ms: use the base unit, _seconds, and not _ms",
        "queueDepth: write it in snake_case",
        "queueDepth: start it with a prefix, such as the plugin's name",
        "queueDepth: give it a type, such as counter or gauge",
        "queueDepth: give it help",
    ];
    assert_eq!(advice, expected);
}

#[test]
fn a_trap_or_a_timeout_shows_where_the_guest_was() {
    for (body, error) in [("unreachable", "trapped"), ("(loop br 0)", "took longer")] {
        let items =
            format!("(func $_ZN4mine5parse17h0123456789abcdefE {body}) (func $outer call 0)");
        let table = once_table("[defaults]\ntimeout = '2s'", bare::plugin(&items, "call $outer"));
        assert_contains(&table, &format!("get-metrics {error}"));
        assert_contains(&table, "backtrace   0: mine::parse\n              1: outer\n");
    }
}

#[test]
fn a_wrong_export_or_import_says_what_to_change() {
    const SOURCE: &str = "gaugebox:metrics/source@1.0.0";
    let exporting = |name: &str| format!(r#"(instance $i) (export "{name}" (instance $i))"#);
    let importing = |name: &str, function: &str| {
        let import = format!(r#"(import "{name}" (instance (export "{function}" (func))))"#);
        format!("(component {import} {})", exporting("wasi:cli/run@0.2.0"))
    };
    let program = |import: &str| format!(r#"(module (import {import}) (func (export "_start")))"#);
    let core = include_str!("../guests/bare.wat").replace("ITEMS", "").replace("BODY", "");
    for (text, why) in [
        (
            "(module)".into(),
            "exports nothing; a plugin exports gaugebox:metrics/source@1.0.0, or is",
        ),
        (format!("(component {})", exporting("a:b/c")), "exports a:b/c; a plugin exports"),
        (format!("(component {})", exporting(SOURCE)), "without `init`; add that function"),
        (
            format!("(component {})", exporting("gaugebox:metrics/source@2.0.0")),
            "source@2.0.0, and not gaugebox:metrics/source@1.0.0; build it against the WIT",
        ),
        (format!("(component {})", exporting("wasi:cli/run@0.3.0")), "gaugebox runs WASI 0.2"),
        (
            importing("wasi:clocks/monotonic-clock@0.3.0-rc", "now"),
            "(componentize-qjs: add --sync)",
        ),
        ("(component (core func (canon waitable.join)))".into(), "(componentize-qjs: add --sync)"),
        (importing("a:b/c", "f"), "imports a:b/c#f, which gaugebox does not offer; import only"),
        (importing("wasi:keyvalue/store@0.2.0", "open"), "of WASI it has the `command` world"),
        (
            importing("gaugebox:metrics/host@1.0.0", "exec"),
            "host@1.0.0#exec, which gaugebox does not",
        ),
        (importing("gaugebox:metrics/host@1.0.0", "page-size"), "`page-size` has the wrong type"),
        (program(r#""env" "curl_init" (func)"#), "imports `curl_init` from `env`"),
        (program(r#""gojs" "runtime.wasmExit" (func)"#), "build it with GOOS=wasip1"),
        (
            program(r#""wasi_snapshot_preview1" "fd_read" (func (param f32))"#),
            "`fd_read` has the wrong",
        ),
        (core.replace(&format!("{SOURCE}#"), ""), "exports get-metrics bare"),
        (core.replace(&format!("{SOURCE}#init"), "start"), "init"),
        (
            core.replace("(param i32 i32) (result", "(param i32) (result"),
            "does not fit gaugebox's WIT",
        ),
        (core.replace("(module", r#"(module (func (export "_start"))"#), "-buildmode=c-shared"),
        (core.clone(), "mine (mine.wasm): ok"),
    ] {
        assert_contains(&once_table("", wat::parse_str(text).unwrap()), why);
    }
}

#[test]
fn once_makes_several_calls_and_feeds_a_file_of_events() {
    let machine = Machine::with_puppet("[sources.puppet]\nconfig.count = true");
    let event = r#"{"kind": "a", "fields": {"n": 7}}"#;
    machine.write("events.json", format!("\u{feff}{event}\r\n{event}\r\n"));
    let metrics = machine.once(&["puppet", "--calls=3", "--pause=0s", "--events=events.json"]);
    for (name, value) in [("instance_calls", 3.0), ("calls_total", 3.0), ("events_sum", 14.0)] {
        assert_eq!(metrics.get(name, &[]), Some(value), "{name}");
    }

    let feed = ["once", "puppet", "--events=events.json"];
    machine.write("events.json", r#"{"kind": "error"}"#);
    let ran = machine.run(&feed);
    assert_eq!(ran.code, Some(1));
    assert_contains(&ran.stdout, "the events were refused: ");
    machine.write("events.json", format!("{event}\n{{"));
    machine.assert_refused(&feed, "events.json: EOF while parsing an object at line 2");
}

#[test]
fn watch_collects_again_after_each_build_or_change_of_config() {
    let machine = Machine::new("");
    let output = File::create(machine.path("output")).unwrap();
    let mut command = machine.command(["once", "--watch", "build/puppet.wasm"]);
    let _watching = Running::start(command.stdout(output.try_clone().unwrap()).stderr(output));
    let wait_for_output = |part: &str| {
        wait_for(|| {
            let output = fs::read_to_string(machine.path("output")).unwrap();
            if output.contains(part) { Ok(()) } else { Err(output) }
        });
    };
    wait_for_output("cannot read build/puppet.wasm");
    machine.write("build/puppet.wasm", puppet("1"));
    wait_for_output(r#"version="1""#);
    wait_for_output("no source names build/puppet.wasm");
    machine.write("build/puppet.wasm", "half a file");
    wait_for_output("is not WebAssembly");
    machine.write("build/puppet.wasm", puppet("2"));
    wait_for_output(r#"version="2""#);
    machine.configure("[sources.puppet");
    wait_for_output("not valid TOML");
    machine.configure("[sources.puppet]\nlabels.team = 'post'");
    wait_for_output(r#"team="post""#);
}

/// Killed when it is dropped.
struct Running(std::process::Child);

impl Running {
    fn start(command: &mut std::process::Command) -> Self {
        Self(command.spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
