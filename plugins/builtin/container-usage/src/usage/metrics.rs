//! The names that a container's values are served under.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Counter,
    /// A gauge that still means something when the container is gone.
    Peak,
    Gauge,
}

pub struct Served {
    pub kind: Kind,
    pub name: &'static str,
    /// Those that it has besides the container's.
    pub labels: &'static [(&'static str, &'static str)],
    pub help: &'static str,
}

macro_rules! metrics {
    ($($variant:ident: $kind:ident $name:literal $([$($label:ident = $value:literal),*])? $help:literal,)*) => {
        /// Saved state holds values in this order, so new ones go at the end.
        #[derive(Clone, Copy)]
        pub enum Metric { $($variant),* }

        pub const METRICS: &[Served] = &[$(Served {
            kind: Kind::$kind,
            name: $name,
            labels: &[$($((stringify!($label), $value)),*)?],
            help: $help,
        }),*];
    };
}

metrics! {
    CpuSeconds: Counter "container_cpu_usage_seconds_total" [cpu = "total"] "CPU time used.",
    CpuUser: Counter "container_cpu_user_seconds_total" "CPU time used in user mode.",
    CpuSystem: Counter "container_cpu_system_seconds_total" "CPU time used in the kernel.",
    Periods: Counter "container_cpu_cfs_periods_total" "Quota periods in which it ran.",
    ThrottledPeriods: Counter "container_cpu_cfs_throttled_periods_total" "Periods in which it used up its quota.",
    ThrottledSeconds: Counter "container_cpu_cfs_throttled_seconds_total" "Time held back by its quota.",
    CpuQuota: Gauge "container_spec_cpu_quota" "Microseconds of CPU allowed in each period.",
    CpuPeriod: Gauge "container_spec_cpu_period" "Microseconds in a quota period.",
    CpuShares: Gauge "container_spec_cpu_shares" "CPU weight, on the scale of cgroup v1.",
    Memory: Gauge "container_memory_usage_bytes" "Memory charged to it, with all cache.",
    WorkingSet: Gauge "container_memory_working_set_bytes" "Memory charged to it, less inactive cache.",
    Rss: Gauge "container_memory_rss" "Bytes of anonymous memory; for a tree of processes, all that is resident.",
    Cache: Gauge "container_memory_cache" "Bytes of page cache.",
    MappedFile: Gauge "container_memory_mapped_file" "Bytes of mapped files.",
    Swap: Gauge "container_memory_swap" "Bytes of swap.",
    MemoryPeak: Peak "container_memory_max_usage_bytes" "The most memory that the kernel ever charged to it.",
    MemoryFailures: Counter "container_memory_failcnt" "Times that it reached its memory limit.",
    HighEvents: Counter "container_memory_events_high_total" "Times that it passed memory.high.",
    MaxEvents: Counter "container_memory_events_max_total" "Times that it reached memory.max.",
    MemoryLimit: Gauge "container_spec_memory_limit_bytes" "Memory limit; 0 for none.",
    SwapLimit: Gauge "container_spec_memory_swap_limit_bytes" "Swap limit (with memory, on cgroup v1); 0 for none.",
    Reservation: Gauge "container_spec_memory_reservation_limit_bytes" "Memory reserved for it; 0 for none.",
    OomKills: Counter "container_oom_events_total" "Processes killed for lack of memory.",
    Processes: Gauge "container_processes" "Processes in it.",
    Threads: Gauge "container_threads" "Threads in it.",
    ThreadLimit: Gauge "container_threads_max" "Thread limit; 0 for none.",
    CpuWaiting: Counter "container_pressure_cpu_waiting_seconds_total" "Time that some task waited for a CPU.",
    CpuStalled: Counter "container_pressure_cpu_stalled_seconds_total" "Time that all tasks waited for a CPU.",
    MemoryWaiting: Counter "container_pressure_memory_waiting_seconds_total" "Time that some task waited for memory.",
    MemoryStalled: Counter "container_pressure_memory_stalled_seconds_total" "Time that all tasks waited for memory.",
    IoWaiting: Counter "container_pressure_io_waiting_seconds_total" "Time that some task waited for I/O.",
    IoStalled: Counter "container_pressure_io_stalled_seconds_total" "Time that all tasks waited for I/O.",
    Virtual: Gauge "container_memory_virtual_bytes" "Address space of its processes.",
    KernelMemory: Gauge "container_memory_kernel_usage" "Bytes of the kernel's own memory.",
    ActiveFile: Gauge "container_memory_total_active_file_bytes" "Page cache that was used lately.",
    InactiveFile: Gauge "container_memory_total_inactive_file_bytes" "Page cache that was not used lately.",
    DirtyFile: Gauge "container_memory_file_dirty_bytes" "Page cache that is yet to be written.",
    WritebackFile: Gauge "container_memory_file_writeback_bytes" "Page cache that is being written.",
    HugePages: Gauge "container_memory_anon_hugepages_bytes" "Anonymous memory in transparent huge pages.",
    ScannedPages: Counter "container_memory_pgscan_total" "Pages looked at for reclaim.",
    ReclaimedPages: Counter "container_memory_pgsteal_total" "Pages reclaimed.",
    AnonymousRefaults: Counter "container_memory_workingset_refault_anon_total" "Anonymous pages needed again after reclaim.",
    FileRefaults: Counter "container_memory_workingset_refault_file_total" "File pages needed again after reclaim.",
    Faults: Counter "container_memory_failures_total" [failure_type = "pgfault", scope = "container"] "Page faults.",
    MajorFaults: Counter "container_memory_failures_total" [failure_type = "pgmajfault", scope = "container"] "Page faults.",
    FaultsBelow: Counter "container_memory_failures_total" [failure_type = "pgfault", scope = "hierarchy"] "Page faults.",
    MajorFaultsBelow: Counter "container_memory_failures_total" [failure_type = "pgmajfault", scope = "hierarchy"] "Page faults.",
}

/// Each is a column of `net/dev`, with its metric's name and help.
pub const NETWORK: [(usize, &str, &str); 8] = [
    (0, "container_network_receive_bytes_total", "Bytes received."),
    (1, "container_network_receive_packets_total", "Packets received."),
    (2, "container_network_receive_errors_total", "Bad packets received."),
    (3, "container_network_receive_packets_dropped_total", "Received packets that were dropped."),
    (8, "container_network_transmit_bytes_total", "Bytes sent."),
    (9, "container_network_transmit_packets_total", "Packets sent."),
    (10, "container_network_transmit_errors_total", "Errors while sending."),
    (11, "container_network_transmit_packets_dropped_total", "Packets dropped before sending."),
];
