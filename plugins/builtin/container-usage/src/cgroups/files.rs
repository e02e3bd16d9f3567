//! What each cgroup file means, by cAdvisor's formulas. The files are parsed in the order given.

use kernel_files::{Pressure, lines, number, pick};

use super::layout::{Hierarchy, Layout};
use super::read::Reading;
use super::{block_io, memory_stat};
use crate::usage::Metric::{self, *};

pub struct File {
    pub name: &'static str,
    pub parse: fn(&str, &mut Reading),
}

const fn file(name: &'static str, parse: fn(&str, &mut Reading)) -> File {
    File { name, parse }
}

const V1_MEMORY: &[File] = &[
    file("memory.usage_in_bytes", |text, to| to.usage.set(Memory, number(text))),
    file("memory.use_hierarchy", |text, to| to.is_flat = number(text) == Some(0.0)),
    file("memory.stat", memory_stat::parse_v1),
    file("memory.max_usage_in_bytes", |text, to| to.usage.set(MemoryPeak, number(text))),
    file("memory.kmem.usage_in_bytes", |text, to| to.usage.set(KernelMemory, number(text))),
    file("memory.failcnt", |text, to| to.usage.set(MemoryFailures, number(text))),
    file("memory.limit_in_bytes", |text, to| to.usage.set(MemoryLimit, limit(text))),
    file("memory.memsw.limit_in_bytes", |text, to| to.usage.set(SwapLimit, limit(text))),
    file("memory.soft_limit_in_bytes", |text, to| to.usage.set(Reservation, limit(text))),
    file("memory.oom_control", |text, to| set(to, [OomKills], pick(text, ["oom_kill"]), 1.0)),
];

const V2_MEMORY: &[File] = &[
    file("memory.current", |text, to| to.usage.set(Memory, number(text))),
    file("memory.stat", memory_stat::parse_v2),
    file("memory.swap.current", |text, to| to.usage.set(Swap, number(text))),
    file("memory.peak", |text, to| to.usage.set(MemoryPeak, number(text))),
    file("memory.max", |text, to| to.usage.set(MemoryLimit, limit(text))),
    file("memory.swap.max", |text, to| to.usage.set(SwapLimit, limit(text))),
    file("memory.min", |text, to| to.usage.set(Reservation, limit(text))),
    file("memory.events", |text, to| {
        set(to, [HighEvents, MaxEvents, OomKills], pick(text, ["high", "max", "oom_kill"]), 1.0);
    }),
];

const V1_CPUACCT: &[File] = &[
    file("cpuacct.usage", |text, to| set(to, [CpuSeconds], [number(text)], 1e9)),
    file("cpuacct.stat", |text, to| {
        set(to, [CpuUser, CpuSystem], pick(text, ["user", "system"]), 100.0)
    }),
];

const V1_CPU: &[File] = &[
    file("cpu.cfs_quota_us", |text, to| to.usage.set(CpuQuota, number(text))),
    file("cpu.cfs_period_us", |text, to| to.usage.set(CpuPeriod, number(text))),
    file("cpu.shares", |text, to| to.usage.set(CpuShares, number(text))),
    file("cpu.stat", |text, to| throttling(text, to, "throttled_time", 1e9)),
];

const V2_CPU_LIMITS: &[File] = &[
    file("cpu.max", |text, to| {
        let mut fields = text.split_ascii_whitespace().map(number);
        set(to, [CpuQuota, CpuPeriod], [fields.next().flatten(), fields.next().flatten()], 1.0);
    }),
    file("cpu.weight", |text, to| {
        // A weight of 0 marks an idle group, which has no share to convert.
        let weight = number(text).filter(|&weight| weight >= 1.0);
        to.usage.set(
            CpuShares,
            weight.map(|weight| 2.0 + ((weight - 1.0) * 262_142.0 / 9999.0).floor()),
        );
    }),
];

pub const V2_CPU_USAGE: &[File] = &[file("cpu.stat", |text, to| {
    let micros = pick(text, ["usage_usec", "user_usec", "system_usec"]);
    set(to, [CpuSeconds, CpuUser, CpuSystem], micros, 1e6);
    throttling(text, to, "throttled_usec", 1e6);
})];

const PIDS: &[File] = &[
    file("pids.current", |text, to| to.usage.set(Threads, number(text))),
    file("pids.max", |text, to| to.usage.set(ThreadLimit, limit(text))),
];

/// The first with data counts. Which one that is depends on the kernel and its I/O scheduler.
const V1_BLKIO: &[File] = &[
    file("blkio.bfq.io_service_bytes_recursive", |text, to| {
        v1_bytes(text, to, &V1_BLKIO_COUNTS[0])
    }),
    file("blkio.io_service_bytes_recursive", |text, to| v1_bytes(text, to, &V1_BLKIO_COUNTS[1])),
    file("blkio.throttle.io_service_bytes_recursive", |text, to| {
        v1_bytes(text, to, &V1_BLKIO_COUNTS[2])
    }),
    file("blkio.throttle.io_service_bytes", |text, to| v1_bytes(text, to, &V1_BLKIO_COUNTS[3])),
];

