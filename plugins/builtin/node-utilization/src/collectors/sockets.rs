//! Sums over the kernel's tables of UDP and TCP sockets.
//!
//! A table has a row for each socket, and can outgrow what a source may read. So it is not in the
//! batch that all collectors share, and one that is costly is read only once a minute.

use gaugebox_sdk::host::{self, Error};
use kernel_files::hexadecimal;

use super::{Collector, Scrape};
use crate::files::Lease;

/// It is in the batch only to show whose view of the network can be had.
const SMALL_NEIGHBOUR: &str = "/proc/1/net/sockstat";
const COSTLY_SECONDS: f64 = 0.1;

/// In the order of the kernel's numbers, from 1.
#[rustfmt::skip]
const STATES: [&str; 11] = [
    "established", "syn_sent", "syn_recv", "fin_wait1", "fin_wait2", "time_wait", "close",
    "close_wait", "last_ack", "listen", "closing",
];

#[derive(Clone, Copy, Default)]
struct Sums {
    in_state: [f64; STATES.len()],
    bytes_to_send: f64,
    bytes_received: f64,
}

impl Sums {
    /// A row starts `NUMBER: LOCAL REMOTE STATE TO-SEND:RECEIVED`.
    fn of(table: &str) -> Self {
        let mut sums = Self::default();
        for row in kernel_files::lines(table).skip(1) {
            let mut columns = row.split_ascii_whitespace();
            let state = columns.nth(3).and_then(|state| usize::from_str_radix(state, 16).ok());
            let queues = columns.next().and_then(|queues| queues.split_once(':'));
            let Some((state, (to_send, received))) = state.zip(queues) else { continue };
            if let Some(count) = sums.in_state.get_mut(state.wrapping_sub(1)) {
                *count += 1.0;
            }
            sums.bytes_to_send += hexadecimal(to_send).unwrap_or(0.0);
            sums.bytes_received += hexadecimal(received).unwrap_or(0.0);
        }
        sums
    }
}

/// A protocol's tables for IPv4 and for IPv6.
#[derive(Default)]
struct Tables {
    latest: Vec<Result<Sums, Error>>,
    lease: Lease,
}

impl Tables {
    fn read(&mut self, protocol: &str, scrape: &Scrape) -> Vec<Result<Sums, Error>> {
        let Some(directory) = scrape.files.network_directory() else { return Vec::new() };
        if self.lease.is_over() {
            let started = host::monotonic_seconds();
            let paths = ["", "6"].map(|version| [directory, protocol, version].concat());
            let reads = host::read_many(&paths).into_iter();
            self.latest = reads.map(|read| read.map(|table| Sums::of(&table))).collect();
            if host::monotonic_seconds() - started > COSTLY_SECONDS {
                self.lease = Lease::start();
            }
        }
        self.latest.clone()
    }
}

#[derive(Default)]
pub struct UdpQueues(Tables);

impl Collector for UdpQueues {
    fn paths(&self) -> &'static [&'static str] {
        &[SMALL_NEIGHBOUR]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        for (ip, sums) in ["v4", "v6"].into_iter().zip(self.0.read("udp", scrape)) {
            let Some(sums) = scrape.problems.note(sums) else { continue };
            for (queue, bytes) in [("tx", sums.bytes_to_send), ("rx", sums.bytes_received)] {
                let mut record = scrape.report.record(&[("ip", ip), ("queue", queue)]);
                record.gauge("node_udp_queues", "Bytes of memory in UDP sockets' queues.", bytes);
            }
        }
    }
}

#[derive(Default)]
pub struct TcpStates(Tables);

impl Collector for TcpStates {
    fn paths(&self) -> &'static [&'static str] {
        &[SMALL_NEIGHBOUR]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let earlier_problems = scrape.problems.count();
        let reads = self.0.read("tcp", scrape).into_iter();
        let tables: Vec<Sums> = reads.filter_map(|sums| scrape.problems.note(sums)).collect();
        // One table's count must not pass for that of both.
        if tables.is_empty() || scrape.problems.count() > earlier_problems {
            return;
        }
        let total = |part: &dyn Fn(&Sums) -> f64| tables.iter().map(part).sum::<f64>();
        let counts = STATES.into_iter().enumerate();
        let counts = counts.map(|(index, state)| (state, total(&|sums| sums.in_state[index])));
        let queues = [
            ("tx_queued_bytes", total(&|sums| sums.bytes_to_send)),
            ("rx_queued_bytes", total(&|sums| sums.bytes_received)),
        ];
        for (state, value) in counts.filter(|&(_, count)| count > 0.0).chain(queues) {
            let help = "TCP sockets in a state, or the bytes in all their queues.";
            let mut record = scrape.report.record(&[("state", state)]);
            record.gauge("node_tcp_connection_states", help, value);
        }
    }
}
