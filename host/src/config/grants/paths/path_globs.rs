//! Matches a path against many globs.
//!
//! The glob library makes one automaton of a set, which for the node's grants takes over a megabyte.
//! So globs of the usual, plain forms are kept in a tree of names, and only others go to the library.

use globset::GlobSet;

use crate::model::text::globs;

/// The tree is walked by recursion.
const MAX_DEPTH: usize = 32;
/// Each pair of braces multiplies the spellings of a name.
const MAX_SPELLINGS: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct PathGlobs {
    plain: Tree,
    others: GlobSet,
    /// The index that each of `others` had among all.
    other_indexes: Vec<usize>,
}

/// The globs that start with the same names. It knows each by its index.
#[derive(Clone, Debug, Default)]
struct Tree {
    ending_here: Vec<usize>,
    /// These end with `/**` here.
    taking_all_below: Vec<usize>,
    branches: Vec<(Name, Tree)>,
}

/// A glob for one name, as each of the ways to spell it without braces.
#[derive(Clone, Debug, PartialEq)]
struct Name(Vec<Vec<Piece>>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Piece {
    /// One byte from the first to the second.
    Range(u8, u8),
    Star,
}

impl PathGlobs {
    pub fn new(patterns: &[&str]) -> Result<Self, String> {
        let mut plain = Tree::default();
        let is_other = |&index: &usize| plain.add(patterns[index], index).is_none();
        let other_indexes: Vec<usize> = (0..patterns.len()).filter(is_other).collect();
        let others = globs::compile(other_indexes.iter().map(|&index| patterns[index]), true)?;
        Ok(Self { plain, others, other_indexes })
    }

    pub fn is_match(&self, path: &str) -> bool {
        let mut is_found = false;
        self.plain.find(Some(path), &mut |_| is_found = true);
        is_found || (!self.others.is_empty() && self.others.is_match(path))
    }

    /// The indexes of the globs that match, in no order.
    pub fn matches(&self, path: &str) -> Vec<usize> {
        let mut found = Vec::new();
        self.plain.find(Some(path), &mut |index| found.push(index));
        if !self.others.is_empty() {
            found.extend(self.others.matches(path).iter().map(|&other| self.other_indexes[other]));
        }
        found
    }
}

impl Tree {
    /// Gives `None`, and adds nothing, unless the glob is plain.
    fn add(&mut self, pattern: &str, index: usize) -> Option<()> {
        let directory = pattern.strip_suffix("/**");
        let names = directory.unwrap_or(pattern).split('/').map(Name::parse);
        let names = names.collect::<Option<Vec<_>>>().filter(|names| names.len() <= MAX_DEPTH)?;
        let tree = names.into_iter().fold(self, Self::branch);
        match directory {
            Some(_) => tree.taking_all_below.push(index),
            None => tree.ending_here.push(index),
        }
        Some(())
    }

    fn branch(&mut self, name: Name) -> &mut Self {
        let known = self.branches.iter().position(|(other, _)| *other == name);
        let at = known.unwrap_or(self.branches.len());
        if known.is_none() {
            self.branches.push((name, Self::default()));
        }
        &mut self.branches[at].1
    }

    /// `rest` is what follows the last name's slash, if it has one.
    fn find(&self, rest: Option<&str>, found: &mut impl FnMut(usize)) {
        let Some(rest) = rest else { return self.ending_here.iter().copied().for_each(found) };
        self.taking_all_below.iter().copied().for_each(&mut *found);
        let (name, rest) =
            rest.split_once('/').map_or((rest, None), |(name, rest)| (name, Some(rest)));
        for (_, tree) in self.branches.iter().filter(|(glob, _)| glob.matches(name)) {
            tree.find(rest, found);
        }
    }
}

impl Name {
    /// A plain glob has only text, single stars, classes such as `[0-9]`, and braces around words.
    fn parse(glob: &str) -> Option<Self> {
        let mut spellings = vec![Vec::new()];
        let mut rest = glob.as_bytes();
        loop {
            let (piece, after) = match *rest {
                [] => return Some(Self(spellings)),
                [b'{', ..] => {
                    let (words, after) = glob[glob.len() - rest.len() + 1..].split_once('}')?;
                    spellings = followed_by_each(&spellings, words)?;
                    rest = after.as_bytes();
                    continue;
                }
                [b'*', b'*', ..] => return None,
                [b'*', ..] => (Piece::Star, &rest[1..]),
                [b'[', low @ b'0'..=b'9', b'-', high @ b'0'..=b'9', b']', ..] if low <= high => {
                    (Piece::Range(low, high), &rest[5..])
                }
                [b'[' | b'}' | b'?' | b'\\', ..] => return None,
                [byte, ..] => (Piece::Range(byte, byte), &rest[1..]),
            };
            spellings.iter_mut().for_each(|spelling| spelling.push(piece));
            rest = after;
        }
    }

    fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|spelling| spells(spelling, name.as_bytes()))
    }
}

