//! The `textfile` built-in.

use std::fs::{self, File};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use support::*;

const CLEAN: &str = "# HELP backup_bytes Size.\n# TYPE backup_bytes gauge\n\
                     backup_bytes{job=\"db\",host=\"a\"} 12\nbackup_ok 1\n";

fn machine(directory: &str, more: &str) -> Machine {
    Machine::new(&format!(
        "root = 'root'\n[sources.textfile]\ntimeout = '60s'\nconfig.directory = {directory}\n{more}"
    ))
}

fn write_at(machine: &Machine, path: &str, text: impl AsRef<[u8]>, modified: SystemTime) {
    let path = machine.path(format!("root/{path}"));
    machine.write(&path, text);
    File::open(path).unwrap().set_modified(modified).unwrap();
}

/// What it serves, less the host's own, and its warnings.
fn collect(machine: &Machine) -> (Exposition, String) {
    let ran = machine.run(&["once", "--format=prometheus"]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    let lines = ran.stdout.split_inclusive('\n').filter(|line| !line.contains("gaugebox_"));
    (Exposition::parse(&lines.collect::<String>()), ran.stderr)
}

#[test]
fn node_exporter_s_fixtures_give_its_series() {
    let Some(fixtures) = reference_data("node_exporter/textfile") else { return };
    let list = |path| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    let machine = machine("''", "");
    for file in list(fixtures.clone()).filter(|path| path.is_dir()).flat_map(list) {
        let path = format!("textfile/{}", file.strip_prefix(&fixtures).unwrap().display());
        write_at(&machine, &path, fs::read(file).unwrap(), UNIX_EPOCH + Duration::from_secs(1));
    }

    let outputs: Vec<_> = list(fixtures).filter(|path| path.is_file()).collect();
    assert_eq!(outputs.len(), 15);
    for output in outputs {
        let name = output.file_stem().unwrap().to_str().unwrap().replace("glob_", "*_");
        let config = format!("[sources.textfile]\nconfig.directory = '/textfile/{name}'");
        machine.configure(&format!("root = 'root'\n[defaults]\ntimeout = '60s'\n{config}"));
        let mut expected = fs::read_to_string(&output).unwrap().replace("fixtures/", "/");
        if name == "metrics_merge_different_help" {
            // node_exporter drops these, and counts that as an error.
            let kept =
                "events_total{file=\"b\",foo=\"bar\"} 30\nevents_total{file=\"b\",foo=\"baz\"} 40";
            expected = expected
                .replace("} 20\n", &format!("}} 20\n{kept}\n"))
                .replace("\nnode_textfile_scrape_error 1", "\nnode_textfile_scrape_error 0");
        }
        let found = collect(&machine).0;
        let expected = Exposition::parse(&expected);
        assert_eq!(with_plain_bounds(&found), with_plain_bounds(&expected), "{name}");
        assert_eq!(found.types, expected.types, "{name}");
        for help in
            expected.lines("# HELP").iter().filter(|line| !line.contains("HELP node_textfile"))
        {
            assert_contains(&found.text, help);
        }
    }
}

/// Go writes `le="1.6384e+06"`, and Prometheus reads it as the number.
fn with_plain_bounds(metrics: &Exposition) -> std::collections::BTreeMap<(String, Labels), f64> {
    let mut series: Vec<_> = metrics.series.clone().into_iter().collect();
    for bound in series.iter_mut().filter_map(|((_, labels), _)| labels.get_mut("le")) {
        *bound = bound.parse::<f64>().unwrap().to_string();
    }
    series.into_iter().collect()
}

#[test]
fn an_untidy_file_reads_as_the_clean_one_does() {
    let machine = machine("'/prom/'", "");
    let read = |text: &str| {
        write_at(&machine, "prom/a.prom", text, UNIX_EPOCH);
        let (metrics, warnings) = collect(&machine);
        assert_eq!(warnings, "");
        metrics.text
    };
    let clean = read(CLEAN);
    assert_contains(&clean, "backup_bytes{host=\"a\",job=\"db\"} 12\n");
    for untidy in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.trim_end().into(),
        CLEAN.replace(' ', " \t ").replace(',', " , ").replace('{', " { ").replace('\n', " \n\n "),
        CLEAN.replace('}', ",}"),
    ] {
        assert_eq!(read(&untidy), clean, "{untidy:?}");
    }
}

