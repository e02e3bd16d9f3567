//! Each language's helper, under a probe that does what `config.do` says.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Barrier};

use rustix::fs::inotify;
use rustix::process::Signal;

use crate::toolchains::{Language, machine_with};
use support::certificates::{authority, demanding_server};
use support::*;

const TEXT: &str = "a \"quoted\" é\n😀";

/// What would trap with bare bindings, and the error that it gives instead.
fn own_errors(language: Language) -> &'static [(&'static str, &'static str)] {
    match language {
        Language::Rust | Language::C => &[],
        Language::Go => &[
            ("nil-pointer", "invalid memory address"),
            ("bad-state", "saved state"),
            ("unexported", "State.Items.hidden is unexported"),
        ],
        Language::Python => &[
            ("string-value", "probe_text needs a number"),
            ("bad-state", "state is held as JSON"),
            ("late-import", "put `import colorsys` at the top"),
            ("late-codec", "koi8_r"),
            ("int-key", "state.seen is held as JSON, so needs str keys"),
            ("no-help", "missing 1 required positional argument"),
            ("early-host", "move this into `start`"),
            ("exit", "SystemExit: out of cheese"),
        ],
        Language::Js => &[
            ("string-value", "probe_text needs a number"),
            ("bad-state", "state is held as JSON"),
            ("no-help", "probe_helpless needs a help text and then a value"),
            ("no-collect", "needs a `collect` function"),
            ("misspelt-collect", "takes no `colect`"),
            ("early-host", "move this into `start`"),
            ("reject", "out of cheese (plugin.js:"),
            ("never", "awaits a promise that can never settle"),
            ("long-timer", "cannot settle within the timeout"),
            ("throw-object", r#"{"reason":"out of cheese"}"#),
        ],
    }
}

/// The probe tests these itself, and then reports `probe_NAME 1`.
fn own_successes(language: Language) -> &'static [&'static str] {
    match language {
        Language::Go => &["odd", "churn", "defaults"],
        Language::Python => &["odd", "tuple"],
        Language::Js => &["odd", "async", "commonjs"],
        Language::Rust | Language::C => &["odd"],
    }
}

pub fn check(language: Language) {
    let Some(built) = language.built() else { return };
    let web = Origin::http();
    let url = format!("http://{}/bytes?70000", web.address);
    let mut cases = vec![
        ("read", "read", "$HERE/files/a"),
        ("missing", "read", "$HERE/files/missing"),
        ("list", "list", "$HERE/files"),
        ("get", "get", &url),
        ("kinds", "kinds", TEXT),
    ];
    cases.extend(["fail", "fail-init", "fail-once"].map(|name| (name, name, "")));
    cases.extend(own_errors(language).iter().map(|&(name, _)| (name, name, "")));
    cases.extend(own_successes(language).iter().map(|&name| (name, name, "$HERE/files/a")));
    if language == Language::Js {
        cases.extend([("crowd", "crowd", &*url), ("no-grant", "failed-fetch", "$HERE/a.sock")]);
    }
    let table = |(name, action, target): &(&str, &str, &str)| {
        format!(
            "[sources.{name}]\nplugin = 'it'\nlabels.case = '{name}'\ninterval = '{}'
             allow = {{ read = ['$HERE/files/*'], http = ['http://{}'] }}
             config = {{ do = '{action}', target = {} }}\n",
            if *name == "fail-once" { "1s" } else { "1h" },
            web.address,
            serde_json::json!(target),
        )
    };
    let machine = machine_with(&built.probe, &cases.iter().map(table).collect::<String>());
    machine.write("files/a", vec![0xff; 200_000]);
    machine.write("files/b", "");
    let daemon = machine.start();

    assert_reports(&daemon);
    assert_contains(&web.seen().concat(), "Accept: text/plain");
    assert_errors(&daemon, language);
    for name in own_successes(language) {
        let found = daemon.metrics().get(&format!("probe_{name}"), &[("case", name)]);
        assert_eq!(found, Some(1.0), "{}", daemon.source(name));
    }
    if language == Language::Rust {
        assert_contains(&machine.run(&["once", "fail"]).stdout, "my_log::run_out_of_cheese");
    } else {
        assert_requests_overlap(&built.probe);
    }
    if language == Language::Js {
        // That is more requests at once than the default `max-open-files`.
        assert_eq!(daemon.metrics().get("probe_crowd", &[]), Some(1.0));
        assert_contains(daemon.source("no-grant")["error"].as_str().unwrap(), "(plugin.js:");
    }
}