/// `words` is what stands between a pair of braces.
fn followed_by_each(starts: &[Vec<Piece>], words: &str) -> Option<Vec<Vec<Piece>>> {
    let mut spellings = Vec::new();
    for word in words.split(',') {
        if word.is_empty() || word.contains('{') || spellings.len() + starts.len() > MAX_SPELLINGS {
            return None;
        }
        let ending = Name::parse(word)?.0.pop()?;
        spellings.extend(starts.iter().map(|start| [&start[..], &ending].concat()));
    }
    Some(spellings)
}

fn spells(pieces: &[Piece], name: &[u8]) -> bool {
    let (mut piece, mut byte) = (0, 0);
    // Only the last star ever has to take more, so no name takes exponential time.
    let mut after_star = None;
    while byte < name.len() {
        match (pieces.get(piece), after_star) {
            (Some(Piece::Star), _) => {
                piece += 1;
                after_star = Some((piece, byte));
            }
            (Some(&Piece::Range(low, high)), _) if (low..=high).contains(&name[byte]) => {
                piece += 1;
                byte += 1;
            }
            (_, Some((star_piece, star_byte))) => {
                (piece, byte) = (star_piece, star_byte + 1);
                after_star = Some((piece, byte));
            }
            (_, None) => return false,
        }
    }
    pieces[piece..].iter().all(|&piece| piece == Piece::Star)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Manifest;
    use crate::model::builtins::BUILTINS;

    #[test]
    fn it_agrees_with_the_library() {
        const IN_GLOBS: [&str; 24] = [
            "/", "/", "/", "/", "a", "a", "b", "1", "é", "*", "*", "/**", "[0-5]", "[5-0]",
            "{a,b1}", "{a*,*b}", "{a,}", "{", "}", ",", "]", "?", "\\", "[!a]",
        ];
        const IN_PATHS: [&str; 12] = ["/", "/", "/", "a", "a", "b", "1", "7", "é", ",", "]", "\n"];
        let mut random = fastrand::Rng::with_seed(21);
        let mut path_of = |parts: &[&str]| {
            let chosen = (0..random.usize(..6)).map(|_| parts[random.usize(..parts.len())]);
            format!("/{}", chosen.collect::<String>())
        };
        let mut plain_matches = 0;
        for _ in 0..1000 {
            let patterns = [(); 3].map(|()| path_of(&IN_GLOBS));
            let patterns = patterns.each_ref().map(String::as_str);
            let (ours, theirs) = (PathGlobs::new(&patterns), globs::compile(patterns, true));
            assert_eq!(ours.as_ref().err(), theirs.as_ref().err(), "{patterns:?}");
            let (Ok(ours), Ok(theirs)) = (ours, theirs) else { continue };
            for path in [(); 100].map(|()| path_of(&IN_PATHS)) {
                let mut found = ours.matches(&path);
                found.sort();
                assert_eq!(found, theirs.matches(&path), "{patterns:?} {path:?}");
                assert_eq!(ours.is_match(&path), !found.is_empty());
                plain_matches += found.iter().filter(|at| !ours.other_indexes.contains(at)).count();
            }
        }
        assert!(plain_matches > 1000, "{plain_matches}");
    }

    #[test]
    fn the_grants_of_the_built_ins_are_all_plain() {
        for builtin in BUILTINS {
            let settings = Manifest::of_builtin(builtin).requests.layer.clone();
            let read = &settings.resolve_alone(builtin.name).unwrap().grants.read;
            assert!(read.files.set.others.is_empty(), "{}", builtin.name);
            assert!(read.directories.set.others.is_empty(), "{}", builtin.name);
        }
    }
}
