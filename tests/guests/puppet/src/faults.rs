//! Ways to misbehave. Each is a word, and perhaps an amount.

use std::fs::File;
use std::hint::black_box;
use std::mem::forget;
use std::time::Duration;

use wasip2::sockets::network::IpAddressFamily;
use wasip2::sockets::tcp_create_socket::create_tcp_socket;

use crate::host;
use crate::model::{MetricRecord, Value};
use crate::records::single;

/// Returns any records that it makes.
pub fn misbehave(fault: &str) -> Result<Vec<MetricRecord>, String> {
    let mut words = fault.split(' ');
    let kind = words.next().unwrap_or_default();
    let amount: usize = words.next().unwrap_or("0").parse().map_err(text)?;
    let path = words.next().unwrap_or_default();
    match kind {
        "error" => return Err("the queue is away".into()),
        "trap" => panic!("told to"),
        "exit" => std::process::exit(1),
        "spin" => while black_box(true) {},
        "recurse" => drop(black_box(recurse(1))),
        "sleep-ms" => std::thread::sleep(Duration::from_millis(amount as u64)),
        "allocate-mib" => drop(black_box(vec![1_u8; amount << 20])),
        "hold-mib" => forget(black_box(Vec::<u8>::with_capacity(amount << 20))),
        "random-bytes" => drop(wasip2::random::random::get_random_bytes(amount as u64)),
        "save-bytes" => host::save_state(&vec![0; amount]).map_err(text)?,
        // With what the host adds to a line, each counts for 128 bytes.
        "log-lines" => (0..amount).for_each(|line| println!("{line:064}")),
        "leak-handles" => (0..amount).for_each(|_| forget(wasip2::cli::stdin::get_stdin())),
        "leak-files" => (0..amount).try_for_each(|_| File::open(path).map(forget)).map_err(text)?,
        "leak-sockets" => {
            let leak = |_| create_tcp_socket(IpAddressFamily::Ipv4).map(forget);
            (0..amount).try_for_each(leak).map_err(text)?;
        }
        "series" => {
            let series = |n: usize| single(&[("n", &n.to_string())], "many", Value::Gauge(1.0));
            return Ok((0..amount).map(series).collect());
        }
        _ => {}
    }
    Ok(Vec::new())
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == 0 { 0 } else { recurse(depth + 1) ^ recurse(depth + 2) }
}

fn text(error: impl std::fmt::Display) -> String {
    error.to_string()
}
