//! The part of a plugin's config that comes from its source's `secret-files`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::model::report::RawReport;
use crate::model::text::redactor::{Redactor, SHORTEST_HIDDEN};
use crate::sys::disk::followed::{Followed, HUNG_AFTER};
use crate::sys::secrets::read_secret_text;

/// The text of each file, by its config key.
type Texts = BTreeMap<String, String>;

pub struct SecretConfig {
    files: Followed<Result<Texts, String>>,
    /// What the files held when they could last be read.
    pub texts: Option<Texts>,
    /// Why they could not be read the last time.
    pub fault: Option<String>,
    in_series: Redactor,
}

impl SecretConfig {
    /// A source without such files has none, and so starts no thread.
    pub fn new(files: &BTreeMap<String, PathBuf>) -> Option<Self> {
        let files = Some(files.clone()).filter(|files| !files.is_empty())?;
        let read = |(key, file): (&String, &PathBuf)| match read_secret_text(file) {
            Ok(text) => Ok((key.clone(), text)),
            Err(why) => Err(format!("secret-files.{key}: {why}")),
        };
        let files = Followed::new(move || files.iter().map(read).collect());
        Some(Self { files, texts: None, fault: None, in_series: Redactor::default() })
    }

    /// Reads the files again, and returns whether they have changed.
    pub async fn refresh(&mut self) -> bool {
        let hung = || Err("secret-files: a file does not answer; see to its mount".into());
        let read = self.files.read(HUNG_AFTER).await.unwrap_or_else(hung);
        self.fault = read.as_ref().err().cloned();
        let Some(texts) = read.ok().filter(|texts| self.texts.as_ref() != Some(texts)) else {
            return false;
        };
        self.texts = Some(texts);
        self.in_series = Redactor::new(self.secrets().filter(|text| text.len() >= SHORTEST_HIDDEN));
        true
    }

    /// Each text, and the lines of one that has several, as a log takes them one at a time.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let texts = || self.texts.iter().flat_map(Texts::values).map(String::as_str);
        let lines = texts().flat_map(str::lines).map(str::trim);
        texts().chain(lines.filter(|line| line.len() >= SHORTEST_HIDDEN))
    }

    /// Exporters often label their series with a connection string.
    pub fn hide_in_series(&self, report: &mut RawReport) {
        let redactor = &self.in_series;
        for records in [&mut report.live, &mut report.finished] {
            if redactor.finds_any(records.text()) {
                *records = records.with_label_values(|value| redactor.redact(value));
            }
        }
        for (_, help) in report.help.iter_mut().filter(|(_, help)| redactor.finds_any(help)) {
            *help = redactor.redact(help);
        }
    }
}
