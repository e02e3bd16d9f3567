//! `/openapi.json`, judged by schemathesis.

use support::*;

/// Sources that between them fill every field, and give every kind of metric and of number.
const CONFIG: &str = "
    server = { read-token-file = 'read.token', write-token-file = 'write.token' }
    # Without its credential it sends nothing.
    push = [{ url = 'http://localhost/', credentials = [{ value-file = 'absent' }] }]
    sources.broken = { plugin = 'puppet', config.fault = 'trap' }
    [sources.puppet.config]
    log = 'hello'
    warnings = ['a warning']
    probes = [['read', '/etc/hostname']]
    records = [{ labels = [['a', 'b']], metrics = [
        ['counter', 'a_total', '1'], ['gauge', 'b', 'NaN'], ['untyped', 'c', '-inf'],
        ['histogram', 'd', '4 1.5 0.5 3'], ['summary', 'e', '4 900 0.5 inf'],
    ] }]";

/// Which events are valid is up to each plugin, so they go to one that takes all.
const SETTINGS: &str = "
    headers.Authorization = 'Bearer reader'
    [[operations]]
    include-operation-id = 'events'
    headers.Authorization = 'Bearer writer'
    parameters.'path.name' = 'puppet'";

#[test]
fn schemathesis_finds_no_mismatch() {
    let Some(schemathesis) = tool("schemathesis") else { return };
    let machine = Machine::new(CONFIG);
    machine.write("plugins.d/puppet.wasm", puppet("takes-all"));
    machine.write("read.token", "reader");
    machine.write("write.token", "writer");
    machine.write("schemathesis.toml", SETTINGS);
    let daemon = machine.start();
    let output = machine
        .program(schemathesis.to_str().unwrap())
        .args(["run", &format!("http://{}/openapi.json", daemon.address)])
        .args(["--checks=all", "--seed=1", "--max-examples=30", "--suppress-health-check=all"])
        .env("NO_PROXY", "*")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}");

    let get = |path| daemon.request("GET", path, &[("authorization", "Bearer reader")]).json();
    assert!(get("/v1/sources/puppet")["events"]["taken"].as_u64() > Some(0), "{report}");
}
