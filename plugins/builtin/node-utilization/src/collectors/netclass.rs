//! Each network interface's state and settings.
//!
//! These take 22 files an interface, and a node can have hundreds. So each call reads only four
//! that change with the link, and the rest when one of those has changed, or after a minute.

use gaugebox_sdk::Report;
use gaugebox_sdk::host::{self, DirEntry};

use super::{Collector, Scrape, netdev};
use crate::files::Lease;
use crate::sysfs;

const DIRECTORY: &str = "/sys/class/net";

/// A file, with its metric and help. One with no metric is a label of `node_network_info`.
#[rustfmt::skip]
const ATTRIBUTES: [(&str, &str, &str); 22] = [
    ("operstate", "", ""),
    ("flags", "node_network_flags", "An interface's IFF_ flags, as a number."),
    ("carrier_changes", "node_network_carrier_changes_total", "Times that the carrier came or went."),
    ("ifindex", "node_network_iface_id", "An interface's index."),
    ("address", "", ""),
    ("broadcast", "", ""),
    ("duplex", "", ""),
    ("ifalias", "", ""),
    ("addr_assign_type", "node_network_address_assign_type", "0 for a permanent address, 1 random, 2 borrowed, 3 set."),
    ("carrier", "node_network_carrier", "1 if the link has a carrier."),
    ("carrier_down_count", "node_network_carrier_down_changes_total", "Times that the carrier went."),
    ("carrier_up_count", "node_network_carrier_up_changes_total", "Times that the carrier came."),
    ("dev_id", "node_network_device_id", "Tells apart interfaces that share an address."),
    ("dormant", "node_network_dormant", "1 if the link waits for something, such as 802.1X."),
    ("iflink", "node_network_iface_link", "The index of the interface that it sends through."),
    ("link_mode", "node_network_iface_link_mode", "1 if a program decides when the link is up."),
    ("mtu", "node_network_mtu_bytes", "The largest packet that it sends."),
    ("name_assign_type", "node_network_name_assign_type", "How it got its name, as a NET_NAME_ number."),
    ("netdev_group", "node_network_net_dev_group", "The group that an interface is in."),
    ("speed", "node_network_speed_bytes", "The link's bytes a second; negative if unknown."),
    ("tx_queue_len", "node_network_transmit_queue_length", "Packets that the send queue can hold."),
    ("type", "node_network_protocol_type", "The kind of link, as an ARPHRD_ number."),
];
/// How many of them, from the first, are read on each call. The index tells of an interface that
/// was made again under its old name.
const WATCHED: usize = 4;
const IFF_UP: u64 = 1;

struct Interface {
    entry: DirEntry,
    /// One for each of [`ATTRIBUTES`], empty if it could not be read.
    values: [String; ATTRIBUTES.len()],
    lease: Lease,
}

#[derive(Default)]
pub struct Netclass {
    /// These are in name order.
    interfaces: Vec<Interface>,
}

impl Collector for Netclass {
    fn collect(&mut self, scrape: &mut Scrape) {
        if scrape.is_looking_around || !self.knows_each_interface(scrape) {
            let mut listing = scrape.problems.note(host::list_dir(DIRECTORY)).unwrap_or_default();
            listing.retain(|entry| !scrape.config.exclude_interfaces.matches(&entry.name));
            self.keep_to(listing);
        }

        let mut paths = Vec::new();
        self.interfaces
            .iter()
            .for_each(|interface| interface.add_paths(&ATTRIBUTES[..WATCHED], &mut paths));
        let mut reads = sysfs::read(&paths).into_iter();
        let mut stale = Vec::new();
        for interface in &mut self.interfaces {
            let mut is_stale = interface.lease.is_over();
            for (value, read) in interface.values[..WATCHED].iter_mut().zip(&mut reads) {
                let now = scrape.problems.note(read).unwrap_or_default();
                is_stale |= now != *value;
                *value = now;
            }
            if is_stale {
                stale.push(interface);
            }
        }

        paths.clear();
        stale.iter().for_each(|interface| interface.add_paths(&ATTRIBUTES[WATCHED..], &mut paths));
        let mut reads = sysfs::read(&paths).into_iter();
        for interface in stale {
            interface.lease = Lease::start();
            for (value, read) in interface.values[WATCHED..].iter_mut().zip(&mut reads) {
                interface.lease.mind(&read);
                *value = scrape.problems.note(read).unwrap_or_default();
            }
        }
        self.interfaces.iter().for_each(|interface| interface.describe(scrape.report));
    }
}

impl Netclass {
    /// A listing has the host follow each interface's link. It is spared if `netdev` is on, and its
    /// file has just the interfaces that were last listed.
    fn knows_each_interface(&self, scrape: &Scrape) -> bool {
        let names = kernel_files::interface_names(scrape.files.text(netdev::PATH));
        let mut names: Vec<&str> =
            names.filter(|name| !scrape.config.exclude_interfaces.matches(name)).collect();
        names.sort();
        let known = self.interfaces.iter().map(|interface| interface.entry.name.as_str());
        !names.is_empty() && known.eq(names)
    }

    /// Keeps what is known of the listed interfaces. One that was made again has a new inode.
    fn keep_to(&mut self, listing: Vec<DirEntry>) {
        let mut known = std::mem::take(&mut self.interfaces).into_iter().peekable();
        for entry in listing.into_iter().filter(|entry| entry.is_dir) {
            while known.next_if(|interface| interface.entry.name < entry.name).is_some() {}
            let same = known.next_if(|interface| interface.entry.name == entry.name);
            self.interfaces.push(match same {
                Some(same) if same.entry.inode == entry.inode => same,
                _ => Interface { entry, values: Default::default(), lease: Lease::default() },
            });
        }
    }
}

impl Interface {
    fn add_paths(&self, attributes: &[(&str, &str, &str)], paths: &mut Vec<String>) {
        for (file, ..) in attributes {
            paths.push([DIRECTORY, &self.entry.name, file].join("/"));
        }
    }

    fn describe(&self, report: &mut Report) {
        let operstate = &self.values[0];
        // It went after the listing.
        if operstate.is_empty() {
            return;
        }
        let mut labels = vec![("device", self.entry.name.as_str())];
        let mut admin_state = "unknown";
        let mut record = report.record(&labels);
        record.gauge("node_network_up", "1 if `operstate` is up.", f64::from(operstate == "up"));
        for (&(file, name, help), text) in ATTRIBUTES.iter().zip(&self.values) {
            if name.is_empty() {
                labels.push((file, text.trim_ascii()));
                continue;
            }
            let value = match text.strip_prefix("0x") {
                Some(digits) => kernel_files::hexadecimal(digits),
                None => text.parse::<i64>().ok().map(|value| value as f64),
            };
            if let ("flags", Some(flags)) = (file, value) {
                admin_state = if flags as u64 & IFF_UP == 0 { "down" } else { "up" };
            }
            match file {
                "speed" => record.gauge(name, help, value.map(|megabits| megabits * 125_000.0)),
                _ if name.ends_with("_total") => record.counter(name, help, value),
                _ => record.gauge(name, help, value),
            };
        }
        labels.push(("adminstate", admin_state));
        report.record(&labels).gauge("node_network_info", "An interface, in labels.", 1.0);
    }
}
