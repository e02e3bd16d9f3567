//! Logs in to a registry, with what `docker login` or `oras login` has stored.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use url::{Position, Url};

use super::reference::{DOCKER_HUB, Reference, plain_name};
use super::web::{self, Request};
use crate::model::text::encoding;
use crate::sys::disk::read_regular;

const MAX_FILE_BYTES: u64 = 4 << 20;
const DOCKER_HUB_TOKENS: &str = "auth.docker.io";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerConfig {
    auths: BTreeMap<String, Stored>,
    creds_store: String,
    cred_helpers: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stored {
    /// The user and the password, as basic authentication has them.
    auth: String,
    username: String,
    password: String,
}

/// A registry's answer to a challenge.
pub struct Session {
    pub authorization: Option<String>,
    /// What to tell the operator if the registry refuses it.
    pub advice: String,
}

impl Session {
    /// `challenge` is the `WWW-Authenticate` of the registry, which is at `api`.
    pub async fn start(reference: &Reference, api: &Url, challenge: &str) -> anyhow::Result<Self> {
        let path = config_path();
        let config = DockerConfig::read(&path)
            .with_context(|| format!("cannot read the logins in {}", path.display()))?;
        let registry = &reference.registry;
        let path = path.display();
        let mut login = config.login(registry);
        let mut advice = match login {
            Some(_) => {
                format!("it refuses the login in {path}; check that, and the repository's name")
            }
            None if !config.creds_store.is_empty()
                || config.cred_helpers.contains_key(registry) =>
            {
                format!(
                    "it wants a login, and credential helpers are not run; \
                     put one under `auths` in {path}"
                )
            }
            None => {
                format!("it wants a login, and {path} has none for it; run `oras login {registry}`")
            }
        };
        let Some(realm) = parameter(challenge, "realm").filter(|_| is_bearer(challenge)) else {
            return Ok(Self { authorization: login, advice });
        };

        let mut realm =
            Url::parse(realm).context("the registry's token service has no valid URL")?;
        web::check_step(api, &realm).context("the registry names a token service")?;
        let service = realm[Position::BeforeHost..Position::AfterPort].to_owned();
        // The registry chooses the token service, and so could send the login anywhere.
        let is_trusted = realm.origin() == api.origin()
            || (registry == DOCKER_HUB && service == DOCKER_HUB_TOKENS)
            || config.login(&service) == login;
        if login.take_if(|_| !is_trusted).is_some() {
            advice = format!(
                "its tokens come from another host, which does not get its login; if you trust \
                 {service}, give it the same entry under `auths` in {path}"
            );
        }
        let scope = format!("repository:{}:pull", reference.repository);
        let query = parameter(challenge, "service").map(|name| ("service", name));
        realm.query_pairs_mut().extend_pairs(query).append_pair("scope", &scope);
        let token = ask_for_token(realm, login.as_deref()).await?;
        Ok(Self { authorization: token.map(|token| format!("Bearer {token}")), advice })
    }
}

/// Gives `None` if the service refuses.
async fn ask_for_token(url: Url, authorization: Option<&str>) -> anyhow::Result<Option<String>> {
    #[derive(Deserialize)]
    struct Issued {
        token: Option<String>,
        access_token: Option<String>,
    }

    let reply = Request { authorization, ..Request::new(url) }.send().await?;
    if matches!(reply.status().as_u16(), 401 | 403) {
        return Ok(None);
    }
    let issued: Issued = serde_json::from_slice(&reply.read_document().await?)
        .map_err(|_| anyhow!("the registry's token service gives no token; try again later"))?;
    Ok(issued.token.or(issued.access_token))
}

fn is_bearer(challenge: &str) -> bool {
    challenge.split(' ').next().is_some_and(|scheme| scheme.eq_ignore_ascii_case("bearer"))
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    Some(challenge.split_once(&format!("{name}=\""))?.1.split_once('"')?.0)
}

fn config_path() -> PathBuf {
    let named = std::env::var_os("DOCKER_CONFIG").filter(|directory| !directory.is_empty());
    let usual = || std::env::home_dir().unwrap_or_default().join(".docker");
    named.map_or_else(usual, PathBuf::from).join("config.json")
}

impl DockerConfig {
    fn read(path: &Path) -> anyhow::Result<Self> {
        let text = match read_regular(path, MAX_FILE_BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            bytes => encoding::decode(&bytes?)?,
        };
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        // The parser's own text may quote a password.
        serde_json::from_str(&text)
            .map_err(|error| anyhow!("line {} is not as Docker writes it; mend it", error.line()))
    }

    /// The value of an `Authorization` header. An entry's name may be a host or a URL.
    fn login(&self, registry: &str) -> Option<String> {
        let host = |name: &str| {
            let address = name.split_once("://").map_or(name, |(_, address)| address);
            plain_name(address.split('/').next().unwrap_or_default())
        };
        let mut entries = self.auths.iter().filter(|(name, _)| host(name) == registry);
        entries.find_map(|(_, Stored { auth, username, password })| match (&**auth, &**username) {
            ("", "") => None,
            ("", _) => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}"))))
            }
            (auth, _) => Some(format!("Basic {auth}")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_found_under_each_of_dockers_spellings_and_for_no_other_host() {
        let config: DockerConfig = serde_json::from_str(
            r#"{"auths": {
                "https://index.docker.io/v1/": {"auth": "aHVi"},
                "r.test:5000": {"username": "me", "password": "pw"},
                "helped.test": {}
            }}"#,
        )
        .unwrap();
        assert_eq!(config.login(DOCKER_HUB).unwrap(), "Basic aHVi");
        assert_eq!(config.login("r.test:5000").unwrap(), "Basic bWU6cHc=");
        for other in ["r.test", "r.test:5001", "helped.test", "docker.io.test"] {
            assert_eq!(config.login(other), None);
        }
    }
}
