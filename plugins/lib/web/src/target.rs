//! A URL from the config, and the name that it goes by in labels and warnings.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, de};

#[derive(Debug)]
pub struct Target {
    /// As it is written, less any fragment.
    pub url: String,
    /// The URL without its query, which may hold a secret. A fragment stays, so that the operator
    /// can tell apart two that differ only in their queries.
    pub name: String,
}

impl Target {
    pub fn new(written: &str) -> Self {
        let (url, fragment) = written.split_at(written.find('#').unwrap_or(written.len()));
        let (plain, _query) = url.split_at(url.find('?').unwrap_or(url.len()));
        Self { url: url.into(), name: [plain, fragment].concat() }
    }

    /// In lower case, and empty if it has none.
    pub fn scheme(&self) -> String {
        self.url.split_once(':').map_or("", |(scheme, _)| scheme).to_ascii_lowercase()
    }

    /// Whether the host can send a request to it.
    pub fn is_http(&self) -> bool {
        matches!(&*self.scheme(), "http" | "https" | "unix")
    }

    /// Whether it holds a user or a password, which its name would show.
    pub fn has_login(&self) -> bool {
        let after_scheme = self.url.split_once("://").map_or("", |(_, rest)| rest);
        after_scheme.split(['/', '?']).next().is_some_and(|server| server.contains('@'))
    }
}

/// One or more, each with a name of its own.
#[derive(Debug)]
pub struct Targets(pub Vec<Target>);

impl<'de> Deserialize<'de> for Targets {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let written = gaugebox_sdk::config::strings(reader)?;
        let targets: Vec<_> = written.iter().map(|url| Target::new(url)).collect();
        let mut names = BTreeSet::new();
        match targets.iter().find(|target| !names.insert(&target.name)) {
            _ if targets.is_empty() => Err(de::Error::custom("the list is empty; add a URL")),
            Some(Target { name, .. }) => Err(de::Error::custom(format!(
                "two go by the name {name}, as a label leaves out the query; remove one, or end \
                 each with a `#NAME` of its own"
            ))),
            None => Ok(Self(targets)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_has_no_query_and_a_request_no_fragment() {
        let target = Target::new("HTTP://a/b?key=k#db?1");
        assert_eq!((&*target.url, &*target.name), ("HTTP://a/b?key=k", "HTTP://a/b#db?1"));
        assert!(target.is_http() && !Target::new("tcp://a:1").is_http());
    }

    #[test]
    fn targets_that_would_share_a_label_are_refused_without_their_queries() {
        let read = serde_json::from_value::<Targets>;
        let error = read(json!(["http://a/?key=1", "http://a/?key=2"])).unwrap_err().to_string();
        assert!(error.contains("`#NAME`") && !error.contains("key"), "{error}");
        assert_eq!(read(json!(["http://a/?key=1#a", "http://a/?key=2#b"])).unwrap().0.len(), 2);
        assert_eq!(read(json!("http://a/")).unwrap().0.len(), 1);
        assert!(read(json!([])).is_err());
    }
}
