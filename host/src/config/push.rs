//! The `[[push]]` tables.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use toml::de::DeValue;
use url::{Position, Url};

use super::credentials::CredentialSettings;
use super::grants::credentials::Credential;
use super::grants::expand::PluginConfig;
use super::grants::urls;
use super::table::Table;
use super::{Error, values};
use crate::sys::client::Proxy;

const SHORTEST_TIME: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PushProtocol {
    #[default]
    RemoteWrite,
    Otlp,
}

impl PushProtocol {
    pub const ALL: [Self; 2] = [Self::RemoteWrite, Self::Otlp];

    pub fn name(self) -> &'static str {
        match self {
            Self::RemoteWrite => "remote-write",
            Self::Otlp => "otlp",
        }
    }

    /// How the paths end at which stores take it.
    fn usual_paths(self) -> &'static [&'static str] {
        match self {
            Self::RemoteWrite => &["/api/v1/write", "/api/v1/push", "/api/v1/receive"],
            Self::Otlp => &["/v1/metrics"],
        }
    }

    /// Says what to mend, if the URL plainly belongs to another protocol.
    pub fn mismatch(self, url: &Url) -> Option<String> {
        let path = url.path().trim_end_matches('/');
        Self::ALL.into_iter().filter(|&other| other != self).find_map(|other| {
            let ending = other.usual_paths().iter().find(|&ending| path.ends_with(ending))?;
            Some(format!(
                "`url` ends in {ending}, which is a path for another protocol; set `protocol = \
                 \"{}\"`, or use the store's path for {}, such as {}",
                other.name(),
                self.name(),
                self.usual_paths()[0]
            ))
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PushSettings {
    /// It stands for the push in metrics and the log, and decides which buffer is its own.
    pub name: String,
    pub url: Url,
    pub protocol: PushProtocol,
    pub interval: Duration,
    /// How long one request may take.
    pub timeout: Duration,
    pub buffer_bytes: u64,
    pub proxy: Proxy,
    pub credentials: Vec<Credential>,
}

/// Reads one file's pushes, and gives them by name.
pub fn read(top: &mut Table, base: &Path) -> Result<BTreeMap<String, PushSettings>, Error> {
    let mut pushes = BTreeMap::new();
    for mut table in top.take_tables("push")?.unwrap_or_default() {
        let push = PushSettings::read(&mut table, base)?;
        if let Some(twin) = pushes.insert(push.name.clone(), push) {
            let why = format!("another is named `{}` too; give each its own `name`", twin.name);
            return Err(table.error(&why));
        }
    }
    Ok(pushes)
}

impl PushSettings {
    fn read(table: &mut Table, base: &Path) -> Result<Self, Error> {
        let url = table.take("url", |value| Ok(urls::parse(&values::text(value)?)?))?;
        let protocol = table.take("protocol", protocol)?;
        let name = table.take("name", name)?;
        let interval = table.take("interval", |value| values::duration(value, SHORTEST_TIME))?;
        let timeout = table.take("timeout", |value| values::duration(value, SHORTEST_TIME))?;
        let buffer = table.take("buffer", |value| values::size(value, 1 << 10, 64 << 30))?;
        let proxy = table.take("proxy", proxy)?;
        let tables = table.take_tables("credentials")?.unwrap_or_default();
        table.finish()?;

        let url = url.ok_or_else(|| {
            table.error("add `url`, such as \"http://127.0.0.1:9090/api/v1/write\"")
        })?;
        // A store may have any path for remote write, and naming that protocol says that it does.
        if protocol != Some(PushProtocol::RemoteWrite)
            && let Some(why) = protocol.unwrap_or_default().mismatch(&url)
        {
            return Err(table.error(&why));
        }
        // A query may hold a secret.
        let plain_url = &url[..Position::AfterPath];
        let mut credentials = Vec::new();
        for credential in tables {
            let settings = CredentialSettings::read(credential, Some(plain_url))?;
            let resolved = settings.resolve(&PluginConfig::new(), base);
            let resolved = resolved.map_err(|why| table.error(&why))?;
            if !resolved.first().is_some_and(|credential| credential.url.covers(&url)) {
                return Err(
                    table.error("a credential's `url` does not cover the push's; leave it out")
                );
            }
            credentials.extend(resolved);
        }
        Ok(Self {
            name: name.unwrap_or_else(|| plain_url.into()),
            protocol: protocol.unwrap_or_default(),
            interval: interval.unwrap_or(Duration::from_secs(15)),
            timeout: timeout.unwrap_or(Duration::from_secs(30)),
            buffer_bytes: buffer.unwrap_or(256 << 20) as u64,
            proxy: proxy.unwrap_or_default(),
            credentials,
            url,
        })
    }
}

fn protocol(value: DeValue) -> Result<PushProtocol, String> {
    let text = values::text(value)?;
    let found = PushProtocol::ALL.into_iter().find(|protocol| protocol.name() == text);
    found.ok_or_else(|| "expected \"remote-write\", or \"otlp\" for OTLP over HTTP".into())
}

/// No error quotes the text, as it may hold a password.
fn proxy(value: DeValue) -> Result<Proxy, String> {
    let text = values::text(value)?;
    match Url::parse(&text) {
        _ if text.is_empty() => Ok(Proxy::None),
        Ok(url) if matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h") => {
            Ok(Proxy::At(url))
        }
        _ => Err("expected a URL such as \"http://proxy.example:3128\", or \"\" for none".into()),
    }
}

fn name(value: DeValue) -> Result<String, String> {
    let name = Some(values::text(value)?)
        .filter(|text| !text.is_empty() && !text.contains(char::is_control));
    name.ok_or_else(|| "expected one line of text, such as \"mimir\"".into())
}
