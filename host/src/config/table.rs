//! Reads a TOML table key by key, so that every error has its file, line and key.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Error;
use super::values::describe;

pub struct Document {
    name: String,
    text: String,
}

impl Document {
    pub fn new(name: String, text: String) -> Self {
        Self { name, text }
    }

    pub fn parse(&self) -> Result<Table<'_>, Error> {
        let entries = DeTable::parse(&self.text).map_err(|error| {
            // The line itself is not quoted: it may hold a secret, and errors reach the log.
            self.error(
                error.span().unwrap_or_default(),
                &format!("not valid TOML: {}", error.message()),
            )
        })?;
        Ok(self.table(entries.into_inner()))
    }

    /// Whatever can be made of it, errors or not.
    pub fn salvage(&self) -> Table<'_> {
        self.table(DeTable::parse_recoverable(&self.text).0.into_inner())
    }

    fn table<'a>(&'a self, entries: DeTable<'a>) -> Table<'a> {
        Table { document: self, prefix: String::new(), span: 0..0, entries, asked: Vec::new() }
    }

    fn error(&self, span: Range<usize>, message: &str) -> Error {
        let line = self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        Error(format!("{}:{line}: {message}", self.name))
    }
}

pub struct Table<'a> {
    document: &'a Document,
    /// The keys that lead here, each with its dot.
    prefix: String,
    span: Range<usize>,
    entries: DeTable<'a>,
    /// The valid keys, which are those that were asked for.
    asked: Vec<String>,
}

impl<'a> Table<'a> {
    /// Takes a key's value out of the table, if it is there.
    pub fn take<T>(
        &mut self,
        key: &str,
        convert: impl FnOnce(DeValue<'a>) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        self.asked.push(key.into());
        let Some((found, value)) = self.entries.remove_entry(key) else { return Ok(None) };
        let converted = convert(value.into_inner());
        converted.map(Some).map_err(|why| {
            self.document.error(found.span(), &format!("{}{key}: {why}", self.prefix))
        })
    }

    /// Overwrites `setting` if the key is there.
    pub fn take_into<T>(
        &mut self,
        key: &str,
        setting: &mut Option<T>,
        convert: impl FnOnce(DeValue<'a>) -> Result<T, String>,
    ) -> Result<(), Error> {
        *setting = self.take(key, convert)?.or(setting.take());
        Ok(())
    }

    pub fn take_table(&mut self, key: &str) -> Result<Option<Self>, Error> {
        let name = format!("{}{key}", self.prefix);
        let span = self.entries.get(key).map(Spanned::span).unwrap_or_default();
        let entries = self.take(key, |value| match value {
            DeValue::Table(entries) => Ok(entries),
            other => {
                Err(format!("expected a table, written [{name}], but found {}", describe(&other)))
            }
        })?;
        Ok(entries.map(|entries| self.child(&name, span, entries)))
    }

    pub fn take_tables(&mut self, key: &str) -> Result<Option<Vec<Self>>, Error> {
        let name = format!("{}{key}", self.prefix);
        let expected = |found: &DeValue| {
            format!("expected tables, each written [[{name}]], but found {}", describe(found))
        };
        let table = |item: Spanned<DeValue<'a>>| match (item.span(), item.into_inner()) {
            (span, DeValue::Table(entries)) => Ok((span, entries)),
            (_, other) => Err(expected(&other)),
        };
        let tables: Option<Vec<_>> = self.take(key, |value| match value {
            DeValue::Array(items) => items.into_iter().map(table).collect(),
            other => Err(expected(&other)),
        })?;
        let child = |(span, entries)| self.child(&name, span, entries);
        Ok(tables.map(|tables| tables.into_iter().map(child).collect()))
    }

    fn child(&self, name: &str, span: Range<usize>, entries: DeTable<'a>) -> Self {
        Self {
            document: self.document,
            prefix: format!("{name}."),
            span,
            entries,
            asked: Vec::new(),
        }
    }

    /// A fault in the table as a whole.
    pub fn error(&self, why: &str) -> Error {
        self.document
            .error(self.span.clone(), &format!("{}: {why}", self.prefix.trim_end_matches('.')))
    }

    /// The keys of a table whose keys the operator chooses.
    pub fn checked_keys(
        &self,
        check: impl Fn(&str) -> Result<(), String>,
    ) -> Result<Vec<String>, Error> {
        let checked = self.entries.keys().map(|key| match check(key.get_ref()) {
            Ok(()) => Ok(key.get_ref().to_string()),
            Err(why) => Err(self
                .document
                .error(key.span(), &format!("{}: {why}", self.prefix.trim_end_matches('.')))),
        });
        checked.collect()
    }

    /// Refuses any key that was not asked for.
    pub fn finish(&self) -> Result<(), Error> {
        let Some(unknown) = self.entries.keys().min_by_key(|key| key.span().start) else {
            return Ok(());
        };
        let (prefix, key) = (&self.prefix, unknown.get_ref());
        let likeness = |valid: &&String| strsim::jaro_winkler(valid, &key.to_lowercase());
        let nearest = self.asked.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let mut message = format!("unknown key `{prefix}{key}`");
        if let Some(nearest) = nearest {
            message += &format!("; the nearest valid key is `{nearest}`");
            if likeness(&nearest) < 0.8 {
                message += &format!(" (valid here: {})", self.asked.join(", "));
            }
        }
        Err(self.document.error(unknown.span(), &message))
    }
}
