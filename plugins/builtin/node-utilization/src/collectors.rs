//! The collectors, by the names that the config uses.

mod bonding;
mod conntrack;
mod cpu;
mod diskstats;
mod edac;
mod entropy;
mod filefd;
mod filesystem;
mod hwmon;
mod loadavg;
mod mdadm;
mod meminfo;
mod netclass;
mod netdev;
mod netstat;
mod pressure;
mod schedstat;
mod sockstat;
mod softnet;
mod stat;
mod time;
mod udev;
mod uname;
mod utilization;
mod vmstat;

use gaugebox_sdk::{Report, Result};
use kernel_files::Problems;

use crate::config::Config;
use crate::files::Files;

/// One call's input and output.
pub struct Scrape<'a> {
    pub config: &'a Config,
    pub files: &'a Files<'a>,
    pub scheduled: bool,
    pub report: &'a mut Report,
    pub problems: &'a mut Problems,
}

pub trait Collector {
    /// The files that it finds in [`Scrape::files`].
    fn paths(&self) -> &'static [&'static str];

    fn collect(&mut self, scrape: &mut Scrape);
}

type Start = fn() -> Box<dyn Collector>;

const ALL: [(&str, Start); 24] = [
    ("cpu", || Box::new(cpu::Cpu::restore())),
    ("stat", || Box::new(stat::Stat)),
    ("meminfo", || Box::new(meminfo::Meminfo::default())),
    ("loadavg", || Box::new(loadavg::Loadavg)),
    ("vmstat", || Box::new(vmstat::Vmstat)),
    ("diskstats", || Box::new(diskstats::Diskstats::default())),
    ("netdev", || Box::new(netdev::Netdev)),
    ("filesystem", || Box::new(filesystem::Filesystem)),
    ("pressure", || Box::new(pressure::Pressures)),
    ("uname", || Box::new(uname::Uname)),
    ("time", || Box::new(time::Time::default())),
    ("netstat", || Box::new(netstat::Netstat)),
    ("sockstat", || Box::new(sockstat::Sockstat)),
    ("softnet", || Box::new(softnet::Softnet)),
    ("netclass", || Box::new(netclass::Netclass::default())),
    ("bonding", || Box::new(bonding::Bonding)),
    ("conntrack", || Box::new(conntrack::Conntrack)),
    ("filefd", || Box::new(filefd::Filefd)),
    ("entropy", || Box::new(entropy::Entropy)),
    ("schedstat", || Box::new(schedstat::Schedstat)),
    ("mdadm", || Box::new(mdadm::Mdadm)),
    ("edac", || Box::new(edac::Edac::default())),
    ("hwmon", || Box::new(hwmon::Hwmon::default())),
    ("utilization", || Box::new(utilization::Utilization::default())),
];

/// Starts the named collectors, or all of them.
pub fn select(names: Option<&[String]>) -> Result<Vec<Box<dyn Collector>>> {
    let known = ALL.map(|(name, _)| name);
    if let Some(name) = names.into_iter().flatten().find(|name| !known.contains(&name.as_str())) {
        let known = known.join(", ");
        return Err(format!("config.collectors: no collector `{name}`; there are {known}").into());
    }
    let wanted = |name: &str| names.is_none_or(|names| names.iter().any(|wanted| wanted == name));
    Ok(ALL.iter().filter(|(name, _)| wanted(name)).map(|(_, start)| start()).collect())
}
