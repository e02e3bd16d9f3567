//! Puts a container's values into a report.

use gaugebox_sdk::{Record, Report};

use super::metrics::{Kind, METRICS, NETWORK, Served};
use super::{DeviceIo, Usage};

type Labels<'a> = [(&'a str, &'a str)];

impl Usage {
    /// `add_more` gets the record that has just these labels, which is cheaper than a second one.
    pub fn report(
        &self,
        labels: &Labels,
        finished: bool,
        report: &mut Report,
        add_more: impl FnOnce(&mut Record),
    ) {
        let add = |record: &mut Record, metric: &Served, value: Option<f64>| {
            match metric.kind {
                Kind::Counter => record.counter(metric.name, metric.help, value),
                Kind::Peak | Kind::Gauge => record.gauge(metric.name, metric.help, value),
            };
        };
        let values = || METRICS.iter().zip(&self.values).filter(|(_, value)| value.is_some());
        let mut own = record(report, labels, &[], finished);
        for (metric, &value) in values().filter(|(metric, _)| metric.labels.is_empty()) {
            add(&mut own, metric, value);
        }
        add_more(&mut own);
        for (metric, &value) in values().filter(|(metric, _)| !metric.labels.is_empty()) {
            add(&mut record(report, labels, metric.labels, finished), metric, value);
        }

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
