//! The collectors, by the names that the config uses.

mod cpu;
mod diskstats;
mod filesystem;
mod loadavg;
mod meminfo;
mod netdev;
mod pressure;
mod stat;
mod time;
mod udev;
mod uname;
mod utilization;
mod vmstat;

use gaugebox_sdk::{Report, Result};
use kernel_files::Problems;

use crate::files::Files;

/// One call's input and output.
pub struct Scrape<'a> {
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

const ALL: [(&str, Start); 12] = [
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