pub const V1_BLKIO_COUNTS: &[File] = &[
    file("blkio.bfq.io_serviced_recursive", v1_counts),
    file("blkio.io_serviced_recursive", v1_counts),
    file("blkio.throttle.io_serviced_recursive", v1_counts),
    file("blkio.throttle.io_serviced", v1_counts),
];

const V2_IO: &[File] = &[file("io.stat", |text, to| to.usage.devices = block_io::parse_v2(text))];

const V2_PRESSURE: &[File] = &[
    file("cpu.pressure", |text, to| pressure(text, to, [CpuWaiting, CpuStalled])),
    file("memory.pressure", |text, to| pressure(text, to, [MemoryWaiting, MemoryStalled])),
    file("io.pressure", |text, to| pressure(text, to, [IoWaiting, IoStalled])),
];

const PROCESSES: &[File] = &[file("cgroup.procs", processes)];

/// Where a container's processes are when its own group has none: crun or Proxmox, and then systemd
/// or Docker inside it, each move them a level down.
pub const PROCESSES_BELOW: &[File] = &[
    file("container/cgroup.procs", processes),
    file("container/init.scope/cgroup.procs", any_process),
    file("ns/init.scope/cgroup.procs", any_process),
    file("ns/cgroup.procs", any_process),
    file("init.scope/cgroup.procs", any_process),
    file("init/cgroup.procs", any_process),
];

/// The files to read for a group that `is_in` some hierarchies. In a hybrid tree, v2 supplies what v1
/// does not.
pub fn of(
    layout: &Layout,
    is_in: impl Fn(Hierarchy) -> bool,
) -> impl Iterator<Item = (Hierarchy, &'static File)> {
    use Hierarchy::{Blkio, Cpu, Cpuacct, Pids, Unified};
    let either = |controller, v1, v2| match layout.mount(controller) {
        Some(_) => (controller, v1),
        None => (Unified, v2),
    };
    let sets = [
        either(Hierarchy::Memory, V1_MEMORY, V2_MEMORY),
        either(Cpu, V1_CPU, V2_CPU_LIMITS),
        // v2 counts CPU time even where the controller is v1's.
        if is_in(Cpuacct) { (Cpuacct, V1_CPUACCT) } else { (Unified, V2_CPU_USAGE) },
        either(Pids, PIDS, PIDS),
        either(Blkio, V1_BLKIO, V2_IO),
        (Unified, V2_PRESSURE),
        // Every hierarchy lists a group's processes, so the first that has the group will do.
        (Hierarchy::ALL.into_iter().find(|&each| is_in(each)).unwrap_or(Unified), PROCESSES),
    ];
    let present = sets.into_iter().filter(move |&(hierarchy, _)| is_in(hierarchy));
    present.flat_map(|(hierarchy, files)| files.iter().map(move |file| (hierarchy, file)))
}

pub fn set<const N: usize>(
    to: &mut Reading,
    metrics: [Metric; N],
    values: [Option<f64>; N],
    per_unit: f64,
) {
    for (metric, value) in metrics.into_iter().zip(values) {
        to.usage.set(metric, value.map(|value| value / per_unit));
    }
}

/// No limit is 0, as in cAdvisor. v2 writes it `max`, and v1 as a number near 2^63 or 2^64.
fn limit(text: &str) -> Option<f64> {
    const UNLIMITED: f64 = (1u64 << 62) as f64;
    match text.trim_ascii() {
        "max" => Some(0.0),
        text => number(text).map(|limit| if limit > UNLIMITED { 0.0 } else { limit }),
    }
}

fn throttling(text: &str, to: &mut Reading, time_key: &str, per_second: f64) {
    if to.usage.get(CpuQuota).is_some() {
        let [periods, throttled, time] = pick(text, ["nr_periods", "nr_throttled", time_key]);
        set(to, [Periods, ThrottledPeriods], [periods, throttled], 1.0);
        set(to, [ThrottledSeconds], [time], per_second);
    }
}

fn pressure(text: &str, to: &mut Reading, metrics: [Metric; 2]) {
    let Pressure { some, full } = Pressure::parse(text);
    set(to, metrics, [some, full], 1.0);
}

fn processes(text: &str, to: &mut Reading) {
    to.usage.set(Processes, Some(lines(text).count() as f64));
    any_process(text, to);
}

fn any_process(text: &str, to: &mut Reading) {
    // On v2 a process outside the reader's PID namespace is listed as 0.
    to.has_foreign_pids |= lines(text).any(|pid| pid == "0");
    to.pid =
        to.pid.or(lines(text).filter_map(|pid| pid.parse().ok()).filter(|&pid| pid != 0).min());
}

fn v1_bytes(text: &str, to: &mut Reading, counts: &'static File) {
    if to.usage.devices.is_empty() {
        to.usage.devices = block_io::parse_v1_bytes(text);
        to.follow_up = (!to.usage.devices.is_empty()).then_some(counts);
    }
}

fn v1_counts(text: &str, to: &mut Reading) {
    block_io::add_v1_counts(text, &mut to.usage.devices);
}
