//! The `logs` built-in.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;
use support::*;

const LINES_READ: &str = "logs_lines_read_total";
const REQUESTS: u32 = 3000;

/// wrk does not count a request that is in flight when it stops, so this stops it between two.
const WRK_SCRIPT: &str = r#"
    local responses = 0
    function response()
        responses = responses + 1
        if responses == REQUESTS then
            print(responses)
            os.exit(0)
        end
    end"#;

fn machine(paths: &str, more: &str) -> Machine {
    Machine::new(&format!(
        "[sources.logs]\ninterval = '20ms'\ntimeout = '60s'\nconfig.paths = {paths}\n{more}"
    ))
}

fn sum(metrics: &Exposition, name: &str) -> f64 {
    metrics.select(name, &[]).iter().map(|(_, value)| value).sum()
}

/// Waits for the count, and sees that it goes no further.
#[track_caller]
fn assert_settles(daemon: &Daemon, name: &str, expected: u32) -> Exposition {
    daemon.wait_for_metrics(|metrics| sum(metrics, name) >= expected.into());
    daemon.wait_for_a_call("logs");
    let metrics = daemon.metrics();
    assert_eq!(sum(&metrics, name), f64::from(expected), "{:#?}", metrics.select(name, &[]));
    metrics
}

fn start_wrk(wrk: &Path, machine: &Machine, nginx: &Nginx) -> Child {
    let mut command = with_its_libraries(wrk);
    command.args(["-t1", "-c1", "-d240s", "--timeout=240s", "-s"]).arg(machine.path("wrk.lua"));
    command.arg(format!("http://{}/page", nginx.address)).stdout(Stdio::piped()).spawn().unwrap()
}

fn responses(wrk: Child) -> u32 {
    let output = String::from_utf8(wrk.wait_with_output().unwrap().stdout).unwrap();
    output.lines().last().unwrap().parse().unwrap()
}

fn logrotate(program: &Path, machine: &Machine, settings: &str) -> Command {
    let config =
        format!("$HERE/log/access.log {{\nrotate 9\ncompress\ndelaycompress\n{settings}\n}}");
    machine.write("logrotate.conf", machine.expand(&config));
    let mut command = with_its_libraries(program);
    command.current_dir(machine.path("")).args(["-f", "-s", "logrotate.state", "logrotate.conf"]);
    command
}

#[test]
fn nginx_s_access_log_gives_wrk_s_count_through_logrotate_and_a_kill() {
    let (Some(wrk), Some(rotator), Some(promtool)) =
        (tool("wrk"), tool("logrotate"), tool("promtool"))
    else {
        return;
    };
    let machine = machine(
        "'$HERE/log/access.log*'",
        r#"[[sources.logs.config.metrics]]
        name = "nginx_requests_total"
        match = '"(?P<method>[A-Z]+) [^"]*" (?P<status>\d{3}) '
        [[sources.logs.config.metrics]]
        name = "nginx_response_bytes"
        match = '" \d{3} (?P<bytes>\d+) '
        value = "bytes"
        buckets = [1, 10]"#,
    );
    machine.write("site/page", "hello");
    machine.write("log/access.log", "");
    machine.write("wrk.lua", WRK_SCRIPT.replace("REQUESTS", &REQUESTS.to_string()));
    let Some(nginx) = Nginx::start_logging(&machine, &free_address(), "log/access.log") else {
        return;
    };
    let rotate = |settings: &str| Ran::of(&mut logrotate(&rotator, &machine, settings)).success();
    let reopen = format!("create\npostrotate\nkill -USR1 {}\nendscript", nginx.pid().as_raw_pid());
    let wait_for_lines = || {
        let has_lines = || !machine.read("log/access.log").is_empty();
        wait_for(|| has_lines().then_some(()).ok_or("an empty log".into()));
    };

    let mut daemon = machine.start();
    let load = start_wrk(&wrk, &machine, &nginx);
    wait_for_lines();
    rotate(&reopen);
    let mut sent = responses(load);
    assert_settles(&daemon, "nginx_requests_total", sent);

    let load = start_wrk(&wrk, &machine, &nginx);
    daemon.wait_for_metrics(|metrics| sum(metrics, LINES_READ) > sent.into());
    daemon.stop(Signal::KILL);
    rotate(&reopen);
    sent += responses(load) + responses(start_wrk(&wrk, &machine, &nginx));
    let mut daemon = machine.start();
    assert_settles(&daemon, "nginx_requests_total", sent);

    daemon.stop(Signal::KILL);
    sent += responses(start_wrk(&wrk, &machine, &nginx));
    rotate(&format!("nodelaycompress\n{reopen}"));
    assert!(!machine.path("log/access.log.1").exists());
    sent += responses(start_wrk(&wrk, &machine, &nginx));
    let daemon = machine.start();
    assert_settles(&daemon, "nginx_requests_total", sent);

    // What is written between the copy and the truncation is in no file, so nginx is idle for it.
    rotate("copytruncate");
    sent += responses(start_wrk(&wrk, &machine, &nginx));
    let metrics = assert_settles(&daemon, "nginx_requests_total", sent);
    let path = machine.expand("$HERE/log/access.log");
    let labels = [("path", &*path), ("method", "GET"), ("status", "200")];
    assert_eq!(metrics.get("nginx_requests_total", &labels), Some(f64::from(6 * REQUESTS)));
    assert_eq!(metrics.get("nginx_response_bytes_sum", &[]), Some(f64::from(5 * sent)));
    assert_eq!(metrics.get(LINES_READ, &[]), Some(sent.into()));
    assert_eq!(promtool_remarks(&promtool, &metrics.text), "");
    daemon.wait_for_status("logs", "ok");
}

