//! Grants of files.

mod path_globs;

use std::path::Path;

use path_globs::PathGlobs;

use super::expand::expand;
use super::{Context, Grant};
use crate::model::text::globs::{self, literal};

/// Files and directories that hold keys, passwords or processes' memory. `*` is any one name.
const SECRET_PLACES: [&str; 19] = [
    "/dev/mem",
    "/etc/gshadow",
    "/etc/kubernetes",
    "/etc/shadow",
    "/etc/ssh",
    "/etc/ssl/private",
    "/home",
    "/proc/*/cmdline",
    "/proc/*/cwd",
    "/proc/*/environ",
    "/proc/*/fd",
    "/proc/*/mem",
    "/proc/*/root",
    "/proc/*/task",
    "/root",
    "/run/secrets",
    "/var/lib/docker",
    "/var/lib/kubelet",
    "/var/run/secrets",
];

/// Globs over absolute paths. `*` stays within a name, and `**` spans directories.
#[derive(Clone, Debug, Default)]
pub struct PathGrants {
    patterns: Vec<String>,
    files: Matcher,
    /// The directories on the way to granted files.
    directories: Matcher,
}

#[derive(Clone, Debug, Default)]
struct Matcher {
    set: PathGlobs,
    /// For each glob, how many of its segments stand before any `**`.
    fixed_depths: Vec<usize>,
}

impl Matcher {
    fn new(patterns: &[&str]) -> Result<Self, String> {
        let fixed_depth = |pattern: &&str| {
            segments(pattern).take_while(|segment| !segment.contains("**")).count()
        };
        Ok(Self {
            set: PathGlobs::new(patterns)?,
            fixed_depths: patterns.iter().map(fixed_depth).collect(),
        })
    }

    fn fixed_depth(&self, path: &str) -> Option<usize> {
        self.set.matches(path).into_iter().map(|index| self.fixed_depths[index]).max()
    }
}

impl PathGrants {
    fn new(patterns: &[String]) -> Result<Self, String> {
        let check = |pattern: &String| {
            let normal = normalize(pattern).map_err(|why| format!("`{pattern}`: {why}"))?;
            if segments(&normal).any(|segment| {
                segment.matches('{').count()
                    > segment.matches('}').count() + segment.matches("[{]").count()
            }) {
                return Err(format!(
                    "`{pattern}`: braces must close within one name; list the paths apart"
                ));
            }
            Ok(normal)
        };
        let patterns: Vec<String> = patterns.iter().map(check).collect::<Result<_, _>>()?;
        let files: Vec<&str> = patterns.iter().map(String::as_str).collect();
        let mut directories: Vec<&str> = files
            .iter()
            .flat_map(|file| file.match_indices('/').map(|(end, _)| &file[..end.max(1)]))
            .collect();
        directories.sort_unstable();
        directories.dedup();
        let files = Matcher::new(&files)?;
        let directories = Matcher::new(&directories)?;
        Ok(Self { patterns, files, directories })
    }

    /// Relative patterns start at `base`.
    pub(super) fn from_base(mut patterns: Vec<String>, base: &Path) -> Result<Self, String> {
        for pattern in patterns.iter_mut().filter(|pattern| !pattern.starts_with('/')) {
            *pattern = format!("{}/{pattern}", literal(&base.to_string_lossy()));
        }
        Self::new(&patterns)
    }

    /// Whether a glob names the path or, for a directory, something below it.
    pub fn allow(&self, path: &str, is_dir: bool) -> bool {
        self.files.set.is_match(path) || (is_dir && self.directories.set.is_match(path))
    }

    /// How many leading segments of an allowed path its grant spells out, before any `**`.
    pub fn fixed_depth(&self, path: &str, is_dir: bool) -> Option<usize> {
        let as_directory = is_dir.then(|| self.directories.fixed_depth(path)).flatten();
        self.files.fixed_depth(path).max(as_directory)
    }
}

impl Grant for PathGrants {
    fn resolve(patterns: &[String], context: &Context) -> Result<Self, String> {
        Self::from_base(expand(patterns, context.config)?, context.base)
    }

    fn patterns(&self) -> Vec<String> {
        self.patterns.clone()
    }

    /// The asked glob is taken for a path, in which each wildcard is a name that only another
    /// wildcard matches.
    fn covers(&self, pattern: &str) -> bool {
        self.patterns.iter().any(|granted| granted == pattern)
            || self.allow(&pattern.replace("**", "**/**"), false)
    }

