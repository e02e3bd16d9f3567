//! Takes a report apart to be stored, and puts it together again.

use super::{RawRecord, RawReport, Report, Rules, Validator};

impl Report {
    pub fn to_raw(&self) -> RawReport {
        let mut raw = RawReport::default();
        for labels in &self.records {
            let labels = labels.iter().map(|(name, value)| (name.into(), value.into())).collect();
            raw.records.push(RawRecord { labels, metrics: Vec::new(), finished: false });
        }
        for family in &self.families {
            raw.help.extend(family.help.as_deref().map(|help| (family.name.clone(), help.into())));
            for sample in &family.samples {
                let metric = (family.name.clone(), sample.value.clone());
                raw.records[sample.record].metrics.push(metric);
            }
        }
        raw
    }

    /// It is validated again, as a file is trusted no more than a plugin is. The operator's labels
    /// and filters were applied before it was stored.
    pub fn from_stored(raw: RawReport) -> Option<Self> {
        let rules = Rules { max_series: usize::MAX, ..Rules::default() };
        Validator::default().validate(raw, &rules).live.ok()
    }
}