fn assert_requests_overlap(probe: &[u8]) {
    // It answers neither request until both have come, each with the status that it names.
    let both = Arc::new(Barrier::new(2));
    let web = Origin::answering(move |request| {
        let status = request.strip_prefix("GET /open/")?.get(..3)?;
        both.wait();
        Some((format!("{status} As Asked"), status.into()))
    });
    let base = format!("http://{}", web.address);
    let config = format!(
        "[sources.it]\ninterval = '1h'\nallow.http = ['{base}/open']
         config = {{ do = 'overlap', target = '{base}' }}"
    );
    let machine = machine_with(probe, &config);
    let daemon = machine.start();
    let source = daemon.source("it");
    for status in ["200", "404"] {
        let labels = [("path", &*format!("/open/{status}")), ("body", status)];
        assert_eq!(daemon.metrics().get("probe_status", &labels), status.parse().ok(), "{source}");
    }
    assert_contains(&source["warnings"].to_string(), &format!("{base}/closed: "));
}

fn assert_reports(daemon: &Daemon) {
    let metrics = daemon.metrics();
    for (case, name, label, value) in [
        ("read", "probe_bytes", None, 200_000.0),
        ("list", "probe_entries", None, 2.0),
        ("list", "probe_size_bytes", Some(("name", "a")), 200_000.0),
        ("get", "probe_status", None, 200.0),
        ("get", "probe_bytes", None, 70_000.0),
        ("kinds", "probe_seconds_bucket", Some(("le", "1")), 2.0),
        ("kinds", "probe_seconds_sum", Some(("text", TEXT)), 1.5),
        ("kinds", "probe_size", Some(("quantile", "0.5")), 3.0),
        ("kinds", "probe_timeout_seconds", None, 60.0),
        ("kinds", "probe_last", Some(("text", "gone")), 1.0),
    ] {
        let labels: Vec<_> = label.into_iter().chain([("case", case)]).collect();
        assert_eq!(metrics.get(name, &labels), Some(value), "{name}: {}", daemon.source(case));
    }
    let kinds = daemon.source("kinds");
    assert_eq!(kinds["warnings"][0], "just so you know");
    assert_eq!(kinds["log"][0]["text"], "hello from the probe");
    assert!(daemon.records("kinds").iter().any(|record| record["finished"] == true));

    // Its first call failed, and so does not count. These are read from one snapshot.
    let get = |metrics: &Exposition, name| metrics.get(name, &[("source", "fail-once")]);
    let metrics =
        daemon.wait_for_metrics(|metrics| get(metrics, "gaugebox_source_up") == Some(1.0));
    let calls = get(&metrics, "gaugebox_source_collections_total").unwrap();
    assert_eq!(metrics.get("probe_calls_total", &[]), Some(calls - 1.0));
}

fn assert_errors(daemon: &Daemon, language: Language) {
    let place = format!("{}:", language.source());
    let common = [
        ("fail", "out of cheese"),
        ("fail", &place),
        ("fail-init", "out of cheese"),
        ("missing", "/files/missing: not found"),
    ];
    for (name, why) in common.iter().chain(own_errors(language)) {
        let source = daemon.source(name);
        assert_contains(source["error"].as_str().unwrap_or_default(), why);
        // A Rust panic cannot be caught in WebAssembly.
        assert!(language == Language::Rust || source["recent_failures"][0]["reason"] != "trap");
    }
}

