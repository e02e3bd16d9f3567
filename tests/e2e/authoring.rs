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

#[test]
fn new_names_the_project_and_overwrites_nothing() {
    let machine = Machine::bare();
    fs::create_dir(machine.path("my-logcount")).unwrap();
    assert_eq!(machine.run(&["new", "my-logcount", "--lang=js"]).code, Some(0));
    let read = |file| fs::read_to_string(machine.path("my-logcount").join(file)).unwrap();
    assert_contains(&read("plugin.js"), "\"my_logcount_matches_total\"");
    assert_contains(&read("Makefile"), "\nmy-logcount.wasm:");
    assert_eq!(read("wit/metrics.wit"), include_str!("../../wit/metrics.wit"));

    machine.write("my-logcount/plugin.js", "mine");
    machine.write("file", "mine");
    for (name, why) in [
        ("my-logcount", "is there already"),
        ("file", "is there already"),
        ("../Queue", "not a valid name"),
        ("9p", "put a letter first"),
        ("gaugebox-queue", "gaugebox_ is the host's"),
        ("textfile", "is a built-in"),
    ] {
        let ran = machine.run(&["new", name, "--lang=js"]);
        assert_eq!(ran.code, Some(1));
        assert_contains(&ran.stderr, why);
    }
    assert_eq!(read("plugin.js"), "mine");
    assert_eq!(fs::read_dir(machine.path("")).unwrap().count(), 2);
}
