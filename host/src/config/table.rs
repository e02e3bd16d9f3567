//! Reads a TOML table key by key, so that every error has its file, line and key.

use std::cell::OnceCell;
use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::values::{self, describe};
use super::{Error, lookalikes, nesting, unknown_key, variables};

/// TOML puts a key into the table above it, so these end up in one when they are added last.
const TOP_LEVEL_KEYS: [&str; 5] = ["listen", "data-dir", "plugin-dir", "plugin-memory", "labels"];

pub struct Document {
    name: String,
    text: String,
    has_variables: bool,
    /// The offset of each newline.
    newlines: OnceCell<Vec<usize>>,
}

impl Document {
    pub fn new(name: String, text: String) -> Self {
        Self { name, text, has_variables: true, newlines: OnceCell::new() }
    }

    /// One in which `$` means nothing, and which so cannot read the environment.
    pub fn without_variables(name: String, text: String) -> Self {
        Self { has_variables: false, ..Self::new(name, text) }
    }

    pub fn parse(&self) -> Result<Table<'_>, Error> {
        if let Some(offset) = nesting::find_too_deep(&self.text) {
            let most = nesting::MAX_LEVELS;
            let why = format!("keys and lists are nested over {most} levels deep; flatten them");
            return Err(self.error(offset..offset, &why));
        }
        let entries = DeTable::parse(&self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            // The line itself is not quoted: it may hold a secret, and errors reach the log.
            let why = match lookalikes::find_in_syntax(&self.text, &self.line_at(span.start)) {
                Some(character) => format!("the line has {character}"),
                None if error.message().contains("escape") => {
                    "a backslash starts no known escape; to keep it as it is, as a regular \
                     expression needs, put it in single quotes"
                        .into()
                }
                None => error.message().into(),
            };
            self.error(span, &format!("not valid TOML: {why}"))
        })?;
        Ok(self.table(entries.into_inner()))
    }

    /// Whatever can be made of it, errors or not, up to any place where it nests too deeply.
    pub fn salvage(&self) -> Table<'_> {
        let end = nesting::find_too_deep(&self.text).unwrap_or(self.text.len());
        let text = &self.text[..self.text.floor_char_boundary(end)];
        self.table(DeTable::parse_recoverable(text).0.into_inner())
    }

    fn line_at(&self, offset: usize) -> Range<usize> {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(offset));
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        start..before.len() + after.find('\n').unwrap_or(after.len())
    }

    /// Adds to a complaint about a key or a value what the eye would not find in it.
    fn with_lookalike(&self, why: String, span: Range<usize>) -> String {
        match self.text.get(span).and_then(lookalikes::find) {
            Some(character) => format!("{why}. It has {character}"),
            None => why,
        }
    }

    fn table<'a>(&'a self, entries: DeTable<'a>) -> Table<'a> {
        Table { document: self, prefix: String::new(), span: 0..0, entries, asked: Vec::new() }
    }

    fn error(&self, span: Range<usize>, message: &str) -> Error {
        Error(format!("{}: {message}", self.place(span.start)))
    }

    fn place(&self, offset: usize) -> String {
        let find = || memchr::memchr_iter(b'\n', self.text.as_bytes()).collect();
        let line = self.newlines.get_or_init(find).partition_point(|&newline| newline < offset) + 1;
        format!("{}:{line}", self.name)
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
        let span = value.span();
        let converted = convert(value.into_inner());
        converted.map(Some).map_err(|why| {
            let why = self.document.with_lookalike(why, span);
            self.document.error(found.span(), &format!("{}{key}: {why}", self.prefix))
        })
    }

    /// A copy of a key's value, which stays in the table.
    pub fn peek(&self, key: &str) -> Option<DeValue<'a>> {
        self.entries.get(key).map(|value| value.get_ref().clone())
    }

    /// The keys that have not been taken, each with its file and line.
    pub fn places(&self) -> impl Iterator<Item = (String, String)> {
        let place = |key: &Spanned<_>| self.document.place(key.span().start);
        self.entries.keys().map(move |key| (key.get_ref().to_string(), place(key)))
    }

    /// The keys that have not been taken, each with the keys that lead to it.
    pub fn left_over(&self) -> impl Iterator<Item = String> {
        self.entries.keys().map(|key| format!("{}{}", self.prefix, key.get_ref()))
    }

    /// Takes a string, with the environment variables that it names filled in.
    pub fn take_expanded(&mut self, key: &str) -> Result<Option<String>, Error> {
        let has_variables = self.document.has_variables;
        self.take(key, |value| match values::text(value)? {
            text if has_variables => variables::expand(&text, |name| std::env::var(name)),
            text => Ok(text),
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

    /// The name of the file that it is in.
    pub fn file(&self) -> &str {
        &self.document.name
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
            Err(why) => {
                let why = self.document.with_lookalike(why, key.span());
                let table = self.prefix.trim_end_matches('.');
                Err(self.document.error(key.span(), &format!("{table}: {why}")))
            }
        });
        checked.collect()
    }

    /// Refuses any key that was not asked for.
    pub fn finish(&self) -> Result<(), Error> {
        self.finish_with(unknown_key::nearest)
    }

    /// The same, with the advice that `advise` gives for that key and the valid ones.
    pub fn finish_with(&self, advise: fn(&str, &[String]) -> String) -> Result<(), Error> {
        let Some(unknown) = self.entries.keys().min_by_key(|key| key.span().start) else {
            return Ok(());
        };
        let key: &str = unknown.get_ref();
        let advice = match TOP_LEVEL_KEYS.contains(&key) {
            true => format!("`{key}` is a top-level key, which goes above the first [table]"),
            false => advise(key, &self.asked),
        };
        let message = format!("unknown key `{}{key}`; {advice}", self.prefix);
        let message = self.document.with_lookalike(message, unknown.span());
        Err(self.document.error(unknown.span(), &message))
    }
}