#[test]
fn a_bad_or_old_file_costs_only_itself() {
    let limits = "max-read-size = '64KiB'\nconfig.max-age = '1h'\nconfig.max-series = 100";
    let machine = machine("['/prom', '/absent', '/prom']", limits);
    let utf_16 = "lost 1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let bad: [(Vec<u8>, &str); 6] = [
        ("lost 1\nempty_variable \n".into(), ", line 2: `empty_variable` has no value"),
        ("lost 1\nbackup_bytes 1\n".into(), " gives `backup_bytes` another type than /prom/a.prom"),
        ("lost 1\nnode_textfile_scrape_error 0\n".into(), " has `node_textfile_scrape_error`"),
        ("lost 1\n".repeat(101).into(), " is left out, as the report has no room"),
        (vec![b'#'; 65 << 10], ": over a size limit"),
        (utf_16, ", line 1: this is UTF-16"),
    ];
    machine.write("root/prom/a.prom", CLEAN);
    machine.write("root/prom/a.prom.tmp", "lost 1");
    machine.write("root/prom/..data/linked.prom", b"linked{name=\"caf\xe9\"} 1");
    machine.link("..data/linked.prom", "root/prom/linked.prom");
    machine.link("nowhere.prom", "root/prom/dangling.prom");
    write_at(&machine, "prom/old.prom", "lost 1", UNIX_EPOCH + Duration::from_millis(7500));
    for (n, (text, _)) in bad.iter().enumerate() {
        machine.write(format!("root/prom/bad-{n}.prom"), text);
    }

    let (metrics, warnings) = collect(&machine);
    for (n, (_, why)) in bad.iter().enumerate() {
        assert_contains(&warnings, &format!("/prom/bad-{n}.prom{why}"));
    }
    assert_contains(&warnings, "/prom/old.prom is left out: it is older than max-age");
    assert_contains(&warnings, "/absent/: not found");
    assert_contains(&warnings, "/prom/dangling.prom: not found");
    assert_eq!(warnings.lines().count(), bad.len() + 3, "{warnings}");
    assert_eq!(metrics.get("backup_bytes", &[]), Some(12.0));
    assert_eq!(metrics.get("linked", &[("name", "caf\u{fffd}")]), Some(1.0));
    assert_eq!(metrics.get("lost", &[]), None);
    assert_eq!(metrics.get("node_textfile_scrape_error", &[]), Some(1.0));
    assert_eq!(metrics.select("node_textfile_mtime_seconds", &[]).len(), 3);
    assert_eq!(
        metrics.get("node_textfile_mtime_seconds", &[("file", "/prom/old.prom")]),
        Some(7.0)
    );
}

