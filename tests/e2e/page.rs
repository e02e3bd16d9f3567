//! The status page. What it does in a browser is checked by `tests/page`, on these daemons.

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use support::replayed::{Replayed, captured, captured_beans};
use support::*;

const MARKUP: &str = "</script><img src=x onerror=alert(1)><b>&amp;";
const TOKEN: &str = "the-read-token";

/// A source that the browser tests direct.
const FOLLOWER: &str = "plugin = 'puppet'\ninterval = '500ms'\n\
                        allow.read = ['$HERE/script.json']\nconfig.follow = '$HERE/script.json'";

/// A source of each kind that the page shows differently.
fn mixed() -> Machine {
    let labels = json!([
        ["markup", MARKUP],
        ["turned", "a\u{202e}b\u{1b}[2J\nc"],
        ["long", "W".repeat(5000)],
        ["stacked", format!("e{}", "\u{301}".repeat(100))],
    ]);
    let markup = json!(MARKUP);
    let long = "W".repeat(900);
    let machine = Machine::with_puppet(&format!(
        r#"
        defaults = {{ interval = "1h", timeout = "60s" }}

        [sources.trapping]
        plugin = "puppet"
        config.fault = "trap"

        [sources.hostile]
        plugin = "puppet"
        config.records = [{{ labels = {labels}, metrics = [["gauge", "hostile_value", "1"]] }}]
        config.help = [["hostile_value", {markup}]]
        config.warnings = [{markup}, "{long}"]
        config.log = "{MARKUP}\n{long}\n"
        config.probes = [["read", "/{MARKUP}"]]

        [sources.prying]
        plugin = "puppet"
        allow.read = ["/var/log/*"]
        config.probes = [["read", "/var/mail/queue"]]
        config.records = [{{ metrics = [["gauge", "idle_calls", "1"]] }}]

        [sources.ticking]
        plugin = "puppet"
        interval = "1s"
        max-log-rate = "1MiB"
        config = {{ count = true, fault = "log-lines 50" }}

        [sources.node-utilization]
        config.collectors = ["no-such-collector"]

        [sources.slow]
        plugin = "puppet"
        interval = "5s"

        [sources.spinning]
        plugin = "puppet"
        interval = "5s"
        timeout = "400ms"
        config.fault = "spin"

        [sources.changing]
        {FOLLOWER}
        "#
    ));
    machine.write("script.json", "{}");
    machine
}

/// The built-ins as they are without a config, on a machine with no cgroups, and a dropped-in file
/// whose manifest has markup.
fn explaining() -> Machine {
    let machine = Machine::new("");
    machine.write("gaugebox.toml", "root = 'root'");
    machine.write("root/proc/loadavg", "1 1 1 1/1 1\n");
    let manifest = format!("name = 'a'\nrequests.allow.read = ['/etc/**', '/srv/{MARKUP}']");
    machine.write("plugins.d/asking.wasm", with_manifest(&puppet("1"), manifest));
    machine
}

/// 100,000 series and 200 sources, one of which fails with markup, and a push that gets no answer.
fn large(store: &TcpListener) -> Machine {
    let small: String =
        (0..200).map(|n| format!("sources.small-{n}.plugin = 'puppet'\n")).collect();
    let machine = Machine::with_puppet(&format!(
        r#"
        defaults = {{ interval = "1h", timeout = "60s", max-series = 200000 }}
        sources.big = {{ plugin = "puppet", config.fault = "series 100000" }}
        sources.misread = {{ plugin = "puppet", config."{MARKUP}" = 1 }}
        {small}
        [sources.wavering]
        {FOLLOWER}

        [[push]]
        name = "store"
        url = "http://{}/write"
        timeout = "100ms"
        "#,
        store.local_addr().unwrap()
    ));
    machine.write("script.json", "{}");
    machine
}

/// A machine with six named containers and this many more, whose counters the tests move.
fn with_containers(node: &Path, workers: usize, config: &str) -> Machine {
    let machine = Machine::with_puppet(&format!(
        "root = 'root'\n{config}\n[sources.node-utilization]\n\
         [sources.container-usage]\nconfig.docker-dir = '/var/lib/docker'"
    ));
    let mut command = Command::new(node);
    command.arg(repository().join("tests/page/made-up-machine.mjs"));
    Ran::of(command.arg(machine.path("root")).arg(workers.to_string())).success();
    machine
}

