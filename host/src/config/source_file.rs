//! Edits `conf.d/NAME.toml`, and keeps the operator's own lines, comments and layout.
//!
//! Every edit is noted as a line of TOML, so that what is shown for approval and what is written
//! cannot differ.

mod notes;

use std::path::{Path, PathBuf};

use notes::Notes;
use serde_json::Value as Json;
use toml_edit::{Array, DocumentMut, Item, RawString, Table, TableLike, Value};

use super::table::Document;
use super::{Error, Location, files, values};
use crate::model::text::untrusted;

pub struct SourceFile {
    pub path: PathBuf,
    /// Its text before any edit, if it was there.
    pub original: Option<String>,
    /// A list's line has only the items that are new.
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub notes: Notes,
    source: String,
    document: DocumentMut,
}

impl SourceFile {
    pub fn open(location: &Location, source: &str) -> Result<Self, Error> {
        let path = location.base().join(format!("conf.d/{source}.toml"));
        let original = read_if_there(&path)?;
        let text = original.clone().unwrap_or_default();
        let name = path.display().to_string();
        // This has the better errors, and the limit on nesting.
        Document::new(name.clone(), text.clone()).parse()?;
        let (notes, text) = Notes::split_off(&text);
        let document = text.parse().map_err(|_| Error(format!("{name}: cannot be edited")))?;
        let source = source.into();
        Ok(Self { path, original, added: Vec::new(), removed: Vec::new(), notes, source, document })
    }

    /// Whether someone else has written it since it was opened.
    pub fn is_outdated(&self) -> Result<bool, Error> {
        Ok(read_if_there(&self.path)? != self.original)
    }

    pub fn text(&self) -> String {
        let text = self.document.to_string();
        let end_of_line = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        format!("{text}{end_of_line}{}", self.notes)
    }

    pub fn is_changed(&self) -> bool {
        !(self.added.is_empty() && self.removed.is_empty())
    }

    /// Whether it has anything but comments.
    pub fn has_settings(&self) -> bool {
        !self.document.is_empty()
    }

    /// The value under a key of the source.
    pub fn get(&self, key: &[&str]) -> Option<Json> {
        let value = self.find(key)?.clone().into_value().ok()?;
        values::parse_json(&value.decorated("", "").to_string())
    }

    /// The strings under a key, whether that holds one or a list.
    pub fn strings(&self, key: &[&str]) -> Vec<String> {
        let value = self.get(key).unwrap_or_default();
        let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        items.iter().filter_map(Json::as_str).map(String::from).collect()
    }

    pub fn has(&self, key: &[&str]) -> bool {
        self.find(key).is_some()
    }

    pub fn set(&mut self, key: &[&str], value: &Json, is_secret: bool) {
        if self.get(key).as_ref() == Some(value) {
            return;
        }
        let written = untrusted::toml(value.clone());
        let Some((last, above)) = key.split_last() else { return };
        let mut value = parse_value(&written);
        let table = self.table(above);
        match table.get_mut(last) {
            Some(Item::Value(old)) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            _ => drop(table.insert(last, value.into())),
        }
        self.added.retain(|earlier| !earlier.starts_with(&line(key, "")));
        self.added.push(line(key, if is_secret { HIDDEN } else { &written }));
    }

    /// Adds to a list, which is made if it is not there.
    pub fn extend(&mut self, key: &[&str], items: &[String]) {
        let Some((last, above)) = key.split_last().filter(|_| !items.is_empty()) else { return };
        let list = self.table(above).entry(last).or_insert(Value::from(Array::new()).into());
        let Some(list) = list.as_array_mut() else { return };
        for item in items {
            // A list with a line for each item stays so.
            let indent = list.iter().last().and_then(|last| last.decor().prefix()?.as_str());
            let indent =
                indent.and_then(|prefix| prefix.rsplit_once('\n')).map(|(_, indent)| indent);
            let mut value = parse_value(&untrusted::toml(&**item));
            if let Some(indent) = indent.map(String::from) {
                // It holds any comment on the last item's line, which must stay there.
                let trailing = list.trailing().as_str().unwrap_or_default().trim_end().to_owned();
                value.decor_mut().set_prefix(format!("{trailing}\n{indent}"));
                list.set_trailing("\n");
            }
            list.push_formatted(value);
        }
        self.added.push(line(key, &untrusted::toml(items)));
    }

