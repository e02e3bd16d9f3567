//! What a container has used, whichever files it came from.

mod metrics;
mod report;

pub use metrics::Metric;
use metrics::{Kind, METRICS, NETWORK};
use serde::{Deserialize, Serialize};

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
    interfaces: Vec<(String, Vec<Option<f64>>)>,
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
        for ((ours, &theirs), metric) in self.values.iter_mut().zip(&other.values).zip(METRICS) {
            if counters_too || metric.kind != Kind::Counter {
                *ours = ours.or(theirs);
            }
        }
    }

    pub fn add_interface(&mut self, name: &str, columns: [f64; 16]) {
        self.interfaces
            .push((name.into(), NETWORK.map(|(column, ..)| Some(columns[column])).into()));
    }

    pub fn forget_interfaces(&mut self) {
        self.interfaces.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.devices.is_empty()
    }

    /// Takes over the counters and the peak of a newer reading, keeping those that it lacks.
    pub fn keep_totals_of(&mut self, newer: &Self) {
        self.values.resize(METRICS.len(), None);
        for ((kept, &new), metric) in self.values.iter_mut().zip(&newer.values).zip(METRICS) {
            if metric.kind != Kind::Gauge {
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

    /// The same for a reading that may be older or newer than the last.
    pub fn keep_larger_totals_of(&mut self, other: &Self) {
        self.values.resize(METRICS.len(), None);
        for ((kept, &new), metric) in self.values.iter_mut().zip(&other.values).zip(METRICS) {
            if metric.kind != Kind::Gauge && new > *kept {
                *kept = new;
            }
        }
        let moved = |usage: &Self| -> f64 {
            usage.devices.iter().flat_map(|device| &device.bytes).map(|(_, bytes)| bytes).sum()
        };
        if !other.devices.is_empty() && moved(other) >= moved(self) {
            self.devices.clone_from(&other.devices);
        }
        for (name, counters) in &other.interfaces {
            match self.interfaces.iter_mut().find(|(known, _)| known == name) {
                Some((_, kept)) if counters > kept => kept.clone_from(counters),
                Some(_) => {}
                None => self.interfaces.push((name.clone(), counters.clone())),
            }
        }
    }

    /// Whether it has a value for each of the other's.
    pub fn has_all_of(&self, other: &Self) -> bool {
        let has_value = |index: usize| self.values.get(index).is_some_and(Option::is_some);
        let has_device = |number: &str| self.devices.iter().any(|own| own.number == number);
        let has_interface = |name: &str| self.interfaces.iter().any(|(own, _)| own == name);
        other.values.iter().enumerate().all(|(index, value)| value.is_none() || has_value(index))
            && other.devices.iter().all(|device| has_device(&device.number))
            && other.interfaces.iter().all(|(name, _)| has_interface(name))
    }

    /// A total that may have grown since it was read is still a lower bound, but as a 0 it would say
    /// that nothing happened.
    pub fn unset_zeros_but_for(&mut self, settled: &Self) {
        let is_settled = |index: usize| settled.values.get(index).is_some_and(Option::is_some);
        let values = self.values.iter_mut().enumerate().filter(|(index, _)| !is_settled(*index));
        let operations = self.devices.iter_mut().flat_map(|device| {
            device.bytes.retain(|(_, bytes)| *bytes != 0.0);
            [&mut device.reads, &mut device.writes]
        });
        let traffic = self.interfaces.iter_mut().flat_map(|(_, counters)| counters);
        for value in values.map(|(_, value)| value).chain(operations).chain(traffic) {
            value.take_if(|value| *value == 0.0);
        }
    }
}
