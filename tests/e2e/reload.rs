//! Changing the config while the daemon runs.

use rustix::process::Signal;

use support::*;

const TWO_SOURCES: &str = "defaults.interval = '20ms'
    [sources.a]
    plugin = 'puppet'
    config.count = true
    [sources.b]
    plugin = 'puppet'
    config.count = true";

#[test]
fn a_change_in_conf_d_reaches_that_source_alone_and_keeps_its_state() {
    let machine = Machine::with_puppet(TWO_SOURCES);
    let daemon = machine.start();
    machine.write("conf.d/a.toml", "sources.a.labels.team = 'post'");
    let metrics = daemon
        .wait_for_metrics(|metrics| metrics.get("calls_total", &[("team", "post")]).is_some());
    let calls = |source| {
        ["calls_total", "instance_calls"]
            .map(|name| metrics.get(name, &[("source", source)]).unwrap())
    };
    assert!(calls("a")[0] > calls("a")[1], "a new instance, with the old one's state");
    assert_eq!(calls("b")[0], calls("b")[1]);

    machine.write("conf.d/a.toml", "sources.a.enabled = false");
    daemon.wait_for_status("a", "disabled");
    assert!(!daemon.metrics().text.contains("source=\"a\""));
    machine.remove("conf.d");
    daemon.wait_for_metrics(|metrics| {
        metrics.get("calls_total", &[("source", "a")]) > Some(calls("a")[0])
    });
}

#[test]
fn a_bad_config_leaves_the_old_one_in_use() {
    let machine = Machine::with_puppet(TWO_SOURCES);
    let daemon = machine.start();
    machine.configure(&format!("listen = '{}'\nsources.a.intervl = '1s'", daemon.address));
    daemon.wait_for_metrics(|metrics| metrics.get("gaugebox_config_valid", &[]) == Some(0.0));
    daemon.wait_for_a_call("b");
    let why =
        "gaugebox.toml:2: unknown key `sources.a.intervl`; the nearest valid key is `interval`";
    daemon.wait_for_log(why);
    assert_contains(&machine.run(&["status"]).stdout, why);

    machine.configure("[sources.a]\nplugin = 'puppet'");
    daemon.signal(Signal::HUP);
    daemon.wait_for_source("b", serde_json::Value::is_null);
    assert_eq!(daemon.metrics().get("gaugebox_config_valid", &[]), Some(1.0));
}

#[test]
fn a_revoked_grant_ends_even_though_the_swap_fails() {
    let source = "[sources.puppet]\ninterval = '20ms'\nconfig.probes = [['size', '/proc/loadavg'], ['size', '/proc/uptime']]";
    let machine = Machine::with_puppet(&format!("{source}\nallow.read = ['/proc/loadavg']"));
    let daemon = machine.start();
    let denied = |metrics: &Exposition| metrics.select("probe", &[("result", "denied")]).len();
    assert_eq!(denied(&daemon.metrics()), 1);

    // The old version gains nothing of what is granted to the new one, either.
    machine.configure(&format!("{source}\nallow.read = ['/proc/uptime']\nconfig.unknown = 1"));
    let described = daemon.wait_for_status("puppet", "degraded");
    assert_contains(&described["warnings"].to_string(), "runs on under its old config");
    assert_eq!(described["grants"]["read"], serde_json::json!(["/proc/uptime"]));
    daemon.wait_for_a_call("puppet");
    assert_eq!(denied(&daemon.metrics()), 2);
}

#[test]
fn a_lower_limit_applies_even_though_it_fails_the_source() {
    let machine = Machine::with_puppet("[sources.puppet]\nconfig.count = true\nmax-series = 5");
    let daemon = machine.start();
    assert_eq!(daemon.source("puppet")["cost"]["series"], 5);
    machine.configure("[sources.puppet]\nconfig.count = true\nmax-series = 4");
    let error = daemon.wait_for_status("puppet", "failed")["error"].to_string();
    assert_contains(&error, "the report has 5 series, and max-series is 4");
    machine.configure("[sources.puppet]\nmemory = '512KiB'");
    daemon.wait_for_source("puppet", |source| {
        source["error"].to_string().contains("init needed more than")
    });
}

