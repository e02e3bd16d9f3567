use kernel_files::{lines, number};

use super::{Collector, Scrape};

const NETSTAT: &str = "/proc/1/net/netstat";
const SNMP: &str = "/proc/1/net/snmp";
const SNMP6: &str = "/proc/1/net/snmp6";
const HELP: &str = "A field of the kernel's statistics for a network protocol.";

/// Of some 400 fields a few dozen are served, so where those are is worked out once.
#[derive(Default)]
pub struct Netstat {
    /// One for each protocol that the last call met, in that order.
    headers: Vec<Header>,
}

/// A protocol's line of names.
struct Header {
    line: String,
    /// Each served field's metric, after how many columns there are between it and the last.
    metrics: Vec<(usize, String)>,
}

impl Header {
    fn parse(line: &str) -> Self {
        let (protocol, fields) = line.split_once(':').unwrap_or_default();
        let mut metrics = Vec::new();
        let mut skipped = 0;
        for field in fields.split_ascii_whitespace() {
            match metric(protocol, field) {
                Some(name) => metrics.push((std::mem::take(&mut skipped), name)),
                None => skipped += 1,
            }
        }
        Self { line: line.into(), metrics }
    }
}

impl Collector for Netstat {
    fn paths(&self) -> &'static [&'static str] {
        &[NETSTAT, SNMP, SNMP6]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut record = scrape.report.record(&[]);
        let mut earlier = std::mem::take(&mut self.headers).into_iter();
        let texts = [NETSTAT, SNMP].map(|path| scrape.files.text(path));
        for (names, values) in texts.into_iter().flat_map(protocols) {
            let same = earlier.next().filter(|header| header.line == names);
            let header = same.unwrap_or_else(|| Header::parse(names));
            let mut values = values.split_ascii_whitespace();
            for (skipped, name) in &header.metrics {
                record.untyped(name, HELP, values.nth(*skipped).and_then(number));
            }
            self.headers.push(header);
        }
        for (name, value) in lines(scrape.files.text(SNMP6)).filter_map(ipv6_metric) {
            record.untyped(&name, HELP, number(value));
        }
    }
}

/// Each protocol has a line of names, and then one of values. This gives the whole of the first,
/// and the second after its colon.
fn protocols(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rows = lines(text).filter_map(|line| Some((line, line.split_once(':')?))).peekable();
    std::iter::from_fn(move || {
        loop {
            let (names, (protocol, _)) = rows.next()?;
            if let Some((_, (_, values))) = rows.next_if(|(_, (next, _))| *next == protocol) {
                return Some((names, values));
            }
        }
    })
}

/// `Icmp6InMsgs 3` is the field `InMsgs` of `Icmp6`.
fn ipv6_metric(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_at(line.bytes().position(|byte| matches!(byte, b' ' | b'\t'))?);
    let (protocol, field) = key.split_at(key.bytes().position(|byte| byte == b'6')? + 1);
    Some((metric(protocol, field)?, value))
}

fn metric(protocol: &str, field: &str) -> Option<String> {
    is_served(protocol, field).then(|| ["node_netstat", protocol, field].join("_"))
}

/// The fields that node_exporter serves by default.
fn is_served(protocol: &str, field: &str) -> bool {
    matches!(
        (protocol, field),
        (_, "InErrors" | "InErrs")
            | ("Ip", "Forwarding")
            | ("Ip6" | "IpExt", "InOctets" | "OutOctets")
            | ("Icmp" | "Icmp6", "InMsgs" | "OutMsgs")
            | ("TcpExt", "TCPSynRetrans" | "TCPTimeouts" | "TCPOFOQueue" | "TCPRcvQDrop")
            | ("Tcp", "ActiveOpens" | "PassiveOpens" | "CurrEstab")
            | ("Tcp", "InSegs" | "OutSegs" | "OutRsts" | "RetransSegs")
            | ("Udp" | "Udp6", "InDatagrams" | "OutDatagrams" | "NoPorts")
            | ("Udp" | "Udp6", "RcvbufErrors" | "SndbufErrors")
    ) || (protocol == "TcpExt" && (field.starts_with("Listen") || field.starts_with("Syncookies")))
}
