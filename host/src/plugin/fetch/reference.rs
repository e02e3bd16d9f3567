//! The address of an artifact in an OCI registry.

use std::fmt;

use anyhow::{Context, ensure};
use url::Url;

/// Docker Hub's name in addresses, which is not where its API is.
pub const DOCKER_HUB: &str = "docker.io";
const EXPECTED: &str = "expected oci://HOST/REPOSITORY:TAG, or …@sha256:DIGEST";

pub struct Reference {
    /// The host, with its port if one was given.
    pub registry: String,
    pub repository: String,
    /// A tag, or a digest.
    pub target: String,
    /// The start of the repository's routes, with `https`.
    pub api: Url,
}

impl Reference {
    /// `text` is what follows `oci://`. No error quotes it, as it may hold a password.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let (registry, rest) = text.split_once('/').context(EXPECTED)?;
        ensure!(
            !registry.contains('@'),
            "a registry's login belongs in Docker's config; run `oras login`"
        );
        let (tagged, digest) =
            rest.split_once('@').map_or((rest, None), |(start, end)| (start, Some(end)));
        let (repository, tag) = tagged.split_once(':').unwrap_or((tagged, "latest"));
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        ensure!(repository.split('/').all(is_word) && is_word(tag), EXPECTED);
        ensure!(digest.is_none_or(is_digest) && !registry.contains(['?', '#', '\\']), EXPECTED);

        let registry = plain_name(registry);
        let host = if registry == DOCKER_HUB { "registry-1.docker.io" } else { &registry };
        let api = Url::parse(&format!("https://{host}/v2/{repository}/")).ok();
        Ok(Self {
            api: api.filter(|_| !host.is_empty()).context(EXPECTED)?,
            registry,
            repository: repository.into(),
            target: digest.unwrap_or(tag).into(),
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mark = if is_digest(&self.target) { '@' } else { ':' };
        write!(f, "oci://{}/{}{mark}{}", self.registry, self.repository, self.target)
    }
}

/// The one spelling of a registry's host.
pub fn plain_name(host: &str) -> String {
    match host.to_ascii_lowercase() {
        host if ["index.docker.io", "registry-1.docker.io"].contains(&&*host) => DOCKER_HUB.into(),
        host => host,
    }
}

pub fn is_digest(text: &str) -> bool {
    let is_hex = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && hex.bytes().all(is_hex))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_beats_a_tag_and_the_default_tag_is_latest() {
        let digest = format!("sha256:{}", "a".repeat(64));
        for (text, api, target) in [
            ("r.test:5000/a/b", "https://r.test:5000/v2/a/b/", "latest"),
            ("[::1]:5000/a:1.0", "https://[::1]:5000/v2/a/", "1.0"),
            (
                &format!("docker.io/me/a:1@{digest}"),
                "https://registry-1.docker.io/v2/me/a/",
                &digest,
            ),
        ] {
            let reference = Reference::parse(text).unwrap();
            assert_eq!((reference.api.as_str(), &*reference.target), (api, target));
        }
    }

    #[test]
    fn nothing_that_would_change_the_route_gets_through() {
        for text in
            ["r", "/a", "r/", "r/a/../b", "r/a:", "r/a:1?x", "r/a@sha256:1", "u:p@r/a", "r#/a"]
        {
            assert!(Reference::parse(text).is_err(), "{text}");
        }
    }
}
