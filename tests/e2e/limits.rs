//! Each limit, from just inside and just outside.

use std::fs::{self, File};

use support::*;

/// One call each, with time for it on a busy machine.
const DEFAULTS: &str = "[defaults]\ninterval = '1h'\ntimeout = '1m'\n";

/// Runs a source with each of two values in place of `$N`. The first must be fine, and the second
/// must say `why`.
#[track_caller]
fn assert_limit(settings: &str, values: [usize; 2], why: &str) {
    let source = |(name, value): (&str, usize)| {
        format!(
            "[sources.{name}]\nplugin = 'puppet'\n{}\n",
            settings.replace("$N", &value.to_string())
        )
    };
    let config: String = ["inside", "outside"].into_iter().zip(values).map(source).collect();
    assert_sides(&Machine::with_puppet(&format!("{DEFAULTS}{config}")), why);
}

#[track_caller]
fn assert_limit_between(settings: &str, [inside, outside]: [Vec<u8>; 2], why: &str) {
    let machine = Machine::new(&format!("{DEFAULTS}{settings}"));
    machine.write("plugins.d/inside.wasm", inside);
    machine.write("plugins.d/outside.wasm", outside);
    assert_sides(&machine, why);
}

#[track_caller]
fn assert_sides(machine: &Machine, why: &str) {
    let daemon = machine.start();
    let [inside, outside] = ["inside", "outside"].map(|name| daemon.source(name));
    assert!(inside["error"].is_null() && !inside.to_string().contains(why), "{inside}");
    assert_contains(&outside.to_string(), why);
    assert_eq!(outside["status"], "failed");
}

#[test]
fn time_in_init_and_in_a_call() {
    // The inner side leaves room for a busy machine.
    for key in ["init-fault", "fault"] {
        assert_limit(
            &format!("timeout = '4s'\nconfig.{key} = 'sleep-ms $N'"),
            [2500, 4050],
            "raise `timeout`",
        );
    }
}

#[test]
fn memory_summed_over_memories_and_tables() {
    // 1 MiB is 16 pages, and each has 4 to start with.
    assert_limit_between("memory = '1MiB'", [[6, 6], [6, 7]].map(bare::growing), "raise `memory`");
    let table = |slots: usize| {
        bare::plugin(
            "(table 0 funcref)",
            &format!("(drop (table.grow (ref.null func) (i32.const {slots})))"),
        )
    };
    assert_limit_between(
        "memory = '1MiB'",
        [12 << 13, (12 << 13) + 1].map(table),
        "raise `memory`",
    );
}

#[test]
fn the_number_of_memories_tables_and_instances() {
    // The plugin itself is one.
    let instances = [255, 256].map(|more| bare::instantiating(more, 0));
    assert_limit_between("", instances, "instance count too high");
    let with = |item: &str, count| bare::plugin(&item.repeat(count), "");
    assert_limit_between(
        "",
        [15, 16].map(|more| with("(memory 0)", more)),
        "memory count too high",
    );
    assert_limit_between(
        "",
        [64, 65].map(|all| with("(table 0 funcref)", all)),
        "table count too high",
    );
}

#[test]
fn what_instantiation_builds() {
    // Each instance has 100 kB of globals, and the limit is 8 MiB.
    assert_limit_between(
        "",
        [82, 84].map(|times| bare::instantiating(times, 20_000)),
        "declares too much to instantiate",
    );
}

#[test]
fn aliased_strings_count_each_time() {
    assert_limit_between(
        "memory = '1MiB'",
        [15, 16].map(bare::aliasing),
        "handed the host more than 1.0 MiB",
    );
}

#[test]
fn series() {
    // The puppet adds one of its own.
    assert_limit(
        "max-series = 1000\nconfig.fault = 'series $N'",
        [999, 1000],
        "max-series is 1000",
    );
}

#[test]
fn handles_and_random_bytes() {
    assert_limit("config.fault = 'leak-handles $N'", [4096, 4097], "over 4096 handles");
    assert_limit("config.fault = 'random-bytes $N'", [1 << 20, (1 << 20) + 1], "exceeds limit");
}

