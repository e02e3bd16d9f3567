//! The collectors, by the names that the config uses.

mod arp;
mod bonding;
mod columns;
mod conntrack;
mod cpu;
mod cpu_states;
mod cpufreq;
mod devices;
mod diskstats;
mod dmi;
mod edac;
mod entropy;
mod filefd;
mod filesystem;
mod hwmon;
mod infiniband;
mod interrupts;
mod kernel_hung;
mod loadavg;
mod mdadm;
mod meminfo;
mod netclass;
mod netdev;
mod netstat;
mod nfs;
mod nvme;
mod os;
mod power_supply;
mod pressure;
mod processes;
mod schedstat;
mod sockets;
mod sockstat;
mod softnet;
mod stat;
mod thermal_zone;
mod time;
mod timex;
mod udev;
mod uname;
mod utilization;
mod vmstat;
mod xfs;
mod zfs;

use devices::Devices;
use gaugebox_sdk::Report;
use kernel_files::Problems;

use crate::config::Config;
use crate::files::Files;

/// What one collector may add. It keeps a machine with very many of some thing from taking the
/// whole source past its default `max-series`.
const MOST_SERIES: usize = 40_000;

/// One call's input and output.
pub struct Scrape<'a> {
    pub config: &'a Config,
    pub files: &'a Files<'a>,
    pub scheduled: bool,
    /// It is set once a minute, when hardware and modules have been looked for.
    pub is_looking_around: bool,
    pub report: &'a mut Report,
    pub problems: &'a mut Problems,
}

pub trait Collector {
    /// The files that it finds in [`Scrape::files`].
    fn paths(&self) -> &'static [&'static str] {
        &[]
    }

    fn collect(&mut self, scrape: &mut Scrape);
}

/// A collector's name, a path without which it has nothing to report, and how it starts. One that
/// has several parts has a row for each.
pub type Row = (&'static str, Option<&'static str>, fn() -> Box<dyn Collector>);

#[rustfmt::skip]
pub const BY_DEFAULT: &[Row] = &[
    ("cpu", None, || Box::new(cpu::Cpu::restore())),
    ("cpu", None, || Devices::fixed(cpu_states::find_isolated)),
    ("cpu", Some(cpu_states::FIRST_ONLINE), || Devices::of_cpus(cpu_states::find_online)),
    ("cpu", Some(cpu_states::FIRST_THROTTLES), || Devices::of_cpus(cpu_states::find_throttles)),
    ("stat", None, || Box::new(stat::Stat)),
    ("meminfo", None, || Box::new(meminfo::Meminfo::default())),
    ("loadavg", None, || Box::new(loadavg::Loadavg)),
    ("vmstat", None, || Box::new(vmstat::Vmstat)),
    ("diskstats", None, || Box::new(diskstats::Diskstats::default())),
    ("netdev", None, || Box::new(netdev::Netdev::default())),
    ("filesystem", None, || Box::new(filesystem::Filesystem::default())),
    ("pressure", None, || Box::new(pressure::Pressures)),
    ("uname", None, || Box::new(uname::Uname)),
    ("time", None, || Box::new(time::Time::default())),
    ("timex", None, || Box::new(timex::Timex)),
    ("netstat", None, || Box::new(netstat::Netstat::default())),
    ("sockstat", None, || Box::new(sockstat::Sockstat)),
    ("softnet", None, || Box::new(softnet::Softnet)),
    ("netclass", None, || Box::new(netclass::Netclass::default())),
    ("bonding", None, || Box::new(bonding::Bonding)),
    ("conntrack", None, || Box::new(conntrack::Conntrack)),
    ("arp", None, || Box::new(arp::Arp)),
    ("udp_queues", None, || Box::new(sockets::UdpQueues::default())),
    ("filefd", None, || Box::new(filefd::Filefd)),
    ("entropy", None, || Box::new(entropy::Entropy)),
    ("schedstat", None, || Box::new(schedstat::Schedstat)),
    ("kernel_hung", Some(kernel_hung::PATH), || Box::new(kernel_hung::KernelHung)),
    ("mdadm", None, || Box::new(mdadm::Mdadm)),
    ("nfs", Some(nfs::DIRECTORY), || Box::new(nfs::Client)),
    ("nfsd", Some(nfs::DIRECTORY), || Box::new(nfs::Server)),
    ("xfs", Some(xfs::DIRECTORY), || Box::new(xfs::Xfs::default())),
    ("zfs", Some(zfs::DIRECTORY), || Box::new(zfs::Zfs::default())),
    ("os", None, || Devices::fixed(os::find)),
    ("dmi", Some(dmi::DIRECTORY), || Devices::fixed(dmi::find)),
    ("nvme", Some(nvme::DIRECTORY), || Devices::changing(nvme::find)),
    ("edac", Some(edac::DIRECTORY), || Devices::changing(edac::find)),
    ("hwmon", None, || Box::new(hwmon::Hwmon::default())),
    ("cpufreq", Some(cpufreq::OF_FIRST_CPU), || Devices::of_cpus(cpufreq::find)),
    ("thermal_zone", Some(thermal_zone::DIRECTORY), || Devices::changing(thermal_zone::find)),
    ("powersupplyclass", Some(power_supply::DIRECTORY), || Devices::changing(power_supply::find)),
    ("infiniband", Some(infiniband::DIRECTORY), || Devices::changing(infiniband::find)),
    ("utilization", None, || Box::new(utilization::Utilization::default())),
];

/// These cost much on a large machine.
pub const ON_REQUEST: &[Row] = &[
    ("processes", None, || Box::new(processes::Processes)),
    ("interrupts", None, || Box::new(interrupts::Interrupts)),
    ("tcpstat", None, || Box::new(sockets::TcpStates::default())),
];
