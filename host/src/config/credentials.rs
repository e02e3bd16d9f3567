//! One `[[credentials]]` table, as it is written.

use std::path::{Path, PathBuf};

use hyper::header::{self, HeaderName, HeaderValue};
use toml::de::DeValue;

use super::grants::Address;
use super::grants::credentials::{Credential, SecretHeader};
use super::grants::expand::{PluginConfig, expand_urls};
use super::grants::urls::Prefix;
use super::table::Table;
use super::{Error, values};
use crate::sys::tls::TlsFiles;

/// Its URL may name config values, and its paths may be relative.
#[derive(Clone, Debug)]
pub struct CredentialSettings {
    url: String,
    header: Option<SecretHeader>,
    tls: TlsFiles,
}

impl CredentialSettings {
    pub fn read(mut table: Table, default_url: Option<&str>) -> Result<Self, Error> {
        let url = table.take("url", values::text)?.or(default_url.map(String::from));
        let name = table.take("header", header_name)?;
        let prefix = table.take("value-prefix", value_prefix)?;
        let [value_file, authorities, chain, key] =
            ["value-file", "ca-file", "cert-file", "key-file"]
                .map(|key| table.take(key, |value| values::text(value).map(PathBuf::from)));
        let value_file = value_file?;
        let authorities = authorities?;
        let chain = chain?;
        let key = key?;
        table.finish()?;

        let url = url.ok_or_else(|| table.error("add `url`, to say where it is sent"))?;
        if value_file.is_none() && (name.is_some() || prefix.is_some()) {
            return Err(table.error("add `value-file`, a file with the header's value"));
        }
        if chain.is_some() != key.is_some() {
            return Err(table.error("give both `cert-file` and `key-file`; they may be one file"));
        }
        let header = value_file.map(|file| SecretHeader {
            name: name.unwrap_or(header::AUTHORIZATION),
            prefix: prefix.unwrap_or_default(),
            file,
        });
        let tls = TlsFiles { authorities, identity: chain.zip(key).map(Into::into) };
        let settings = Self { url, header, tls };
        if settings.files().next().is_none() {
            return Err(table.error("add `value-file`, `ca-file`, or `cert-file` and `key-file`"));
        }
        settings.resolve(&PluginConfig::new(), Path::new("/")).map_err(|why| table.error(&why))?;
        Ok(settings)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.header.iter().map(|header| &header.file).chain(self.tls.paths())
    }

    /// Gives one credential for each URL that the table names.
    pub fn resolve(&self, config: &PluginConfig, base: &Path) -> Result<Vec<Credential>, String> {
        let header = self
            .header
            .clone()
            .map(|header| SecretHeader { file: base.join(&header.file), ..header });
        let tls = TlsFiles {
            authorities: self.tls.authorities.as_ref().map(|path| base.join(path)),
            identity: self.tls.identity.clone().map(|paths| paths.map(|path| base.join(path))),
        };
        let credential = |url: &String| {
            let url = prefix(url)?;
            match url.url().scheme() {
                "http" | "unix" if tls.paths().next().is_some() => {
                    Err("certificates are for TLS; start the URL with https://".into())
                }
                "tls" if header.is_some() => {
                    Err("a stream has no headers; give its password in `secret-files`".into())
                }
                _ => Ok(Credential { url, header: header.clone(), tls: tls.clone() }),
            }
        };
        expand_urls(std::slice::from_ref(&self.url), config)?.iter().map(credential).collect()
    }
}

fn prefix(url: &str) -> Result<Prefix, &'static str> {
    if !url.starts_with("tls://") {
        return Prefix::new(url);
    }
    let of_streams = match Address::parse(url) {
        Ok(Address::Tcp { host, port, .. }) => Prefix::of_tls_streams(&host, port),
        _ => None,
    };
    of_streams.ok_or("for streams, expected tls://HOST:PORT")
}

fn header_name(value: DeValue) -> Result<HeaderName, String> {
    let name = values::text(value)?.parse();
    name.map_err(|_| "expected a name alone, such as \"Authorization\"".into())
}

fn value_prefix(value: DeValue) -> Result<String, String> {
    let prefix = Some(values::text(value)?).filter(|text| HeaderValue::try_from(text).is_ok());
    prefix.ok_or_else(|| "expected one line of text, such as \"Bearer \"".into())
}
