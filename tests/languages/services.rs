//! `examples/redis` and `examples/nginx`, installed as an operator would, against the real servers.

use std::fs;

use support::*;

use crate::toolchains::{Language, build_example};

const PASSWORD: &str = "open s3same";

fn machine_with_file(name: &str, wasm: &[u8]) -> Machine {
    let machine = Machine::new("[defaults]\ninterval = '50ms'\ntimeout = '60s'");
    machine.write(format!("{name}.wasm"), wasm);
    machine
}

#[test]
fn each_is_under_80_lines() {
    for source in ["redis/plugin.go", "nginx/plugin.ts"] {
        let text = fs::read_to_string(repository().join("examples").join(source)).unwrap();
        assert!(text.lines().count() < 80, "{source}");
    }
}

#[test]
fn redis_is_watched_by_tcp_by_socket_and_with_a_password_and_replayed_without_it() {
    let Some(wasm) = build_example("redis", Language::Go) else { return };
    let machine = machine_with_file("redis", &wasm);
    let elsewhere = Machine::bare();
    let Some(open) = Redis::start(&machine) else { return };
    let locked = Redis::start_at(&elsewhere, &free_address(), PASSWORD).unwrap();
    let addresses = [open.address(), locked.address()].map(String::from);
    for words in ["SET a 1", "SET b 2 EX 9999", "GET a", "GET a", "GET c", "-n 3 SET d 4"] {
        open.ask(words);
        locked.ask(words);
    }

    machine.write("password", format!("{PASSWORD}\n"));
    let socket = machine.expand("$HERE/redis.sock");
    let sources = [("tcp", &addresses[0]), ("unix", &socket), ("locked", &addresses[1])];
    for (name, address) in sources {
        let address = format!("--set=address={address}");
        let shown = machine.succeed(&["install", "redis.wasm", "--name", name, &address, "--yes"]);
        assert_eq!(shown.contains("BROAD"), name == "unix", "{shown}");
        machine.append(&format!("conf.d/{name}.toml"), format!("labels.by = '{name}'\n"));
    }
    let daemon = machine.start();
    let wait_until = |name: &str, expected: [f64; 3]| {
        daemon.wait_for_metrics(|metrics| {
            sources.map(|(source, _)| metrics.get(name, &[("by", source)])) == expected.map(Some)
        })
    };
    wait_until("redis_up", [1.0, 1.0, 0.0]);
    machine.append("conf.d/locked.toml", "secret-files.password = 'password'\n");
    wait_until("redis_up", [1.0; 3]);
    // During the swap, the old instance had a connection too.
    let metrics = wait_until("redis_connected_clients", [2.0, 2.0, 1.0]);
    for (source, _) in sources {
        for (name, label, value) in [
            ("redis_db_keys", Some(("db", "db0")), 2.0),
            ("redis_db_keys", Some(("db", "db3")), 1.0),
            ("redis_db_keys_expiring", Some(("db", "db0")), 1.0),
            ("redis_keyspace_hits_total", None, 2.0),
            ("redis_keyspace_misses_total", None, 1.0),
            ("redis_commands_total", Some(("cmd", "get")), 3.0),
            ("redis_memory_max_bytes", None, f64::from(64 << 20)),
        ] {
            let labels: Vec<_> = label.into_iter().chain([("by", source)]).collect();
            assert_eq!(metrics.get(name, &labels), Some(value), "{name} by {source}");
        }
    }
    assert_eq!(metrics.types["redis_commands_total"], "counter");
    assert!(!(daemon.get("/v1/sources").text().to_owned() + &daemon.log()).contains("s3same"));

    let once = |more: &[&str]| machine.succeed(&[&["once", "--format=json"], more].concat());
    let recorded = once(&["locked", "unix", "--calls=2", "--pause=0s", "--record=tape.json"]);
    drop((open, locked));
    wait_until("redis_up", [0.0; 3]);
    assert_contains(&recorded, "redis_keyspace_hits_total");
    assert_eq!(once(&["--replay=tape.json"]), recorded);
    assert!(!machine.succeed(&["once", "--replay=tape.json"]).contains("allow"));
    assert!(!machine.read("tape.json").contains("s3same"));

    let _open = Redis::start_at(&machine, &addresses[0], "");
    let _locked = Redis::start_at(&elsewhere, &addresses[1], PASSWORD);
    wait_until("redis_keyspace_hits_total", [0.0; 3]);
    follow_the_cookbook(&wasm, &addresses[1]);
}

fn follow_the_cookbook(wasm: &[u8], address: &str) {
    let machine = machine_with_file("redis", wasm);
    cookbook::install(&machine, "Redis", &[("127.0.0.1:6379", address)]);
    machine.append("conf.d/redis.toml", cookbook::block("Redis", "toml", &[]));
    machine.write("redis.password", PASSWORD);
    assert_eq!(machine.once(&[]).get("redis_up", &[]), Some(1.0));
}

#[test]
fn nginx_is_watched_through_a_restart() {
    let Some(wasm) = build_example("nginx", Language::Js) else { return };
    let machine = machine_with_file("nginx", &wasm);
    let site = Machine::bare();
    let address = free_address();
    let Some(nginx) = Nginx::start(&site, &address) else { return };
    cookbook::install(&machine, "nginx", &[("127.0.0.1:8080", &address)]);

    // These requests share one connection, which stays open. The first was the wait for the start.
    (0..5).for_each(|_| drop(nginx.get("/stub_status")));
    let metrics = machine.once(&[]);
    for (name, kind, value) in [
        ("nginx_up", "gauge", 1.0),
        ("nginx_http_requests_total", "counter", 6.0),
        ("nginx_connections_accepted", "counter", 3.0),
        ("nginx_connections_handled", "counter", 3.0),
        ("nginx_connections_active", "gauge", 2.0),
        ("nginx_connections_reading", "gauge", 0.0),
        ("nginx_connections_writing", "gauge", 1.0),
        ("nginx_connections_waiting", "gauge", 1.0),
    ] {
        assert_eq!((metrics.get(name, &[]), &*metrics.types[name]), (Some(value), kind), "{name}");
    }

    let daemon = machine.start();
    let wait_until_up =
        |up| daemon.wait_for_metrics(|metrics| metrics.get("nginx_up", &[]) == Some(up));
    wait_until_up(1.0);
    drop(nginx);
    assert_eq!(wait_until_up(0.0).lines("nginx_"), ["nginx_up 0"]);
    let _nginx = Nginx::start(&site, &address);
    wait_until_up(1.0);
}
