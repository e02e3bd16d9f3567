//! The recipes of `docs/cookbook.md`. Those for Hadoop are in `tests/hadoop`, and those that need a
//! compiler in `tests/languages`.

use std::fs;

use support::certificates::{authority, server_until};
use support::cookbook::{block, machine};
use support::*;

const PROBES: &str = "A site, a port or a certificate";

#[test]
fn every_recipe_is_run_by_some_test_and_the_readme_has_the_first() {
    let read = |path| fs::read_to_string(repository().join(path)).unwrap();
    let tests = ["e2e/cookbook", "hadoop/jmx", "hadoop/kerberos", "languages/services"];
    let tests = tests
        .map(|name| fs::read_to_string(repository().join(format!("tests/{name}.rs"))).unwrap())
        .concat();
    for heading in read("docs/cookbook.md").lines().filter_map(|line| line.strip_prefix("## ")) {
        assert_contains(&tests, &format!("\"{heading}\""));
    }
    assert_contains(&read("README.md"), &block(PROBES, "toml", &[]));
}

#[test]
fn the_recipes_can_stand_in_one_file() {
    let page = fs::read_to_string(repository().join("docs/cookbook.md")).unwrap();
    let blocks = page.split("```toml\n").filter_map(|rest| Some(rest.split_once("```")?.0));
    let config: String = blocks.filter(|block| block.starts_with("[sources.")).collect();
    let listed = Machine::new(&config).succeed(&["plugins"]);
    assert_contains(&listed, "admin,scrape");
}

#[test]
fn a_site_a_port_and_a_certificate() {
    let (authority, port) = (authority("system"), Origin::tcp());
    let secure = Origin::https(server_until(&authority, 2090));
    let server = format!("localhost:{}", secure.port());
    let machine = machine(
        PROBES,
        &[("example.org", &server), ("db:5432", &port.address), ("mail:993", &server)],
    );
    machine.write("system.pem", authority.pem());
    let mut command = machine.command(["once", "--format=prometheus"]);
    let metrics = Exposition::parse(&Ran::of(command.env("SSL_CERT_FILE", "system.pem")).success());
    let values =
        |name| Vec::from_iter(metrics.select(name, &[]).into_iter().map(|(_, value)| value));
    assert_eq!(values("probe_success"), [1.0; 3]);
    assert_eq!(values("probe_ssl_earliest_cert_expiry"), [3_786_912_000.0; 2]);
}

#[test]
fn an_application_s_own_metrics() {
    let Some(mut prometheus) = Store::prometheus() else { return };
    prometheus.start();
    let address = [("127.0.0.1:9090", &*prometheus.server().address)];
    let metrics = machine("An application's own metrics", &address).once(&[]);
    assert_eq!(
        ["scrape_target_up", "prometheus_build_info"].map(|name| metrics.get(name, &[])),
        [Some(1.0); 2]
    );
}

#[test]
fn a_page_behind_a_password() {
    let web = Origin::answering(|request| {
        // This is `monitor:sesame`.
        let is_known = request.contains("Authorization: Basic bW9uaXRvcjpzZXNhbWU=\r\n");
        Some((if is_known { "200 OK" } else { "401 Unauthorized" }.into(), "depth 7\n".into()))
    });
    let machine = machine("A page behind a password", &[("127.0.0.1:9090", &web.address)]);
    machine.write("monitor.password", "sesame\n");
    assert_eq!(machine.once(&[]).get("depth", &[]), Some(7.0));
}

#[test]
fn a_json_health_page() {
    let address = free_address();
    let machine = machine("A JSON health page", &[("127.0.0.1:8080", &address)]);
    machine.write("site/health", r#"{"status": "UP", "queues": [{"name": "mail", "depth": 7}]}"#);
    let Some(_nginx) = Nginx::start(&machine, &address) else { return };
    assert_eq!(
        machine.once(&[]).lines("shop_"),
        ["shop_healthy 1", "shop_queue_depth{queue=\"mail\"} 7"]
    );
}

#[test]
fn a_log() {
    const LOG: &str = "var/log/nginx/access.log";
    let machine = machine("A log", &[]);
    machine.write(LOG, "");
    let Some(nginx) = Nginx::start_logging(&machine, &free_address(), LOG) else { return };
    machine.append("gaugebox.toml", "[sources.logs]\ninterval = '50ms'");
    let daemon = machine.start();
    for path in ["/stub_status", "/missing", "/stub_status"] {
        nginx.request("GET", path, &[]);
    }
    daemon.wait_for_metrics(|metrics| {
        ["200", "404"].map(|status| metrics.get("nginx_responses_total", &[("status", status)]))
            == [Some(2.0), Some(1.0)]
    });
}

#[test]
fn a_failed_unit() {
    let machine = machine("A failed unit", &[]);
    fs::create_dir_all(machine.path("run/dbus")).unwrap();
    let Some(_systemd) = Systemd::start(&machine.path("run/dbus/system_bus_socket")) else {
        return;
    };
    let failed = [("name", "backup.service"), ("state", "failed")];
    assert_eq!(machine.once(&[]).get("node_systemd_unit_state", &failed), Some(1.0));
}