    /// A list that this leaves empty goes too.
    pub fn remove_item(&mut self, key: &[&str], item: &str) {
        let Some((last, above)) = key.split_last().filter(|_| self.has(key)) else { return };
        let Some(list) = self.table(above).get_mut(last).and_then(Item::as_array_mut) else {
            return;
        };
        while let Some(index) = position(list, item) {
            remove_keeping_comments(list, index);
        }
        if list.is_empty() && !list.to_string().contains('#') {
            self.take(key);
        }
        self.removed.push(line(key, &untrusted::toml(vec![item])));
    }

    pub fn remove(&mut self, key: &[&str]) {
        if let Some(old) = self.take(key) {
            self.removed.push(line(key, &untrusted::toml(old)));
        }
    }

    /// Moves a key of the plugin's config into the notes, so that the operator's value is not lost.
    pub fn set_aside(&mut self, name: &str) {
        if let Some(old) = self.take(&["config", name]) {
            self.notes.set_aside.insert(name.into(), old);
            self.removed.push(line(&["config", name], HIDDEN));
        }
    }

    /// Comments on the key move to the end of the file.
    fn take(&mut self, key: &[&str]) -> Option<Json> {
        let (old, (last, above)) = self.get(key).zip(key.split_last())?;
        let table = self.table(above);
        let before = table.key(last).and_then(|key| key.leaf_decor().prefix()).cloned();
        let item = table.remove(last)?;
        let after = item.as_value().and_then(|value| value.decor().suffix());
        let spaces = before.iter().chain(after).filter_map(RawString::as_str).map(str::trim);
        let comments = spaces.filter(|text| !text.is_empty()).map(|text| format!("{text}\n"));
        let trailing = self.document.trailing().as_str().unwrap_or_default().lines();
        let trailing: String = trailing.map(|line| format!("{line}\n")).chain(comments).collect();
        self.document.set_trailing(trailing);
        Some(old)
    }

    /// Whether the source's table is there with nothing in it.
    pub fn is_source_empty(&self) -> bool {
        self.get(&[]).is_some_and(|table| table.as_object().is_some_and(|keys| keys.is_empty()))
    }

    /// Takes out the source's whole table.
    pub fn remove_source(&mut self) {
        self.notes = Notes::default();
        let Some(sources) = self.document.get_mut("sources").and_then(Item::as_table_like_mut)
        else {
            return;
        };
        sources.remove(&self.source);
        if sources.is_empty() {
            self.document.remove("sources");
        }
    }

    fn find(&self, key: &[&str]) -> Option<&Item> {
        let source = self.document.get("sources")?.get(&self.source)?;
        key.iter().try_fold(source, |item, part| item.get(part))
    }

    /// The table under a key of the source. What is missing on the way is made.
    fn table(&mut self, key: &[&str]) -> &mut dyn TableLike {
        let path = ["sources", &self.source].into_iter().chain(key.iter().copied());
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for (depth, part) in path.enumerate() {
            if !table.get(part).is_some_and(Item::is_table_like) {
                let mut new = Table::new();
                new.set_implicit(depth == 0);
                new.set_dotted(depth > 1);
                table.insert(part, new.into());
            }
            table =
                table.get_mut(part).and_then(Item::as_table_like_mut).expect("it was just made");
        }
        table
    }
}

/// It stands for a value that may be secret.
const HIDDEN: &str = "\"…\"";

fn line(key: &[&str], value: &str) -> String {
    let parts: Vec<_> = key.iter().map(|part| untrusted::toml_key(part)).collect();
    format!("{} = {value}", parts.join("."))
}

fn position(list: &Array, item: &str) -> Option<usize> {
    list.iter().position(|known| known.as_str() == Some(item))
}

/// The space before an item holds the comment on the line above, and so passes to what follows.
fn remove_keeping_comments(list: &mut Array, index: usize) {
    let space_before = |value: &Value| {
        value.decor().prefix().and_then(RawString::as_str).unwrap_or_default().to_owned()
    };
    let before = space_before(&list.remove(index));
    let above = before.rsplit_once('\n').map_or("", |(above, _)| above);
    let join = |after: &str| match after.contains('\n') {
        true => format!("{above}{after}"),
        false => before.clone(),
    };
    match list.get_mut(index) {
        Some(next) => {
            let space = join(&space_before(next));
            next.decor_mut().set_prefix(space);
        }
        None if before.contains('\n') => {
            list.set_trailing(join(list.trailing().as_str().unwrap_or_default()))
        }
        None => {}
    }
}

fn parse_value(written: &str) -> Value {
    written.parse().expect("the value came from TOML, within the limit on nesting")
}

fn read_if_there(path: &Path) -> Result<Option<String>, Error> {
    let is_there = path.symlink_metadata().is_ok();
    is_there.then(|| files::read_text(path)).transpose()
}
