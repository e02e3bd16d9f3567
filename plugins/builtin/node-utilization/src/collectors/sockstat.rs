use gaugebox_sdk::host;

use super::{Collector, Scrape};

const PATHS: [&str; 2] = ["/proc/1/net/sockstat", "/proc/1/net/sockstat6"];

const FIELDS: [(&str, &str); 7] = [
    ("used", "Sockets of all kinds."),
    ("inuse", "A protocol's sockets, or queues of fragments, in use."),
    ("orphan", "Sockets that no process holds any longer."),
    ("tw", "Sockets in TIME_WAIT."),
    ("alloc", "Sockets allocated, in any state."),
    ("mem", "Pages in a protocol's buffers."),
    ("memory", "Bytes in fragments that wait to be joined."),
];

pub struct Sockstat;

impl Collector for Sockstat {
    fn paths(&self) -> &'static [&'static str] {
        &PATHS
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut record = scrape.report.record(&[]);
        let page_size = f64::from(host::page_size());
        for line in PATHS.iter().flat_map(|path| scrape.files.text(path).lines()) {
            // `TCP: inuse 4 orphan 0`
            let Some((protocol, pairs)) = line.split_once(':') else { continue };
            let mut words = pairs.split_ascii_whitespace();
            while let (Some(field), Some(value)) = (words.next(), words.next()) {
                let Some((_, help)) = FIELDS.iter().find(|known| known.0 == field) else {
                    continue;
                };
                // The kernel's sums over CPUs can dip below zero.
                let value = value.parse::<i64>().ok().map(|value| value as f64);
                let name = ["node_sockstat", protocol, field].join("_");
                record.gauge(&name, help, value);
                if field == "mem" {
                    let bytes = value.map(|pages| pages * page_size);
                    record.gauge(&(name + "_bytes"), "Bytes in a protocol's buffers.", bytes);
                }
            }
        }
    }
}
