//! What the host adds to a source's or a push's requests. No plugin sees it.

use std::path::PathBuf;
use std::sync::Arc;

use hyper::header::{HeaderName, HeaderValue};
use rustls::ClientConfig;

use super::urls::Prefix;
use crate::model::text::redactor::SHORTEST_HIDDEN;
use crate::sys::secrets::read_secret;
use crate::sys::tls::{Clients, TlsFiles};

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Credential {
    pub url: Prefix,
    pub header: Option<SecretHeader>,
    pub tls: TlsFiles,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct SecretHeader {
    pub name: HeaderName,
    /// It goes before what the file holds, as `Bearer ` does.
    pub prefix: String,
    pub file: PathBuf,
}

impl Credential {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.header.iter().map(|header| &header.file).chain(self.tls.paths())
    }

    /// Reads its files, to see whether they would work.
    pub fn check(&self) -> Result<(), String> {
        self.header.as_ref().map(|header| header.value(&read_secret(&header.file)?)).transpose()?;
        self.tls.paths().next().map_or(Ok(()), |_| self.tls.client().map(drop))
    }
}

/// What credential files hold just now.
#[derive(Default)]
pub struct Secrets {
    pub headers: Vec<(HeaderName, HeaderValue)>,
    pub tls: Option<Arc<ClientConfig>>,
    /// The text of each header's file, which lacks the prefix.
    contents: Vec<String>,
}

impl Secrets {
    /// A later credential beats an earlier one. `clients` is given for a URL that needs TLS.
    pub fn read(credentials: &[Credential], clients: Option<&Clients>) -> Result<Self, String> {
        let mut headers = Vec::new();
        let mut contents = Vec::new();
        for header in credentials.iter().flat_map(|credential| &credential.header) {
            let secret = read_secret(&header.file)?;
            headers.push((header.name.clone(), header.value(&secret)?));
            contents.push(secret);
        }
        let tls = clients.map(|clients| clients.get(&tls_files(credentials))).transpose()?;
        Ok(Self { headers, tls, contents })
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

impl SecretHeader {
    fn value(&self, secret: &str) -> Result<HeaderValue, String> {
        let value = HeaderValue::try_from(self.prefix.clone() + secret);
        value.map_err(|_| format!("value-prefix and {} make no header", self.file.display()))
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
            let name = hyper::header::AUTHORIZATION;
            let header =
                Some(SecretHeader { name, prefix: prefix.into(), file: file.path().into() });
            let url = Prefix::new("http://127.0.0.1/").unwrap();
            let credential = Credential { url, header, tls: TlsFiles::default() };
            let mut reply = *b"no user has 0123456789";
            Secrets::read(&[credential], None).unwrap().hide_in(&mut reply);
            assert_eq!(&reply, b"no user has **********", "{prefix}");
        }
    }
}
