//! The files in `examples/yarn`.

use std::fs;
use std::process::Command;

use support::replayed::Replayed;
use support::*;

fn example(name: &str) -> String {
    fs::read_to_string(repository().join("examples/yarn").join(name)).unwrap()
}

#[test]
fn the_configs_give_every_metric_that_the_alerts_use() {
    let active = Replayed::active();
    let standby = Replayed::blank();
    standby.set(replayed::INFO, replayed::captured("info-standby.json"));
    let config = [
        "defaults.timeout = '60s'\n".into(),
        example("worker.toml"),
        example("resourcemanager.toml"),
    ]
    .concat()
    .replace("http://localhost:8042", &active.url)
    .replace("http://rm1.example.org:8088", &standby.url)
    .replace("http://rm2.example.org:8088", &active.url);
    assert_eq!(config.matches("http://").count(), config.matches("http://127.0.0.1:").count());
    let machine = Machine::new(&config);
    for disk in [1, 2] {
        machine.write(format!("root/data/{disk}/yarn/local/nmPrivate/.keep"), "");
    }
    let metrics = machine.once(&["--root=root"]);

    let alerts = example("alerts.yml");
    let words = alerts.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let used: Vec<&str> = words.filter(|word| word.starts_with("yarn_")).collect();
    assert!(
        used.len() > 5 && used.iter().all(|&name| metrics.types.contains_key(name)),
        "{used:?}"
    );
}

#[test]
fn the_config_for_all_daemons_passes_the_check() {
    Machine::new(&example("daemons.toml")).succeed(&["check"]);
}

#[test]
fn the_alerts_pass_their_tests() {
    let Some(promtool) = tool("promtool") else { return };
    let tests = repository().join("examples/yarn/alerts-test.yml");
    let output = Command::new(promtool).args(["test", "rules"]).arg(tests).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