    fn caution(pattern: &str) -> Option<&'static str> {
        let is_wild = |segment: &&str| segment.contains(['*', '?', '[', '{', '\\']);
        let fixed = segments(pattern).take_while(|segment| !is_wild(segment)).count();
        let wild = segments(pattern).filter(is_wild).count();
        let asked: Vec<_> = segments(pattern).collect();
        let may_be_within = |place: &&str| {
            let matches = |(name, glob): (&str, &&str)| {
                globs::compile([*glob], true).is_ok_and(|set| name == "*" || set.is_match(name))
            };
            let reaches = pattern.contains("**") || asked.len() >= segments(place).count();
            reaches && segments(place).zip(&asked).all(matches)
        };
        if (fixed <= 2 && pattern.contains("**")) || (fixed <= 1 && wild > 0 && asked[0] != "proc")
        {
            Some("it covers a large part of the machine")
        } else {
            SECRET_PLACES.iter().any(may_be_within).then_some("secrets are often kept there")
        }
    }
}

impl PartialEq for PathGrants {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !matches!(*segment, "" | "."))
}

/// The one spelling of an absolute path: no `.`, no doubled slash and none at the end.
pub fn normalize(path: &str) -> Result<String, &'static str> {
    if !path.starts_with('/') {
        return Err("the path must start with /");
    }
    if path.contains('\0') {
        return Err("the path holds a NUL");
    }
    let mut normal = String::with_capacity(path.len());
    for segment in segments(path) {
        if segment == ".." {
            return Err("`..` is not allowed; give the path in full");
        }
        normal.push('/');
        normal.push_str(segment);
    }
    Ok(if normal.is_empty() { "/".into() } else { normal })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grants(patterns: &[&str]) -> Result<PathGrants, String> {
        PathGrants::new(&patterns.iter().map(|&pattern| pattern.into()).collect::<Vec<_>>())
    }

    #[test]
    fn a_star_stays_within_a_name_and_a_prefix_is_no_match() {
        let grants = grants(&["/var/spool//mail/**", "/proc/*/stat", "/etc/{a,b}.conf"]).unwrap();
        for path in ["/var/spool/mail/a/.b", "/proc/1/stat", "/etc/b.conf"] {
            assert!(grants.allow(path, false), "{path}");
        }
        for path in ["/var/spool/mail2/a", "/var/spool", "/proc/1/task/2/stat", "/proc/1", "/"] {
            assert!(!grants.allow(path, false), "{path}");
        }
    }

    #[test]
    fn a_directory_is_allowed_as_far_as_it_leads_to_granted_files() {
        let grants = grants(&["/proc/*/net/dev"]).unwrap();
        let allowed = ["/", "/proc", "/proc/1", "/proc/1/net", "/proc/1/fd", "/sys"];
        assert_eq!(
            allowed.map(|path| grants.allow(path, true)),
            [true, true, true, true, false, false]
        );
        assert!(!PathGrants::default().allow("/", true));
    }

    #[test]
    fn a_literal_matches_only_itself() {
        let name = r"/a/vm\x2d[1]{*.scope";
        let grants = grants(&[&literal(name)]).unwrap();
        assert!(grants.allow(name, false));
        assert!(!grants.allow(r"/a/vm\x2d[1]{x.scope", false));
    }

    #[test]
    fn a_grant_covers_narrower_globs_and_no_wider_ones() {
        let grants = grants(&["/var/log/*", "/srv/**"]).unwrap();
        let asked = ["/var/log/a", "/var/log/*.log", "/srv/a/**", "/var/log/**", "/var/*/a", "/**"];
        assert_eq!(asked.map(|glob| grants.covers(glob)), [true, true, true, false, false, false]);
    }

    #[test]
    fn whole_trees_and_the_places_of_secrets_get_a_caution_however_they_are_spelt() {
        for broad in [
            "/**",
            "/var/log/**",
            "/*/a",
            "/etc/*",
            "/etc/shadow",
            "/etc/sha[d]ow",
            r"/etc/sha\dow",
            "/etc/ssl/*/a.key",
            "/proc/[0-9]*/environ",
            "/proc/1/root/etc/shadow",
            "/home/me/.ssh/id_rsa",
        ] {
            assert!(PathGrants::caution(broad).is_some(), "{broad}");
        }
        for narrow in ["/", "/etc/hosts", "/proc/*/stat", "/var/log/app/**", "/var/log/*.log"] {
            assert_eq!(PathGrants::caution(narrow), None, "{narrow}");
        }
    }

    #[test]
    fn bad_patterns_say_why() {
        assert!(grants(&["/a/../b"]).unwrap_err().contains("`..` is not allowed"));
        assert!(grants(&["/a/{b/c,d}"]).unwrap_err().contains("braces must close"));
        assert!(grants(&["/a/[b"]).unwrap_err().contains("is not a glob"));
    }
}
