//! A real node_exporter, to compare with.

use std::path::Path;
use std::process::Command;

use super::Server;

/// The collectors of CPU, memory, disks and traffic, which node_exporter has too.
pub const CORE_COLLECTORS: [&str; 11] = [
    "cpu",
    "stat",
    "meminfo",
    "loadavg",
    "vmstat",
    "diskstats",
    "netdev",
    "filesystem",
    "pressure",
    "uname",
    "time",
];

/// The others that both run by default.
#[rustfmt::skip]
pub const FURTHER_COLLECTORS: [&str; 26] = [
    "netstat", "sockstat", "softnet", "netclass", "bonding", "conntrack", "filefd", "entropy",
    "schedstat", "mdadm", "edac", "hwmon", "timex", "arp", "udp_queues", "cpufreq", "thermal_zone",
    "powersupplyclass", "os", "dmi", "nvme", "nfs", "nfsd", "xfs", "zfs", "infiniband",
];

pub fn node_exporter(program: &Path, collectors: &[&str], root: &Path) -> Server {
    Server::start(&mut node_exporter_command(program, collectors, root, "127.0.0.1:0"))
}

/// Runs it on these collectors, leaving out the devices and mounts that its authors do
/// by default. Debian's build has other defaults.
pub fn node_exporter_command(
    program: &Path,
    collectors: &[&str],
    root: &Path,
    address: &str,
) -> Command {
    let mut command = Command::new(program);
    command.args([
        &format!("--web.listen-address={address}"),
        "--web.disable-exporter-metrics",
        "--collector.disable-defaults",
    ]);
    command.arg("--path.procfs").arg(root.join("proc")).arg("--path.sysfs").arg(root.join("sys"));
    command.arg("--path.rootfs").arg(root).arg("--path.udev.data").arg(root.join("run/udev/data"));
    command.args(collectors.iter().map(|name| format!("--collector.{name}"))).args([
        r"--collector.diskstats.device-exclude=^(z?ram|loop|fd|(h|s|v|xv)d[a-z]|nvme\d+n\d+p)\d+$",
        "--collector.filesystem.mount-points-exclude=^/(dev|proc|run/credentials/.+|sys|var/lib/docker/.+|var/lib/containers/storage/.+)($|/)",
        "--collector.netdev.device-exclude=^$",
    ]);
    command
}