#[test]
fn a_series_in_two_files_is_served_once_and_the_warning_names_both() {
    let machine = machine("'/prom'", "");
    machine.write("root/prom/a.prom", "jobs{queue=\"x\",user=\"ann\"} 1\nup 1\n");
    machine.write("root/prom/b.prom", "jobs{user=\"ann\",queue=\"x\",team=\"\"} 2\nup 2\njobs 3\n");
    machine.write("root/prom/c.prom", "twice 1\ntwice 2\n");
    let (metrics, warnings) = collect(&machine);
    let both = r#"/prom/a.prom and /prom/b.prom both give `jobs{queue="x",user="ann"}` and 1 more"#;
    assert_contains(&warnings, both);
    assert_contains(&warnings, "/prom/c.prom repeats `twice`, and only the first is served");
    assert_eq!(warnings.lines().count(), 2, "{warnings}");
    assert_eq!(metrics.lines("jobs"), [r#"jobs{queue="x",user="ann"} 1"#, "jobs 3"]);
    assert_eq!(["up", "twice"].map(|name| metrics.get(name, &[])), [Some(1.0); 2]);
}

#[test]
fn a_directory_that_matches_nothing_is_an_error_and_an_empty_one_is_none() {
    for (directory, is_error) in [
        ("/jobs/*/prom", false),
        ("/jobs/a/prmo", true),
        ("/jobs/*/prmo", true),
        ("/jobs/z*", true),
        ("/jbos/*/prom", true),
    ] {
        let machine = machine(&format!("'{directory}'"), "");
        machine.write("root/jobs/a/prom/.keep", "");
        machine.write("root/jobs/b/.keep", "");
        let (metrics, warnings) = collect(&machine);
        let warning = format!("{directory}/: not found; make it, or correct config.directory");
        assert_eq!(warnings.contains(&warning), is_error, "{directory}: {warnings}");
        assert_eq!(metrics.get("node_textfile_scrape_error", &[]), Some(is_error.into()));
    }
}

#[test]
fn a_huge_file_of_any_shape_leaves_the_others_served() {
    let machine = machine("'/prom'", "exclude = ['huge*']");
    machine.write("root/prom/small.prom", CLEAN);
    let labels: String = (0..33).map(|n| format!("l{n}=\"v\",")).collect();
    for (line, count, fits) in [
        (format!("huge{{{labels}n=\"@\"}} 1\n"), 49_000, false),
        (format!("huge{{{labels}n=\"@\"}} 1\n"), 19_000, true),
        ("# HELP huge@ Help.\n".into(), 600_000, false),
        ("huge@ 1\r".into(), 100_000, false),
        ("huge@{a=\"b\",c=\"d\",e=\"f\",g=\"h\"} 1\n".into(), 99_000, true),
    ] {
        let text: String = (0..count).map(|n| line.replace('@', &n.to_string())).collect();
        machine.write("root/prom/huge.prom", text);
        let (metrics, warnings) = collect(&machine);
        assert_eq!(warnings.contains("/prom/huge.prom is left out"), !fits, "{line} {warnings}");
        assert_eq!(metrics.get("backup_ok", &[]), Some(1.0));
    }
}

#[test]
fn it_follows_the_files_as_scripts_change_them() {
    let machine = machine("'/prom'", "interval = '20ms'");
    machine.write("root/prom/a.prom", CLEAN);
    let daemon = machine.start();
    machine.write("root/prom/a.prom", CLEAN.replace("Size.", "Length.").replace("12", "13"));
    let metrics = daemon.wait_for_metrics(|metrics| metrics.get("backup_bytes", &[]) == Some(13.0));
    assert_contains(&metrics.text, "# HELP backup_bytes Length.\n");

    machine.remove("root/prom/a.prom");
    let metrics = daemon.wait_for_metrics(|metrics| metrics.get("backup_bytes", &[]).is_none());
    assert_eq!(metrics.lines("node_textfile"), ["node_textfile_scrape_error 0"]);
}

/// The SDK sends only values while it can, and `once` has nothing from an earlier call.
#[test]
fn series_that_come_go_and_change_type_are_served_as_a_new_instance_serves_them() {
    let machine = machine("'/prom'", "interval = '20ms'");
    machine.write("root/prom/a.prom", "");
    let daemon = machine.start();
    let mut random = fastrand::Rng::with_seed(1);
    let mut kinds = ["gauge"; 3];
    for round in 0..24 {
        if round % 2 == 0 {
            kinds[random.usize(..3)] = random.choice(["", "gauge", "counter", "summary"]).unwrap();
        }
        let mut text = format!("round {round}\n");
        for (index, kind) in kinds.iter().enumerate().filter(|(_, kind)| !kind.is_empty()) {
            let [name, number] = [format!("m{index}"), random.u16(..).to_string()];
            text += &format!("# TYPE {name} {kind}\n");
            text += &match *kind {
                "summary" => format!("{name}_sum {number}\n{name}_count {round}\n"),
                _ => format!("{name}{{shard=\"{}\"}} {number}\n", round / 8),
            };
        }
        machine.write("root/prom/a.prom", text);
        daemon.wait_for_metrics(|metrics| metrics.get("round", &[]) == Some(round.into()));
        daemon.wait_for_a_call("textfile");

        let (served, afresh) = (daemon.metrics(), collect(&machine).0);
        assert_eq!(served.lines("m"), afresh.lines("m"), "round {round}");
        assert_eq!(served.lines("# TYPE m"), afresh.lines("# TYPE m"), "round {round}");
    }
}

#[test]
fn a_file_that_is_removed_during_a_call_is_no_error() {
    let machine = machine("'/prom'", "interval = '20ms'");
    machine.write("root/prom/0.prom", "");
    let daemon = machine.start();
    std::thread::scope(|scope| {
        let calls = scope.spawn(|| (0..10).for_each(|_| daemon.wait_for_a_call("textfile")));
        for n in (0..).take_while(|_| !calls.is_finished()) {
            machine.write(format!("root/prom/{}.prom", n + 1), "");
            machine.remove(&format!("root/prom/{n}.prom"));
        }
    });
    assert!(!daemon.log().contains("not found"), "{}", daemon.log());
}

#[test]
fn it_is_empty_without_a_directory_and_refuses_a_bad_config() {
    let machine = Machine::new("[sources.textfile]");
    assert_eq!(machine.once(&[]).lines("node_"), [""; 0]);
    for (config, why) in [
        ("directory = 'prom'", "config.directory: expected an absolute path"),
        ("max-age = 60", "config.max-age: expected a duration"),
        ("folder = '/prom'", "unknown key `sources.textfile.config.folder`"),
    ] {
        machine.configure(&format!("[sources.textfile.config]\n{config}"));
        assert_contains(&machine.run(&["check"]).stdout, why);
    }
}

#[test]
fn a_file_that_powershell_wrote_as_utf_16_is_read() {
    let machine = machine("'/prom'", "");
    let text = "\u{feff}depth{site=\"Zürich\"} 1\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    machine.write("root/prom/a.prom", text.collect::<Vec<_>>());
    assert_eq!(machine.once(&[]).get("depth", &[("site", "Zürich")]), Some(1.0));
}
