//! What the host adds to a source's or a push's requests. No plugin sees it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use rustls::ClientConfig;
use url::Url;

use super::urls::Prefix;
use crate::model::text::redactor::SHORTEST_HIDDEN;
use crate::sys::kerberos::Login;
use crate::sys::secrets::read_secret;
use crate::sys::tls::{Clients, TlsFiles};

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Credential {
    pub url: Prefix,
    pub header: Option<SecretHeader>,
    pub tls: TlsFiles,
}

/// A header that says who asks.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum SecretHeader {
    /// `prefix` goes before what the file holds, as `Bearer ` does.
    FromFile {
        name: HeaderName,
        prefix: String,
        file: PathBuf,
    },
    Basic {
        user: String,
        password_file: PathBuf,
    },
    Kerberos(Login),
}

impl Credential {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.header.iter().map(SecretHeader::file).chain(self.tls.paths())
    }

    /// Reads its files, and logs in to any KDC, to see whether they would work.
    pub fn check(&self) -> Result<(), String> {
        if let Some(login) = Secrets::read(std::slice::from_ref(self), None)?.kerberos {
            login.check()?;
        }
        self.tls.paths().next().map_or(Ok(()), |_| self.tls.client().map(drop))
    }
}

impl SecretHeader {
    pub fn file(&self) -> &PathBuf {
        match self {
            Self::FromFile { file, .. } | Self::Basic { password_file: file, .. } => file,
            Self::Kerberos(login) => &login.identity.keytab,
        }
    }
}

/// What credential files hold just now.
#[derive(Clone, Default)]
pub struct Secrets {
    pub headers: HeaderMap,
    pub tls: Option<Arc<ClientConfig>>,
    kerberos: Option<Login>,
    /// The text of each header's file, which lacks the prefix. A password is not among them: it is
    /// not sent as it stands, and may be a word that a reply has by right.
    contents: Vec<String>,
}

impl Secrets {
    /// A later credential beats an earlier one. `clients` is given for a URL that needs TLS.
    pub fn read(credentials: &[Credential], clients: Option<&Clients>) -> Result<Self, String> {
        let mut secrets = Self::default();
        for header in credentials.iter().flat_map(|credential| &credential.header) {
            match header {
                SecretHeader::FromFile { name, prefix, file } => {
                    let secret = read_secret(file)?;
                    secrets.set(name, prefix.clone() + &secret)?;
                    secrets.contents.push(secret);
                }
                SecretHeader::Basic { user, password_file } => {
                    let pair = format!("{user}:{}", read_secret(password_file)?);
                    secrets
                        .set(&AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(pair)))?;
                }
                SecretHeader::Kerberos(login) => secrets.kerberos = Some(login.clone()),
            }
        }
        secrets.tls = clients.map(|clients| clients.get(&tls_files(credentials))).transpose()?;
        Ok(secrets)
    }

    fn set(&mut self, name: &HeaderName, value: String) -> Result<(), String> {
        let value = HeaderValue::try_from(value);
        let value =
            value.map_err(|_| format!("a credential's text does not fit in the header {name}"))?;
        self.kerberos.take_if(|_| name == AUTHORIZATION);
        self.headers.insert(name, value);
        Ok(())
    }

    /// Adds a Kerberos token if one is needed, which is good for one request to `url`.
    pub async fn add_token(&mut self, url: &Url, patience: Duration) -> Result<(), String> {
        let Some(login) = self.kerberos.take() else { return Ok(()) };
        // A part of the time is left, so that the operator hears of the KDC and not of a timeout.
        let token = login.token(url.host_str().unwrap_or_default(), patience * 3 / 4).await?;
        self.set(&AUTHORIZATION, format!("Negotiate {token}"))?;
        self.kerberos = Some(login);
        Ok(())
    }

    /// The error says why the server did not take a Kerberos token.
    pub fn check_reply(&self, status: u16, headers: &HeaderMap, body: &[u8]) -> Result<(), String> {
        self.kerberos.as_ref().map_or(Ok(()), |login| login.check_reply(status, headers, body))
    }

    pub fn has_token(&self) -> bool {
        self.kerberos.is_some()
    }

    /// Each header's value and its file's text, and the last word of each: the token, after a
    /// scheme such as `Bearer`.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let values = self.headers.iter().flat_map(|(_, value)| str::from_utf8(value.as_bytes()));
        let values = values.chain(self.contents.iter().map(String::as_str));
        let last_word = |text| str::rsplit(text, [' ', '=']).find(|word| !word.is_empty());
        let texts = values.flat_map(move |whole| [Some(whole), last_word(whole)]).flatten();
        texts.filter(|text| text.len() >= SHORTEST_HIDDEN)
    }

    pub fn hide_in(&self, reply: &mut [u8]) {
        self.texts().for_each(|secret| hide(secret, reply));
    }
}

/// A later credential beats an earlier one.
pub fn tls_files(credentials: &[Credential]) -> TlsFiles {
    let latest_first = || credentials.iter().rev().map(|credential| &credential.tls);
    TlsFiles {
        authorities: latest_first().find_map(|files| files.authorities.clone()),
        identity: latest_first().find_map(|files| files.identity.clone()),
    }
}

/// Overwrites `secret` wherever a reply has it. Servers echo requests, in errors and on debug pages.
pub fn hide(secret: &str, reply: &mut [u8]) {
    let mut from = 0;
    while let Some(at) = memchr::memmem::find(&reply[from..], secret.as_bytes()) {
        reply[from + at..][..secret.len()].fill(b'*');
        from += at + secret.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_is_echoed_alone_is_hidden_whatever_its_prefix() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "0123456789\n").unwrap();
        for prefix in ["", "Bearer ", "key=", "Token:", "v1."] {
            let name = AUTHORIZATION;
            let header = Some(SecretHeader::FromFile {
                name,
                prefix: prefix.into(),
                file: file.path().into(),
            });
            let url = Prefix::new("http://127.0.0.1/").unwrap();
            let credential = Credential { url, header, tls: TlsFiles::default() };
            let mut reply = *b"no user has 0123456789";
            Secrets::read(&[credential], None).unwrap().hide_in(&mut reply);
            assert_eq!(&reply, b"no user has **********", "{prefix}");
        }
    }
}
