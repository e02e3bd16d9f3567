//! The config keys `urls` and `user`.

use gaugebox_sdk::{Result, host};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::{Visit, config};

/// The web addresses of one or more daemons, each with no slash at its end.
#[derive(Debug)]
pub struct Urls(Vec<String>);

const EXPECTED: &str = "expected the daemons' web addresses, such as [\"http://rm1:8088\"]";

impl<'de> Deserialize<'de> for Urls {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        let listed = match Value::deserialize(reader)? {
            Value::Array(items) => items,
            single => vec![single],
        };
        Self::check(&listed).map_err(de::Error::custom)
    }
}

impl Urls {
    fn check(listed: &[Value]) -> Result<Self, &'static str> {
        let mut urls = Vec::new();
        for url in listed {
            let url = url.as_str().ok_or(EXPECTED)?.trim_end_matches('/');
            let (scheme, rest) = url.split_once("://").ok_or(EXPECTED)?;
            if !["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
                return Err(EXPECTED);
            }
            if rest.contains('#') || rest.ends_with(".html") {
                return Err("that is a page of a daemon; give only http://HOST:PORT");
            }
            if rest.contains('?') {
                return Err("an address can have no query; to send `user.name`, set `user`");
            }
            if rest.ends_with("/jmx") || rest.contains("/ws/v1") {
                return Err("leave out /jmx and /ws/v1, which the plugin adds");
            }
            if urls.iter().any(|earlier| earlier == url) {
                return Err("an address is listed twice; remove one");
            }
            urls.push(url.to_owned());
        }
        Ok(Self(urls))
    }
}

/// The daemons that a source polls.
pub struct Daemons {
    pub urls: Vec<String>,
    user: Option<String>,
}

impl Daemons {
    pub fn new(Urls(urls): Urls, user: Option<String>) -> Result<Self> {
        if urls.is_empty() {
            return Err("config.urls: the list is empty; add a daemon".into());
        }
        Ok(Self { urls, user: user.filter(|user| !user.is_empty()) })
    }

    /// For a plugin that takes events if it has no `urls`.
    pub(crate) fn if_any(urls: Option<Urls>, user: Option<String>) -> Result<Option<Self>> {
        match urls {
            Some(urls) => match Self::new(urls, user) {
                Ok(daemons) => Ok(Some(daemons)),
                Err(empty) => Err(format!("{empty}, or remove the key to take events").into()),
            },
            None if user.is_some_and(|user| !user.is_empty()) => {
                Err(config::is_for_polling("user"))
            }
            None => Ok(None),
        }
    }

    /// It gets an equal share of the time with the other visits that are left.
    pub fn visit(&self, index: usize, deadline: f64, visits_left: usize) -> Visit<'_> {
        let now = host::monotonic_seconds();
        Visit {
            url: &self.urls[index],
            user: self.user.as_deref(),
            deadline: now + (deadline - now) / visits_left as f64,
            active_since: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_needs_no_list_and_a_gateway_may_add_a_path() {
        let urls: Urls = serde_json::from_str(r#""https://knox/gateway/yarn/""#).unwrap();
        assert_eq!(urls.0, ["https://knox/gateway/yarn"]);
    }

    #[test]
    fn a_bad_list_says_what_to_change() {
        for (json, advice) in [
            ("[7]", "such as"),
            (r#"["rm1:8088"]"#, "such as"),
            (r#"["ftp://rm1"]"#, "such as"),
            (r#"["http://"]"#, "such as"),
            (r#"["http://rm1?user.name=me"]"#, "set `user`"),
            (r#"["http://nn1/dfshealth.html#tab-overview"]"#, "give only"),
            (r#"["http://rm1/jmx/"]"#, "leave out /jmx"),
            (r#"["http://rm1/ws/v1/cluster/nodes"]"#, "leave out /jmx"),
            (r#"["http://rm1", "http://rm1/"]"#, "twice"),
        ] {
            let error = serde_json::from_str::<Urls>(json).unwrap_err().to_string();
            assert!(error.contains(advice), "{json}: {error}");
        }
        let error = Daemons::if_any(Some(Urls(Vec::new())), None).err().unwrap().to_string();
        assert!(error.contains("is empty; add a daemon, or remove the key"), "{error}");
    }
}
