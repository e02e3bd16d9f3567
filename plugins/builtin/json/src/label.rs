//! Where a label's value comes from.

use serde::Deserialize;

use crate::path::Path;

/// Each `^` before a key or a path goes `up` one level from the item.
#[derive(Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub enum Label {
    /// `'text'`
    Fixed(String),
    /// `~` is the item's key or index, and `^~` its parent's.
    Key { up: usize },
    /// `$.name` is within the item, and `^.name` within its parent.
    Path { up: usize, path: Path },
}

impl TryFrom<String> for Label {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let written = written.trim();
        let unquote = |quote| written.strip_prefix(quote)?.strip_suffix(quote);
        if let Some(text) = unquote('\'').or(unquote('"')) {
            return Ok(Self::Fixed(text.into()));
        }
        let rest = written.trim_start_matches('^');
        let up = written.len() - rest.len();
        let path = match rest {
            "~" => return Ok(Self::Key { up }),
            _ if up > 0 => Path::try_from(format!("${}", rest.trim_start_matches(['$', '@']))),
            _ if rest.starts_with(['$', '@']) => Path::try_from(rest.to_owned()),
            _ => Path::try_from(rest.to_owned()).map_err(|why| {
                format!("{why}, or \"'{rest}'\" for that very text, or \"~\" for the item's key")
            }),
        };
        Ok(Self::Path { up, path: path? })
    }
}

impl Label {
    /// Whether it looks outside the item.
    pub fn needs_place(&self) -> bool {
        matches!(self, Self::Key { .. } | Self::Path { up: 1.., .. })
    }
}