pub fn check_system(language: Language) {
    let Some(built) = language.built() else { return };
    let sockets = Machine::bare();
    let servers = [Origin::tcp(), Origin::unix(&sockets.path("a.sock"))];
    let secure = Origin::https(demanding_server(&authority("ours")));
    let table = |(name, action, target): (&str, &str, &str)| {
        format!(
            "[sources.{name}]\nplugin = 'it'\nlabels.case = '{name}'\ninterval = '200ms'
             allow = {{ read = ['files/*'], kernel = ['clock'], tcp = ['127.0.0.1:*'], unix = ['{}'] }}
             config = {{ do = '{action}', target = '{target}' }}\n",
            servers[1].address
        )
    };
    let cases = [
        ("part", "part", "$HERE/files/a"),
        ("link", "link", "$HERE/files/link"),
        ("tcp", "stream", &servers[0].address),
        ("unix", "stream", &servers[1].address),
        ("refused", "stream", "/refused.sock"),
        ("peer", "peer", &secure.address),
        ("clock", "clock", ""),
        ("events", "events", ""),
    ];
    let machine = machine_with(&built.probe, &cases.map(table).concat());
    machine.write("files/a", vec![0xff; 200_000]);
    machine.link("é/nowhere", "files/link");
    let mut daemon = machine.start();

    let metrics = daemon.metrics();
    let inode = machine.path("files/a").metadata().unwrap().ino() as f64;
    for (case, name, label, value) in [
        ("part", "probe_bytes", None, 10.0),
        ("part", "probe_size_bytes", None, 200_000.0),
        ("part", "probe_inode", None, inode),
        ("link", "probe_link", Some(("text", "é/nowhere")), 1.0),
        ("tcp", "probe_reply", Some(("text", "pong")), 1.0),
        ("unix", "probe_reply", Some(("text", "pong")), 1.0),
        ("peer", "probe_name", Some(("name", "localhost")), 1.0),
        ("peer", "probe_not_after", None, 67_090_118_400.0),
        ("peer", "probe_trusted", None, 0.0),
    ] {
        let labels: Vec<_> = label.into_iter().chain([("case", case)]).collect();
        assert_eq!(metrics.get(name, &labels), Some(value), "{name}: {}", daemon.source(case));
    }
    assert!((0.009..=0.011).contains(&metrics.get("probe_tick_seconds", &[]).unwrap()));
    assert_contains(daemon.source("refused")["error"].as_str().unwrap(), "allow.unix");
    for server in &servers {
        wait_for(|| (server.seen().len() >= 3).then_some(()).ok_or("too few calls".into()));
        assert_eq!(server.connections().opened, 1);
    }

    let add = r#"{"kind": "add", "fields": {"n": 7}}"#;
    assert_eq!(daemon.post("events", [add, add].concat()).status, 204);
    let refusal = daemon.post("events", [add, r#"{"kind": "other"}"#, add].concat());
    assert_contains(refusal.text(), "event 2 of 3: ");
    assert_contains(refusal.text(), "out of cheese");
    daemon.wait_for_a_call("events");
    assert_eq!(daemon.post("events", add).status, 204);
    daemon.stop(Signal::KILL);
    assert_eq!(machine.start().metrics().get("probe_events_total", &[]), Some(21.0));
}

/// The probe has the host follow `/old`, `/named`, and whatever appears beside them.
pub fn check_watch(language: Language) {
    let Some(built) = language.built() else { return };
    // After the first call, only a reader of the metrics causes another.
    let machine = machine_with(
        &built.probe,
        "[sources.it]\ninterval = '1h'\nrefresh = true\nallow.read = ['jobs/**']
         config = { do = 'watch', target = '$HERE/jobs' }
         [sources.missing]\nplugin = 'it'\ninterval = '1h'\nallow.read = ['absent/**']
         config = { do = 'watch', target = '$HERE/absent' }",
    );
    for (file, text) in [
        ("jobs/old/peak", "1"),
        ("jobs/note", "é"),
        ("brief/state", "done"),
        ("brief/peak", "4096"),
        ("named/peak", "2"),
    ] {
        machine.write(file, text);
    }
    let inode = machine.path("brief").metadata().unwrap().ino() as f64;
    let [wait_for_peak, wait_for_note] =
        ["brief/peak", "jobs/note"].map(|file| expect_a_read(&machine.path(file)));
    let daemon = machine.start();
    let root = machine.path("jobs");
    let remove = |name| fs::remove_dir_all(root.join(name)).unwrap();
    let get = |metrics: &Exposition, name, path| metrics.get(name, &[("path", path)]);
    let read_at = |metrics: &Exposition, path, file, text| {
        let file = format!("{}{file}", root.display());
        metrics.get("probe_read_at", &[("path", path), ("file", &file), ("text", text)])
    };

    // They are moved into place, so that their files are there at once.
    for name in ["named", "brief"] {
        fs::rename(machine.path(name), root.join(name)).unwrap();
    }
    wait_for_peak();
    remove("old");
    remove("brief");
    let metrics =
        daemon.wait_for_metrics(|metrics| get(metrics, "probe_inode", "/brief") == Some(inode));
    let times = [
        get(&metrics, "probe_appeared_at", "/brief"),
        read_at(&metrics, "/brief", "{}/peak", "4096"),
        get(&metrics, "probe_removed_at", "/brief"),
    ];
    assert!(times[0] > Some(0.0) && times.is_sorted(), "{}", metrics.text);
    assert!(read_at(&metrics, "/brief", "{}/state", "done").is_some(), "{}", metrics.text);
    assert!(get(&metrics, "probe_removed_at", "/old").is_some(), "{}", metrics.text);
    assert_eq!(get(&metrics, "probe_appeared_at", "/old"), None);

    // That call has given `/named` a file of its own.
    wait_for_note();
    remove("named");
    daemon.wait_for_metrics(|metrics| read_at(metrics, "/named", "/note", "é").is_some());
    assert_contains(daemon.source("missing")["error"].as_str().unwrap(), "/absent: not found");
}

/// Gives a function that waits until the file has been read, which the host shows in no other way.
fn expect_a_read(file: &Path) -> impl Fn() + use<> {
    let flags = inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK;
    let reads = inotify::init(flags).unwrap();
    inotify::add_watch(&reads, file, inotify::WatchFlags::ACCESS).unwrap();
    let unread = format!("{} has not been read", file.display());
    move || _ = wait_for(|| rustix::io::read(&reads, &mut [0; 256]).map_err(|_| unread.clone()))
}

#[test]
fn each_file_and_disk_of_a_batch_has_its_own_result() {
    let languages = [Language::Go, Language::Python, Language::Js, Language::C];
    for built in languages.into_iter().filter_map(Language::built) {
        let machine = machine_with(
            &built.probe,
            "[sources.it]\ninterval = '1h'\nallow.read = ['jobs/**']
             config = { do = 'batches', target = '$HERE/jobs' }",
        );
        let files = [("a/x", "é", 0.0), ("b/x", "22", 2.0), ("b/y", "3", 3.0)];
        for (file, text, _) in files {
            machine.write(format!("jobs/{file}"), text);
        }
        let daemon = machine.start();
        let (metrics, source) = (daemon.metrics(), daemon.source("it"));
        for (_, text, place) in files {
            assert_eq!(metrics.get("probe_place", &[("text", text)]), Some(place), "{source}");
        }
        assert_eq!(metrics.get("probe_changed", &[]), Some(1.0));
        assert!(metrics.get("probe_size_bytes", &[]) > Some(0.0), "{source}");
        for missing in ["/jobs/absent: not found", "/jobs/a/y: not found"] {
            assert_contains(&source["warnings"].to_string(), missing);
        }
    }
}

#[test]
fn a_plugin_that_catches_its_own_error_on_a_line_is_given_no_line_twice() {
    for built in [Language::Python, Language::Js].into_iter().filter_map(Language::built) {
        let machine = machine_with(
            &built.probe,
            "[sources.it]\nallow.read = ['log']\nconfig = { do = 'bad-line', target = '$HERE/log' }",
        );
        machine.write("log", "1\nno number\n3\n");
        let daemon = machine.start();
        assert_eq!(daemon.metrics().get("probe_lines", &[]), Some(3.0));
        assert_eq!(daemon.source("it")["warnings"].as_array().unwrap().len(), 1);
    }
}
