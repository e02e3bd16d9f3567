//! One column of a table, and how its cells are made to fit.

use unicode_width::UnicodeWidthChar;

use crate::model::text::untrusted;

pub struct Column {
    /// The first is its heading. All are escaped, as their text may have come from a plugin.
    pub cells: Vec<String>,
    /// It starts as that of the widest cell, and may be lowered.
    pub width: usize,
}

impl Column {
    pub fn new(heading: &str, cells: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let cells = cells.map(|cell| untrusted::escape(cell.as_ref(), usize::MAX));
        let cells: Vec<_> = std::iter::once(untrusted::name(heading)).chain(cells).collect();
        Self { width: cells.iter().map(|cell| width_of(cell)).max().unwrap_or(0), cells }
    }

    pub fn varies(&self) -> bool {
        self.cells[1..].iter().any(|cell| *cell != self.cells[1])
    }

    /// The cells below the heading that are not empty.
    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.cells[1..].iter().filter(|cell| !cell.is_empty())
    }

    pub fn to_the_right(&self) -> Vec<String> {
        self.cells.iter().map(|cell| self.padding(cell) + cell).collect()
    }

    /// A value that is too wide loses what all values start and end with, and then its middle.
    pub fn to_the_left(&self) -> Vec<String> {
        let start = shared(self.values().map(|value| value.chars()));
        let end = shared(self.values().map(|value| value.chars().rev()));
        let fit = |(row, cell): (usize, &String)| {
            let mut kept: Vec<char> = cell.chars().collect();
            let excess = |kept: &[char]| widths(kept.iter().copied()).saturating_sub(self.width);
            if row > 0 && excess(&kept) > 0 && start > 1 {
                kept.splice(..start.min(excess(&kept) + 1), ['…']);
            }
            if row > 0 && excess(&kept) > 0 && end > 1 {
                kept.splice(kept.len().saturating_sub(end.min(excess(&kept) + 1)).., ['…']);
            }
            let cell = shorten(&String::from_iter(kept), self.width);
            [&*cell, &self.padding(&cell)].concat()
        };
        self.cells.iter().enumerate().map(fit).collect()
    }

    fn padding(&self, cell: &str) -> String {
        " ".repeat(self.width.saturating_sub(width_of(cell)))
    }
}

/// How many characters all the texts begin with.
fn shared<T: Iterator<Item = char> + Clone>(mut texts: impl Iterator<Item = T>) -> usize {
    let Some(first) = texts.next() else { return 0 };
    let alike = |other: T| first.clone().zip(other).take_while(|(one, other)| one == other).count();
    texts.map(alike).min().unwrap_or(0)
}

/// How many of a terminal's columns a text takes.
pub fn width_of(text: &str) -> usize {
    widths(text.chars())
}

fn widths(characters: impl Iterator<Item = char>) -> usize {
    characters.filter_map(char::width).sum()
}

/// Cuts out the middle, as names and paths that are alike tend to differ at either end.
pub fn shorten(text: &str, width: usize) -> String {
    if width_of(text) <= width {
        return text.into();
    }
    let head = within(text.chars(), width / 2);
    let tail = within(text.chars().rev(), width.saturating_sub(1) / 2);
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

fn within(characters: impl Iterator<Item = char>, width: usize) -> Vec<char> {
    let mut taken = 0;
    let fits = |character: &char| {
        taken += character.width().unwrap_or(0);
        taken <= width
    };
    characters.take_while(fits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_tells_values_apart_is_cut_last() {
        let paths = ["/var/lib/pods/a1/volumes/data", "/var/lib/pods/b22/volumes/data", ""];
        let column = |width| Column { width, ..Column::new("path", paths.iter()) }.to_the_left();
        assert_eq!(column(24)[1..3], ["…ib/pods/a1/volumes/data", "…b/pods/b22/volumes/data"]);
        assert_eq!(column(8), ["path    ", "…a1/vol…", "…b22/vo…", "        "]);
    }
}
