//! Every Hadoop plugin through Hadoop's own SPNEGO filter, with a real KDC.

use std::time::{Duration, Instant};

use super::*;

const ALL: [&str; 5] = [PLUGINS[0], PLUGINS[1], PLUGINS[2], PLUGINS[3], "hadoop-jmx"];

fn start_secured(kdc: &Kdc) -> Option<Cluster> {
    let path = |name| kdc.path(name).display().to_string();
    Cluster::start(&[
        &format!("-Djava.security.krb5.conf={}", path("krb5.conf")),
        "--hdfs",
        "hadoop.http.filter.initializers=org.apache.hadoop.security.AuthenticationFilterInitializer",
        "hadoop.http.authentication.type=kerberos",
        "hadoop.http.authentication.kerberos.principal=HTTP/localhost@TEST.INVALID",
        &format!("hadoop.http.authentication.kerberos.keytab={}", path("server.keytab")),
        &format!("hadoop.http.authentication.signature.secret.file={}", path("krb5.conf")),
    ])
}

/// Beside the Hadoop plugins is a source that needs no Kerberos.
fn configure(machine: &Machine, cluster: &Cluster, keys: Option<&str>) {
    let credentials =
        keys.map(|keys| format!("credentials = [{{ url = '{{config.urls}}', {keys} }}]"));
    let each = format!("timeout = '10s'\n{}", credentials.unwrap_or_default());
    machine.configure(&format!("{}\n[sources.node-utilization]", config(cluster, &each)));
}

#[track_caller]
fn wait_until_all_say(daemon: &Daemon, words: &str) {
    for plugin in ALL {
        daemon.wait_for_source(plugin, |source| {
            format!("{} {}", source["error"], source["warnings"]).contains(words)
        });
    }
    daemon.wait_for_a_call("node-utilization");
    assert_eq!(daemon.source("node-utilization")["cost"]["failures"], 0);
}

#[track_caller]
fn wait_until_all_collect(daemon: &Daemon) {
    for plugin in ALL {
        daemon.wait_for_source(plugin, |source| source["status"] == "ok" && source["series"] != 0);
    }
}

fn follow_the_cookbook(kdc: &Kdc, cluster: &Cluster) {
    let addresses = [("http://rm1:8088", &*cluster.managers[0]), ("EXAMPLE.ORG", "TEST.INVALID")];
    let machine = cookbook::machine("Hadoop with Kerberos", &addresses);
    machine.write("keytab", kdc.client_keytab());
    let text = Ran::of(&mut kdc.command(&machine, &["once", "--format=prometheus"])).success();
    let active = Exposition::parse(&text).get("hadoop_yarn_nodemanagers", &[("state", "active")]);
    assert_eq!(active, Some(1.0), "{text}");
}

#[test]
fn all_plugins_collect_past_a_tickets_life_and_each_fault_says_what_it_is() {
    let Some(mut kdc) = Kdc::start() else { return };
    let Some(cluster) = start_secured(&kdc) else { return };
    let machine = Machine::new("");
    machine.write("keytab", kdc.client_keytab());
    configure(&machine, &cluster, None);
    let daemon = kdc.launch(&machine);
    wait_until_all_say(&daemon, "it asks for Kerberos. Add `credentials`");
    configure(&machine, &cluster, Some("keytab-file = 'keytab', principal = 'nobody'"));
    wait_until_all_say(&daemon, "cannot log in as nobody");

    configure(&machine, &cluster, Some(Kdc::KEYS));
    wait_until_all_collect(&daemon);
    let failures = || ALL.map(|plugin| daemon.source(plugin)["cost"]["failures"].clone());
    let (failures_before, first_tickets_from) = (failures(), Instant::now());
    while first_tickets_from.elapsed() < Duration::from_secs(2 * Kdc::TICKET_SECONDS) {
        daemon.wait_for_a_call("cluster-utilization");
    }
    wait_until_all_collect(&daemon);
    assert_eq!(failures(), failures_before);
    assert!(kdc.logins() >= 2 * ALL.len());

    follow_the_cookbook(&kdc, &cluster);

    // Every token of SPNEGO has this near its start, and Hadoop's cookie is as good as one.
    let recorded = Ran::of(&mut kdc.command(&machine, &["once", "--record=recording"])).success();
    let recording = machine.read("recording");
    assert_contains(&recording, "QueueMetrics");
    for text in [recorded, recording, daemon.log(), daemon.get("/v1/sources").text().into()] {
        for secret in ["YGKwYBBQUC", "hadoop.auth=", "Negotiate "] {
            assert!(!text.contains(secret), "{secret} is in {text}");
        }
    }

    kdc.restart_an_hour_ahead();
    wait_until_all_say(&daemon, "clock skew");
    let silent = kdc.fall_silent();
    wait_until_all_say(&daemon, "check that the KDC runs");
    drop(silent);
    kdc.restart();
    wait_until_all_collect(&daemon);
}
