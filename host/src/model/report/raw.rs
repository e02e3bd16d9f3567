//! A report as a plugin gave it, with its names apart from its values. Nothing in it is checked yet.

use std::sync::Arc;

use super::Value;

#[derive(Debug, Default)]
pub struct RawReport {
    pub live: RawRecords,
    pub finished: RawRecords,
    /// Each entry is a metric's name and its help.
    pub help: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Default)]
pub struct RawRecords {
    names: Arc<Names>,
    /// There is one for each metric's name.
    values: Vec<Value>,
}

/// The labels and metric names of some records, end to end. As a rule they are those of the call
/// before, and in this form it is quick to see that.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    records: Vec<RecordSize>,
    /// Record by record, each label's name and value, and then each metric's name.
    text: String,
    /// The length of each of those words.
    lengths: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordSize {
    pub labels: u32,
    pub metrics: u32,
}

impl RecordSize {
    fn words(self) -> usize {
        2 * self.labels as usize + self.metrics as usize
    }
}

impl Names {
    /// The error says how the three do not fit together.
    pub fn new(records: Vec<RecordSize>, text: String, lengths: Vec<u32>) -> Result<Self, String> {
        let words: usize = records.iter().map(|record| record.words()).sum();
        if words != lengths.len() {
            return Err(format!("its records have {words} words, and {} lengths", lengths.len()));
        }
        let cut = |rest, &length| Some(str::split_at_checked(rest, length as usize)?.1);
        match lengths.iter().try_fold(&*text, cut) {
            Some("") => Ok(Self { records, text, lengths }),
            _ => Err("its lengths do not cut its whole text into words of UTF-8".into()),
        }
    }

    /// How much memory it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.records) + self.text.len() + size_of_val(&*self.lengths)
    }

    /// How much memory it would take with each word apart, as it does while it is validated.
    pub fn bytes_apart(&self) -> usize {
        self.bytes() + size_of::<String>() * self.lengths.len()
    }

    /// Gives each record's labels, and its metrics' names.
    pub fn for_each_record<'a>(&'a self, mut visit: impl FnMut(&[(&'a str, &'a str)], &[&'a str])) {
        let mut rest = &*self.text;
        let mut words = self.lengths.iter().map(|&length| {
            let word;
            (word, rest) = rest.split_at(length as usize);
            word
        });
        let mut labels = Vec::new();
        let mut metrics = Vec::new();
        for record in &self.records {
            labels.clear();
            labels.extend((0..record.labels).filter_map(|_| words.next().zip(words.next())));
            metrics.clear();
            metrics.extend(words.by_ref().take(record.metrics as usize));
            visit(&labels, &metrics);
        }
    }

    pub fn has_metric(&self, is_wanted: impl Fn(&str) -> bool) -> bool {
        let mut is_found = false;
        self.for_each_record(|_, names| {
            is_found = is_found || names.iter().any(|name| is_wanted(name));
        });
        is_found
    }

    fn add_word(&mut self, word: &str) {
        self.text.push_str(word);
        // No guest's memory, and no file that the host reads, holds a longer one.
        self.lengths.push(word.len() as u32);
    }
}

impl RawRecords {
    /// The error says how the two do not fit together.
    pub fn new(names: Arc<Names>, values: Vec<Value>) -> Result<Self, String> {
        let metrics: usize = names.records.iter().map(|record| record.metrics as usize).sum();
        match metrics == values.len() {
            true => Ok(Self { names, values }),
            false => Err(format!("it has {metrics} metrics, and {} values", values.len())),
        }
    }

    pub fn names(&self) -> &Arc<Names> {
        &self.names
    }

    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Adds a record.
    pub fn add(
        &mut self,
        labels: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
        metrics: impl IntoIterator<Item = (impl AsRef<str>, Value)>,
    ) {
        let names = Arc::make_mut(&mut self.names);
        let mut size = RecordSize { labels: 0, metrics: 0 };
        for (name, value) in labels {
            names.add_word(name.as_ref());
            names.add_word(value.as_ref());
            size.labels += 1;
        }
        for (name, value) in metrics {
            names.add_word(name.as_ref());
            self.values.push(value);
            size.metrics += 1;
        }
        names.records.push(size);
    }

    pub fn with_label_values(&self, rewrite: impl Fn(&str) -> String) -> Self {
        let mut rewritten = Self::default();
        let mut values = self.values.iter().cloned();
        self.names.for_each_record(|labels, names| {
            let labels = labels.iter().map(|(name, value)| (name, rewrite(value)));
            rewritten.add(labels, names.iter().zip(&mut values));
        });
        rewritten
    }

    /// All its words end to end. What this lacks is in none of them.
    pub fn text(&self) -> &str {
        &self.names.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_that_do_not_fit_together_are_refused() {
        let names = |labels, text: &str, lengths: &[u32]| {
            Names::new(vec![RecordSize { labels, metrics: 1 }], text.into(), lengths.into())
        };
        assert!(names(u32::MAX, "aéup", &[1, 2, 2]).is_err());
        for lengths in [&[1, 2][..], &[1, 2, 1], &[1, 2, 3], &[1, 1, 3], &[u32::MAX; 3]] {
            assert!(names(1, "aéup", lengths).is_err(), "{lengths:?}");
        }

        let sound = Arc::new(names(1, "aéup", &[1, 2, 2]).unwrap());
        let mut records = Vec::new();
        sound.for_each_record(|labels, metrics| records.push((labels.to_vec(), metrics.to_vec())));
        assert_eq!(records, [(vec![("a", "é")], vec!["up"])]);
        assert!(RawRecords::new(sound.clone(), Vec::new()).is_err());
    }
}
