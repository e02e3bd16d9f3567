use super::{Collector, Scrape};

const NETSTAT: &str = "/proc/1/net/netstat";
const SNMP: &str = "/proc/1/net/snmp";
const SNMP6: &str = "/proc/1/net/snmp6";

pub struct Netstat;

impl Collector for Netstat {
    fn paths(&self) -> &'static [&'static str] {
        &[NETSTAT, SNMP, SNMP6]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut record = scrape.report.record(&[]);
        let mut add = |protocol: &str, field: &str, value: &str| {
            if is_served(protocol, field) {
                let name = ["node_netstat", protocol, field].join("_");
                let help = "A field of the kernel's statistics for a network protocol.";
                record.untyped(&name, help, kernel_files::number(value));
            }
        };
        for path in [NETSTAT, SNMP] {
            // Each protocol has a line of names, and then one of values.
            let mut rows = scrape.files.text(path).lines().filter_map(|line| line.split_once(':'));
            let mut header = rows.next();
            while let (Some((protocol, fields)), Some(row)) = (header, rows.next()) {
                if row.0 != protocol {
                    header = Some(row);
                    continue;
                }
                let values = row.1.split_ascii_whitespace();
                for (field, value) in fields.split_ascii_whitespace().zip(values) {
                    add(protocol, field, value);
                }
                header = rows.next();
            }
        }
        for line in scrape.files.text(SNMP6).lines() {
            // `Icmp6InMsgs 3` is the field `InMsgs` of `Icmp6`.
            if let Some((key, value)) = line.split_once([' ', '\t'])
                && let Some(six) = key.find('6')
            {
                add(&key[..=six], &key[six + 1..], value);
            }
        }
    }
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