#[test]
fn a_grant_is_revoked_in_the_middle_of_a_call() {
    // The call lasts for as long as it can read the file.
    let config = |grants| {
        format!(
            "[sources.puppet]\ntimeout = '1h'\nconfig.hang-while = '$HERE/hang'\nallow.read = {grants}"
        )
    };
    let machine = Machine::with_puppet(&config("['hang']"));
    machine.write("hang", "1");
    let daemon = machine.launch();
    daemon.wait_for_source("puppet", |source| source["cost"]["cpu_seconds"].as_f64() > Some(0.02));
    assert_eq!(daemon.source("puppet")["status"], "starting");
    machine.configure(&config("[]"));
    daemon.wait_for_status("puppet", "ok");
}

#[test]
fn what_is_already_open_is_cut_off_when_its_grant_is_revoked() {
    let peer = Origin::tcp();
    let probes =
        [("wasi-tail", "$HERE/log"), ("wasi-talk", &*peer.address), ("read", "/proc/self/comm")];
    let config = |more: &str| {
        format!(
            "[sources.puppet]\ninterval = '20ms'\nconfig.probes = {}\n{more}",
            serde_json::json!(probes)
        )
    };
    let granted =
        format!("allow.read = ['log', '/proc/self/comm']\nallow.tcp = ['{}']", peer.address);
    let machine = Machine::with_puppet(&config(&granted));
    machine.write("log", "open");
    let daemon = machine.start();
    let results = |metrics: &Exposition| {
        probes.map(|(operation, target)| {
            metrics.probe(operation, &machine.expand(target)).unwrap().to_owned()
        })
    };
    assert_eq!(results(&daemon.metrics()), ["open", "pong", "gaugebox\n"]);

    // The new config is refused, so the instance that holds them runs on.
    machine.configure(&config("config.unknown = 1"));
    daemon.wait_for_status("puppet", "degraded");
    daemon.wait_for_metrics(|metrics| results(metrics) == ["denied", "failed", "denied"]);
}

#[test]
fn a_pin_lets_only_its_own_file_run() {
    let hash = |version| sha256(puppet(version));
    let pinned = |version| format!("sources.puppet.sha256 = '{}'", hash(version).to_uppercase());
    let machine = Machine::with_puppet(&pinned("1"));
    let daemon = machine.start();

    machine.write("plugins.d/puppet.wasm", puppet("unpinned"));
    let source = daemon.wait_for_status("puppet", "degraded");
    let fix = format!("if you trust it, set sha256 = \"{}\"", hash("unpinned"));
    assert_contains(source["warnings"][0].as_str().unwrap(), &fix);
    assert_eq!(source["plugin"]["version"], "1");

    machine.configure(&pinned("2"));
    assert_contains(daemon.wait_for_status("puppet", "failed")["error"].as_str().unwrap(), &fix);
    assert_eq!(daemon.metrics().get("puppet_info", &[]), None);
    machine.write("plugins.d/puppet.wasm", puppet("2"));
    assert_eq!(daemon.wait_for_status("puppet", "ok")["plugin"]["version"], "2");
}

#[test]
fn a_request_is_not_sent_without_a_credential_that_has_been_revoked() {
    let web = Origin::http();
    let url = format!("http://{}", web.address);
    let request = format!("GET http://{}", web.address);
    let config = |more: &str| {
        format!(
            "[sources.puppet]\ninterval = '20ms'\nallow.http = ['{url}']\nconfig.probes = [['fetch', '{request}']]\n{more}"
        )
    };
    let machine = Machine::with_puppet(&config(&format!(
        "credentials = [{{ url = '{url}', value-file = 'key' }}]"
    )));
    machine.write("key", "key");
    let daemon = machine.start();
    machine.configure(&config("config.unknown = 1"));
    daemon.wait_for_metrics(|metrics| metrics.probe("fetch", &request) == Some("denied"));
    assert!(web.seen().iter().all(|request| request.contains("Authorization: key")));
}

#[test]
fn a_config_that_nests_too_deeply_is_refused_and_the_old_one_stays() {
    let machine = Machine::with_puppet(TWO_SOURCES);
    let daemon = machine.start();
    let opening = format!("{{ {} = ", ["a"; 71].join("."));
    let deep = format!("{}1{}", opening.repeat(70), "}".repeat(70));
    machine.configure(&format!("listen = '{}'\nsources.a.config.x = {deep}", daemon.address));
    daemon.wait_for_metrics(|metrics| metrics.get("gaugebox_config_valid", &[]) == Some(0.0));
    daemon.wait_for_a_call("b");
    let why = "gaugebox.toml:2: keys and lists are nested over 64 levels deep";
    assert_contains(&machine.run(&["status"]).stdout, why);
    assert_contains(&machine.run(&["check"]).stderr, why);
}
