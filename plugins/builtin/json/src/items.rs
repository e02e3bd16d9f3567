//! Finds where in the document each selected item is, for the labels that ask.
//!
//! The JSONPath crate can tell that too, but copies the whole way there for each node that it
//! visits, which a large reply has no memory for.

use std::ptr;

use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Key<'a> {
    Name(&'a str),
    Index(usize),
}

/// A node, and the way up from it.
pub struct Place<'a, 'p> {
    pub node: &'a Value,
    /// Its key in its parent, and that parent.
    pub within: Option<(Key<'a>, &'p Place<'a, 'p>)>,
}

impl Place<'_, '_> {
    pub fn up(&self, levels: usize) -> Option<&Self> {
        (0..levels).try_fold(self, |place, _| Some(place.within?.1))
    }
}

type Visit<'a, 'v> = &'v mut dyn FnMut(&Place<'a, '_>) -> Result<(), String>;

/// Visits each item once, however often it was selected, until `visit` fails. Given no `document`
/// to look through, it leaves out the way up.
pub fn for_each<'a>(
    mut items: Vec<&'a Value>,
    document: Option<&'a Value>,
    visit: Visit<'a, '_>,
) -> Result<(), String> {
    items.sort_unstable_by_key(|&item| ptr::from_ref(item));
    items.dedup_by_key(|item| ptr::from_ref(*item));
    match document {
        Some(node) => walk(&Place { node, within: None }, &items, visit),
        None => items.into_iter().try_for_each(|node| visit(&Place { node, within: None })),
    }
}

fn walk<'a>(place: &Place<'a, '_>, items: &[&Value], visit: Visit<'a, '_>) -> Result<(), String> {
    if items.binary_search_by_key(&ptr::from_ref(place.node), |&item| item).is_ok() {
        visit(place)?;
    }
    let mut descend = |key, node| walk(&Place { node, within: Some((key, place)) }, items, visit);
    match place.node {
        Value::Array(list) => {
            list.iter().enumerate().try_for_each(|(index, node)| descend(Key::Index(index), node))
        }
        Value::Object(object) => {
            object.iter().try_for_each(|(name, node)| descend(Key::Name(name), node))
        }
        _ => Ok(()),
    }
}