/// Each is rotated in its own way, under globs that name the rotated files too.
const ROTATED: [(&str, &str); 5] = [
    ("log/renamed.log", "log/renamed.log.N"),
    ("log/renamed-within.log", "log/renamed-within.N.log"),
    ("log/copied.log", "log/copied.log.N"),
    ("log/copied-within.log", "log/copied-within.N.log"),
    ("log/not-created.log", "log/not-created.log.N"),
];

fn rotate_by_hand(machine: &Machine, (log, rotated): (&str, &str)) {
    let numbered = |number: u32| machine.path(rotated.replace('N', &number.to_string()));
    for number in (1..50).rev().filter(|&number| numbered(number).exists()) {
        fs::rename(numbered(number), numbered(number + 1)).unwrap();
    }
    if log.contains("copied") {
        fs::copy(machine.path(log), numbered(1)).unwrap();
        fs::write(machine.path(log), "").unwrap();
    } else if fs::rename(machine.path(log), numbered(1)).is_ok() && log.contains("renamed") {
        machine.append(log, "");
    }
}

#[test]
fn each_line_counts_once_in_any_order_of_writes_rotations_and_kills() {
    let machine = machine(
        "['$HERE/log/*', '$HERE/log/*.log']",
        "retain = '1h'\nconfig.metrics = [{ name = 'seen_total', match = 'line (?P<line>.+)' }]",
    );
    for (log, _) in ROTATED {
        machine.append(log, format!("{log} before the start\n"));
        machine.append(&log.replace(".log", ".log.60"), format!("{log} long before\n"));
    }
    machine.link("renamed.log", "log/a-link");
    let mut random = fastrand::Rng::with_seed(6);
    let mut daemon = Some(machine.start());
    let mut written = 0;
    for round in 0..12 {
        if round % 4 == 2 {
            daemon = None;
        }
        for names in ROTATED {
            for step in 0..3 {
                if step == 1 && random.bool() {
                    rotate_by_hand(&machine, names);
                } else if random.u8(..4) > 0 {
                    machine.append(names.0, format!("line {written}\n"));

                    written += 1;
                }
            }
        }
        if round % 4 != 2 {
            assert_settles(daemon.get_or_insert_with(|| machine.start()), "seen_total", written);
        }
    }
    let metrics = assert_settles(&daemon.unwrap(), "seen_total", written);
    let lines = metrics.select("seen_total", &[]).into_iter().map(|(labels, _)| &labels["line"]);
    assert_eq!(lines.collect::<BTreeSet<_>>().len(), written as usize);
}

#[test]
fn dated_files_behind_a_link_count_once_and_their_series_end() {
    let machine = machine(
        "'$HERE/log/*.log'",
        "retain = '1s'\nconfig.metrics = [{ name = 'errors_total', match = 'ERROR' }]",
    );
    let daemon = machine.start();
    for day in 1..=3 {
        let name = format!("day-{day}.log");
        machine.append(&format!("log/{name}"), "ERROR\n");
        machine.link(name, "log/current.log");
        assert_settles(&daemon, "errors_total", day);
    }
    machine.remove("log/day-1.log");
    machine.remove("log/day-2.log");
    let metrics = daemon.wait_for_metrics(|metrics| metrics.select(LINES_READ, &[]).len() == 1);
    let last = machine.expand("$HERE/log/day-3.log");
    assert_eq!(metrics.get("errors_total", &[("path", &last)]), Some(1.0));
}

#[test]
fn a_line_past_every_limit_costs_only_itself() {
    let machine = machine(
        "'$HERE/app.log'",
        "config.from = 'start'\nconfig.metrics = [{ name = 'errors_total', match = '^ERROR$' }]",
    );
    let huge = vec![0xff; 20 << 20];
    machine.append("app.log", [b"\xef\xbb\xbfERROR\r\n", &huge[..], b"ERROR\nERROR\n"].concat());
    let metrics = assert_settles(&machine.start(), "errors_total", 2);
    assert_eq!(metrics.get(LINES_READ, &[]), Some(3.0));
}

#[test]
fn a_wrong_expression_fails_the_check_with_its_key() {
    let nested = format!("{}a{}", "(".repeat(49), ")".repeat(49));
    let metrics = format!("{{ name = 'a', match = '{nested}' }}, {{ name = 'b', match = '(' }}");
    let ran = machine("'/app.log'", &format!("config.metrics = [{metrics}]")).run(&["check"]);
    assert_eq!(ran.code, Some(1));
    assert_contains(&(ran.stdout + &ran.stderr), "config.metrics[1].match: at character 1");
}
