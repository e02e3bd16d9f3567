//! The labels and metric names of the live records. Each call's are written over the last one's, so
//! those that are the same cost only a comparison, and are not sent again.

use crate::__private::values::{self, RecordSize};

#[derive(Default)]
pub struct Names {
    records: Vec<RecordSize>,
    /// Words, end to end, as in the WIT.
    text: String,
    lengths: Vec<u32>,
    /// For each word, whether it is a metric's name that came with help.
    has_help: Vec<bool>,
    /// How far this call has got. What lies beyond is the last one's.
    words_done: usize,
    bytes_done: usize,
    /// The records as the host has them, unless a word has changed since.
    sent_records: Option<Vec<RecordSize>>,
}

impl Names {
    pub fn add_record(&mut self, labels: &[(&str, &str)]) {
        self.records.push(RecordSize { labels: labels.len() as u32, metrics: 0 });
        for (name, value) in labels {
            self.add_word(name, false);
            self.add_word(value, false);
        }
    }

    /// Returns false if it was here before, with help if it has some now.
    pub fn add_metric(&mut self, name: &str, has_help: bool) -> bool {
        if let Some(record) = self.records.last_mut() {
            record.metrics += 1;
        }
        self.add_word(name, has_help)
    }

    fn add_word(&mut self, word: &str, has_help: bool) -> bool {
        let is_new = self.lengths.get(self.words_done) != Some(&(word.len() as u32))
            || self.has_help[self.words_done] != has_help
            || !is_same(&self.text.as_bytes()[self.bytes_done..][..word.len()], word.as_bytes());
        if is_new {
            self.cut_off();
            self.text.push_str(word);
            self.lengths.push(word.len() as u32);
            self.has_help.push(has_help);
            self.sent_records = None;
        }
        self.words_done += 1;
        self.bytes_done += word.len();
        is_new
    }

    fn cut_off(&mut self) {
        self.text.truncate(self.bytes_done);
        self.lengths.truncate(self.words_done);
        self.has_help.truncate(self.words_done);
    }

    /// Ends a call. Gives its names, unless they are the last that this gave.
    pub fn take_if_changed(&mut self) -> Option<values::Names> {
        let sizes = |record: &RecordSize| (record.labels, record.metrics);
        let sent = self.sent_records.as_ref();
        if sent.is_some_and(|sent| sent.iter().map(sizes).eq(self.records.iter().map(sizes))) {
            self.start_over();
            return None;
        }
        let names = self.take();
        self.sent_records = Some(names.records.clone());
        Some(names)
    }

    /// Ends a call, and gives its names.
    pub fn take(&mut self) -> values::Names {
        self.cut_off();
        self.sent_records = None;
        let records = self.records.clone();
        self.start_over();
        values::Names { records, text: self.text.clone(), lengths: self.lengths.clone() }
    }

    pub fn start_over(&mut self) {
        self.records.clear();
        self.words_done = 0;
        self.bytes_done = 0;
    }
}

/// The two are of one length. WASI's `memcmp`, which `==` calls, goes a byte at a time.
fn is_same(one: &[u8], other: &[u8]) -> bool {
    let number = |bytes: &[u8; 8]| u64::from_ne_bytes(*bytes);
    let (Some(one_end), Some(other_end)) = (one.last_chunk(), other.last_chunk()) else {
        return one == other;
    };
    let mut pairs = one.as_chunks().0.iter().zip(other.as_chunks().0);
    number(one_end) == number(other_end) && pairs.all(|(one, other)| number(one) == number(other))
}
