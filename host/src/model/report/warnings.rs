use crate::model::text::untrusted;

const MOST_SHOWN: usize = 20;

/// A bounded list of distinct warnings, each fit for a log line.
#[derive(Default)]
pub struct Warnings {
    shown: Vec<String>,
    others: usize,
}

impl Warnings {
    /// The text is made only if there is room for it, as a report may hold a million faults.
    pub fn add(&mut self, text: impl FnOnce() -> String) {
        if self.shown.len() == MOST_SHOWN {
            self.others += 1;
            return;
        }
        let text = untrusted::line(&text());
        if !self.shown.contains(&text) {
            self.shown.push(text);
        }
    }

    pub fn add_all(&mut self, more: &Self) {
        for text in &more.shown {
            self.add(|| text.clone());
        }
        self.others += more.others;
    }

    pub fn into_lines(mut self) -> Vec<String> {
        if self.others > 0 {
            self.shown.push(format!("and {} more", self.others));
        }
        self.shown
    }
}