/// 1,000 containers and 200 sources, at the default interval.
fn crowded(node: &Path) -> Machine {
    let sources: String =
        (0..200).map(|n| format!("sources.app-{n}.plugin = 'puppet'\n")).collect();
    with_containers(node, 994, &format!("defaults.timeout = '60s'\n{sources}"))
}

/// A few containers, beside a ResourceManager that two sources poll.
fn worker(node: &Path, beans: &Origin, manager: &Replayed) -> Machine {
    let config = format!(
        r#"
        defaults = {{ interval = "1s", timeout = "60s", retain = "1h" }}
        sources.hadoop-jmx.config.urls = ["http://{beans}", "http://{beans}/gone"]
        sources.cluster-utilization.config.urls = ["{}"]
        "#,
        manager.url,
        beans = beans.address,
    );
    with_containers(node, 0, &config)
}

/// The captured beans of a ResourceManager with a root queue and one below it. Under `/gone` it
/// stands for a daemon that is down.
fn resource_manager() -> Origin {
    Origin::answering(|request| {
        let body = match request.split(' ').nth(1)? {
            path if path.starts_with("/gone") => return Some(("503 Down".into(), "".into())),
            replayed::INFO => captured("info-active.json"),
            _ => captured_beans(&["cluster.json", "queues.json"]),
        };
        Some(("200 OK".into(), body.into()))
    })
}

fn guarded() -> Machine {
    let machine = Machine::with_puppet("server.read-token-file = 'token'");
    machine.write("token", TOKEN);
    machine
}

#[test]
fn it_works_in_chromium() {
    let (Some(chromium), Some(node)) = (tool("chromium"), tool("node")) else { return };
    if !repository().join("target/page/node_modules/playwright-core").exists() {
        return skip("playwright-core is missing; run tests/page/set-up.sh");
    }
    let store = TcpListener::bind("127.0.0.1:0").unwrap();
    let (beans, manager) = (resource_manager(), Replayed::active());
    let worker = worker(&node, &beans, &manager);
    let machines = [mixed(), large(&store), guarded(), explaining(), crowded(&node), worker];
    let [mixed, large, guarded, explaining, crowded, worker] =
        machines.each_ref().map(Machine::start);
    machines[1].configure("no-such-key = 1");

    let url = |daemon: &Daemon| format!("http://{}/", daemon.address);
    let setting = json!({
        "chromium": chromium,
        "mixed": url(&mixed),
        "mixedScript": machines[0].path("script.json"),
        "markup": MARKUP,
        "explaining": url(&explaining),
        "large": url(&large),
        "largeScript": machines[1].path("script.json"),
        "crowded": url(&crowded),
        "crowdedRoot": machines[4].path("root"),
        "worker": url(&worker),
        "workerRoot": machines[5].path("root"),
        "guarded": url(&guarded),
        "guardedPid": guarded.pid().as_raw_nonzero().get(),
        "token": TOKEN,
    });
    let mut command = Command::new(node);
    command.arg(repository().join("tests/page/main.mjs")).arg(setting.to_string());
    let output = command.output().unwrap();
    let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    println!("{report}");
    assert!(output.status.success());
}

#[test]
fn it_is_one_reply_under_a_strict_policy_with_or_without_the_token() {
    let machine = guarded();
    let daemon = machine.launch();
    let html = ("accept", "text/html");
    let bearer = format!("Bearer {TOKEN}");
    let allowed = daemon.request("GET", "/", &[html, ("authorization", &bearer)]);
    let refused = daemon.request("GET", "/", &[html]);
    assert_eq!((allowed.status, refused.status), (200, 401));
    assert_eq!(allowed.text(), refused.text());

    for reply in [allowed, refused] {
        let policy = reply.headers["content-security-policy"].to_str().unwrap();
        for directive in ["default-src 'none'", "connect-src 'self'", "frame-ancestors 'none'"] {
            assert_contains(policy, directive);
        }
        assert!(!policy.contains("unsafe"), "{policy}");
    }
}
