//! What a container has used, whichever files it came from, and the names that it is served under.

use gaugebox_sdk::{Record, Report};
use serde::{Deserialize, Serialize};

pub type Labels<'a> = [(&'a str, &'a str)];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Counter,
    /// A gauge that still means something when the container is gone.
    Peak,
    Gauge,
}

macro_rules! metrics {
    ($($variant:ident: $kind:ident $name:literal $help:literal,)*) => {
        /// Saved state holds values in this order, so new ones go at the end.
        #[derive(Clone, Copy)]
        pub enum Metric { $($variant),* }

        const METRICS: &[(Kind, &str, &str)] = &[$((Kind::$kind, $name, $help)),*];
    };
}

metrics! {
    CpuSeconds: Counter "container_cpu_usage_seconds_total" "CPU time used.",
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
}

/// Each is a column of `net/dev`, with its metric's name and help.
const NETWORK: [(usize, &str, &str); 8] = [
    (0, "container_network_receive_bytes_total", "Bytes received."),
    (1, "container_network_receive_packets_total", "Packets received."),
    (2, "container_network_receive_errors_total", "Bad packets received."),
    (3, "container_network_receive_packets_dropped_total", "Received packets that were dropped."),
    (8, "container_network_transmit_bytes_total", "Bytes sent."),
    (9, "container_network_transmit_packets_total", "Packets sent."),
    (10, "container_network_transmit_errors_total", "Errors while sending."),
    (11, "container_network_transmit_packets_dropped_total", "Packets dropped before sending."),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceIo {
    /// It is written `MAJOR:MINOR`.
    pub number: String,
    /// `/dev/NAME`, or empty if the name is not known.
    pub path: String,
    /// The key is the operation: `Read` and `Write`, and on cgroup v1 others that overlap them.
    pub bytes: Vec<(String, f64)>,
    pub reads: Option<f64>,
    pub writes: Option<f64>,
}

impl DeviceIo {
    fn bytes(&self, wanted: &str) -> Option<f64> {
        self.bytes.iter().find(|(operation, _)| operation == wanted).map(|&(_, bytes)| bytes)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Usage {
    values: Vec<Option<f64>>,
    pub devices: Vec<DeviceIo>,
    /// Counters in the order of [`NETWORK`].
    interfaces: Vec<(String, Vec<f64>)>,
}

impl Usage {
    pub fn get(&self, metric: Metric) -> Option<f64> {
        self.values.get(metric as usize).copied().flatten()
    }

    /// Sets a value, if there is one.
    pub fn set(&mut self, metric: Metric, value: Option<f64>) {
        if value.is_some() {
            self.values.resize(METRICS.len(), None);
            self.values[metric as usize] = value;
        }
    }

    pub fn unset(&mut self, metric: Metric) {
        if let Some(value) = self.values.get_mut(metric as usize) {
            *value = None;
        }
    }

    /// Takes the values that it lacks from another reading of the same container. A counter must
    /// always come from the same one, or it could fall.
    pub fn fill_in(&mut self, other: &Self, counters_too: bool) {
        self.values.resize(METRICS.len(), None);
        for ((ours, &theirs), &(kind, ..)) in self.values.iter_mut().zip(&other.values).zip(METRICS)
        {
            if counters_too || kind != Kind::Counter {
                *ours = ours.or(theirs);
            }
        }
    }

    pub fn add_interface(&mut self, name: &str, columns: [f64; 16]) {
        self.interfaces.push((name.into(), NETWORK.map(|(column, ..)| columns[column]).into()));
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.devices.is_empty()
    }

    /// Takes over the counters and the peak of a newer reading, keeping those that it lacks.
    pub fn keep_totals_of(&mut self, newer: &Self) {
        self.values.resize(METRICS.len(), None);
        for ((kept, &new), &(kind, ..)) in self.values.iter_mut().zip(&newer.values).zip(METRICS) {
            if kind != Kind::Gauge {
                *kept = new.or(*kept);
            }
        }
        if !newer.devices.is_empty() {
            self.devices.clone_from(&newer.devices);
        }
        if !newer.interfaces.is_empty() {
            self.interfaces.clone_from(&newer.interfaces);
        }
    }

    /// `add_more` gets the record that has just these labels, which is cheaper than a second one.
    pub fn report(
        &self,
        labels: &Labels,
        finished: bool,
        report: &mut Report,
        add_more: impl FnOnce(&mut Record),
    ) {
        let mut own = record(report, labels, &[], finished);
        for (&value, &(kind, name, help)) in self.values.iter().zip(METRICS).skip(1) {
            match kind {
                Kind::Counter => own.counter(name, help, value),
                Kind::Peak | Kind::Gauge => own.gauge(name, help, value),
            };
        }
        add_more(&mut own);
        // The first metric alone has a label of its own.
        let (_, name, help) = METRICS[Metric::CpuSeconds as usize];
        record(report, labels, &[("cpu", "total")], finished).counter(
            name,
            help,
            self.get(Metric::CpuSeconds),
        );

        for (interface, counters) in &self.interfaces {
            let mut record = record(report, labels, &[("interface", interface)], finished);
            for ((_, name, help), &value) in NETWORK.into_iter().zip(counters) {
                record.counter(name, help, value);
            }
        }
        self.report_devices(labels, finished, report);
    }

    fn report_devices(&self, labels: &Labels, finished: bool, report: &mut Report) {
        // Devices with no known name share a label set, so their counters are summed.
        let mut devices: Vec<&DeviceIo> = self.devices.iter().collect();
        devices.sort_by_key(|device| &device.path);
        for alike in devices.chunk_by(|a, b| a.path == b.path) {
            let sum = |of: fn(&DeviceIo) -> Option<f64>| {
                alike.iter().filter_map(|device| of(device)).reduce(|a, b| a + b)
            };
            record(report, labels, &[("device", &alike[0].path)], finished)
                .counter(
                    "container_fs_reads_bytes_total",
                    "Bytes read.",
                    sum(|io| io.bytes("Read")),
                )
                .counter(
                    "container_fs_writes_bytes_total",
                    "Bytes written.",
                    sum(|io| io.bytes("Write")),
                )
                .counter("container_fs_reads_total", "Reads completed.", sum(|io| io.reads))
                .counter("container_fs_writes_total", "Writes completed.", sum(|io| io.writes));
        }
        for device in devices {
            let (major, minor) = device.number.split_once(':').unwrap_or_default();
            for (operation, bytes) in &device.bytes {
                let extra = [
                    ("device", &*device.path),
                    ("major", major),
                    ("minor", minor),
                    ("operation", operation),
                ];
                record(report, labels, &extra, finished).counter(
                    "container_blkio_device_usage_total",
                    "Bytes moved, by operation.",
                    *bytes,
                );
            }
        }
    }
}

fn record<'r>(
    report: &'r mut Report,
    labels: &Labels,
    extra: &Labels,
    finished: bool,
) -> Record<'r> {
    let labels = [labels, extra].concat();
    if finished { report.finished_record(&labels) } else { report.record(&labels) }
}