#[test]
fn open_files_and_sockets() {
    let files = "allow.read = ['/proc/stat']\nconfig.fault = 'leak-files $N /proc/stat'";
    assert_limit(files, [64, 65], "raise `max-open-files`");
    assert_limit(
        "max-open-files = 3\nconfig.fault = 'leak-sockets $N'",
        [3, 4],
        "raise `max-open-files`",
    );
}

#[test]
fn what_is_closed_no_longer_counts() {
    let peer = Origin::tcp();
    let probes =
        [("wasi-connect", &*peer.address, "pong"), ("wasi-read", "/proc/self/comm", "gaugebox\n")];
    let grants = format!(
        "max-open-files = 1\nallow.read = ['/proc/self/comm']\nallow.tcp = ['{}']",
        peer.address
    );
    let daemon = Machine::with_puppet("").assert_probes("", &grants, &probes.repeat(3));
    assert_eq!(daemon.source("puppet")["refused"][0], serde_json::Value::Null);
}

#[test]
fn plugins_and_clients_cannot_take_the_hosts_descriptors() {
    let leak = "plugin = 'puppet'\nmax-open-files = 4000\nconfig.fault = 'leak-sockets 4000'";
    let machine = Machine::with_puppet(&format!(
        "[sources.leak]\n{leak}\n[sources.puppet]\ninterval = '20ms'\nconfig.count = true"
    ));
    let mut command = machine.program("sh");
    let script = "ulimit -n 256 && exec \"$0\" run --listen=127.0.0.1:0";
    let mut daemon =
        Daemon(Server::start(command.args(["-c", script, env!("CARGO_BIN_EXE_gaugebox")])));
    assert_contains(&daemon.wait_for_status("leak", "failed").to_string(), "raise its `ulimit -n`");
    let _idle: Vec<_> =
        (0..300).map(|_| std::net::TcpStream::connect(&daemon.address).unwrap()).collect();
    daemon.wait_for_log("descriptors for only 72 connections");
    // Its kept connection is among those that are closed.
    daemon.reconnect();
    daemon.wait_for_a_call("puppet");
    assert_eq!(daemon.source("puppet")["recent_failures"][0], serde_json::Value::Null);
    assert!(!daemon.log().contains("cannot save state"));
}

#[test]
fn saved_state() {
    let why = "raise `max-state-size`";
    assert_limit("config.fault = 'save-bytes $N'", [16 << 20, (16 << 20) + 1], why);
    assert_limit(
        "max-state-size = '20MiB'\nconfig.fault = 'save-bytes $N'",
        [20 << 20, (20 << 20) + 1],
        why,
    );
}

#[test]
fn log_output() {
    // The burst is 16 seconds' worth, which is two of these lines. A third takes 8 seconds more.
    let lines = |name, count| {
        format!("[sources.{name}]\nplugin = 'puppet'\nconfig.fault = 'log-lines {count}'\n")
    };
    let top = "defaults = { interval = '1h', max-log-rate = '16B' }\n";
    let machine =
        Machine::with_puppet(&format!("{top}{}{}", lines("inside", 2), lines("outside", 3)));
    let daemon = machine.start();
    for (name, dropped) in [("inside", 0), ("outside", 1)] {
        let source = daemon.source(name);
        assert_eq!(source["log"].as_array().unwrap().len(), 2);
        assert_eq!(
            (&source["status"], &source["dropped_log_lines"]),
            (&"ok".into(), &dropped.into())
        );
    }
    assert_eq!(daemon.log().matches("plugin says").count(), 4);
}

