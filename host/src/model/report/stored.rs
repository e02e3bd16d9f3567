//! Takes a report apart to be stored, and puts it together again.

use serde::{Deserialize, Serialize};

use super::{RawReport, Report, Rules, Validator, Value};

/// Finished records are stored as these types stand, so a change to them is a new version of their
/// log.
#[derive(Serialize, Deserialize)]
pub struct StoredReport {
    help: Vec<(String, String)>,
    records: Vec<StoredRecord>,
}

#[derive(Serialize, Deserialize)]
struct StoredRecord {
    labels: Vec<(String, String)>,
    metrics: Vec<(String, Value)>,
}

impl Report {
    pub fn to_stored(&self) -> StoredReport {
        let layout = &*self.layout;
        let mut records = Vec::new();
        for labels in &layout.records {
            let labels = labels.iter().map(|(name, value)| (name.into(), value.into())).collect();
            records.push(StoredRecord { labels, metrics: Vec::new() });
        }
        for (sample, value) in layout.samples.iter().zip(&self.values) {
            let name = layout.families[sample.family].name.clone();
            records[sample.record].metrics.push((name, value.clone()));
        }
        let help = layout.families.iter().filter_map(|family| {
            family.help.as_deref().map(|help| (family.name.clone(), help.into()))
        });
        StoredReport { help: help.collect(), records }
    }

    /// It is validated again, as a file is trusted no more than a plugin is. The operator's labels
    /// and filters were applied before it was stored.
    pub fn from_stored(stored: StoredReport) -> Option<Self> {
        let mut raw = RawReport { help: stored.help, ..RawReport::default() };
        for record in stored.records {
            raw.live.add(record.labels, record.metrics);
        }
        Validator::with_rules(Rules::none()).validate(raw).live.ok()
    }
}