#[test]
fn a_file_a_batch_and_a_path() {
    let machine = Machine::with_puppet("");
    for (name, size) in [("at", 16 << 20), ("over", (16 << 20) + 1), ("mib", 1 << 20)] {
        File::create(machine.path(name)).unwrap().set_len(size).unwrap();
    }
    let [long, longer] = [4096, 4097].map(|length| "/".repeat(length));
    machine.assert_probes(
        "",
        "timeout = '1m'\nallow.read = ['at', 'over', 'mib']",
        &[
            ("size", "$HERE/at", "16777216"),
            ("size", "$HERE/over", "too-large"),
            ("size 64", "$HERE/mib", "1048576"),
            ("size 65", "$HERE/mib", "too-large"),
            ("stat 100000", "/ungranted", "denied"),
            ("stat 100001", "/ungranted", "too-large"),
            ("stat", &long, "directory"),
            ("stat", &longer, "too-large"),
        ],
    );
    let raised = "max-read-size = '17MiB'\nallow.read = ['over']";
    machine.assert_probes("", raised, &[("size", "$HERE/over", "16777217")]);
}

#[test]
fn a_plugin_file() {
    // A custom section pads it to the byte.
    let padded = |size: usize| {
        let wasm = bare::plugin("", "");
        let padding = bare::section(0, &vec![0; size - wasm.len() - 6]);
        [wasm, padding].concat()
    };
    assert_limit_between(
        "max-plugin-size = '64KiB'",
        [65_536, 65_537].map(padded),
        "raise `max-plugin-size`",
    );

    let machine = Machine::new("");
    fs::create_dir(machine.path("plugins.d")).unwrap();
    for (name, size) in [("at", 64 << 20), ("over", (64 << 20) + 1)] {
        File::create(machine.path(format!("plugins.d/{name}.wasm")))
            .unwrap()
            .set_len(size)
            .unwrap();
    }
    let daemon = machine.start();
    assert_contains(&daemon.source("at").to_string(), "is not WebAssembly");
    assert_contains(&daemon.source("over").to_string(), "over the limit of 64.0 MiB");
}

#[test]
fn a_listing() {
    let machine = Machine::with_puppet("");
    // Links are made far faster than files, but one file takes only so many.
    for index in 0..=250_000 {
        let name = format!("d/{index}");
        let first = format!("d/{}", index - index % 50_000);
        match name == first {
            true => machine.write(name, ""),
            false => fs::hard_link(machine.path(first), machine.path(name)).unwrap(),
        }
    }
    machine.configure(
        "[sources.puppet]\ntimeout = '5m'\nallow.read = ['d/*']\nconfig.probes = [['list', '$HERE/d']]",
    );
    let listed = || machine.once(&[]).probe("list", &machine.expand("$HERE/d")).unwrap().to_owned();
    assert_eq!(listed(), "too-large");
    machine.remove("d/1");
    assert_eq!(listed().split(' ').count(), 250_000);
}

#[test]
fn a_url_and_a_requests_headers() {
    let web = Origin::http();
    let url = format!("http://{}/?", web.address);
    let [long, longer] = [16_384, 16_385].map(|length| format!("GET {url:x<length$}"));
    let [many, more] = [100, 101].map(|count| format!("GET {url}{}", "|a: b".repeat(count)));
    Machine::with_puppet("").assert_probes(
        "",
        &format!("allow.http = ['http://{}']", web.address),
        &[
            ("fetch", &long, "200 hello"),
            ("fetch", &longer, "denied"),
            ("fetch", &many, "200 hello"),
            ("fetch", &more, "too-large"),
        ],
    );
}

#[test]
fn help_warnings_and_log_lines_are_cut() {
    let machine = Machine::with_puppet("");
    for over in [0, 1] {
        let warnings: Vec<_> = (0..20 + over).map(|number| number.to_string()).collect();
        machine.configure(&format!(
            "[sources.puppet.config]\nhelp = [['puppet_info', '{}']]\nwarnings = {warnings:?}\nlog = '{}'",
            "h".repeat(2048 + over),
            "l".repeat(1000 + over),
        ));
        let daemon = machine.start();
        assert_contains(&daemon.metrics().text, &format!(" {}\n", "h".repeat(2048)));
        let source = daemon.source("puppet");
        assert_eq!(source["warnings"][19], "19");
        assert_eq!(source["warnings"][20].as_str(), (over == 1).then_some("and 1 more"));
        assert_eq!(source["log"][0]["text"], "l".repeat(1000) + &"…".repeat(over));
    }
}
