//! One `[[credentials]]` table, as it is written.

use std::path::{Path, PathBuf};

use hyper::header::{self, HeaderName, HeaderValue};
use toml::de::DeValue;

use super::grants::Address;
use super::grants::credentials::{Credential, SecretHeader};
use super::grants::expand::{self, PluginConfig, expand_urls};
use super::grants::urls::Prefix;
use super::table::Table;
use super::{Error, values};
use crate::sys::kerberos::{Identity, Login};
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
        let headers =
            [read_value(&mut table)?, read_basic(&mut table)?, read_kerberos(&mut table)?];
        let authorities = table.take("ca-file", path)?;
        let chain = table.take("cert-file", path)?;
        let key = table.take("key-file", path)?;
        table.finish()?;

        let url = url.ok_or_else(|| table.error("add `url`, to say where it is sent"))?;
        let headers: Result<Vec<_>, _> = headers.into_iter().flatten().collect();
        let mut headers = headers.map_err(|why| table.error(why))?;
        if headers.len() > 1 {
            return Err(table.error(
                "it may have one of `value-file`, `password-file` and `keytab-file`; split it",
            ));
        }
        if chain.is_some() != key.is_some() {
            return Err(table.error("give both `cert-file` and `key-file`; they may be one file"));
        }
        let tls = TlsFiles { authorities, identity: chain.zip(key).map(Into::into) };
        let settings = Self { url, header: headers.pop(), tls };
        if settings.files().next().is_none() {
            return Err(table.error(
                "add `value-file`, `password-file`, `keytab-file`, `ca-file`, or `cert-file` and \
                 `key-file`",
            ));
        }
        settings.resolve(&PluginConfig::new(), Path::new("/")).map_err(|why| table.error(&why))?;
        Ok(settings)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.header.iter().map(SecretHeader::file).chain(self.tls.paths())
    }

    pub fn config_keys(&self) -> impl Iterator<Item = &str> {
        expand::names(&self.url)
    }

    /// Gives a credential for each URL that the table names, with the parts that fit that URL. A part
    /// that fits none is an error.
    pub fn resolve(&self, config: &PluginConfig, base: &Path) -> Result<Vec<Credential>, String> {
        let header = self.header.clone().map(|header| from_base(header, base));
        let tls = TlsFiles {
            authorities: self.tls.authorities.as_ref().map(|path| base.join(path)),
            identity: self.tls.identity.clone().map(|paths| paths.map(|path| base.join(path))),
        };
        let urls = expand_urls(std::slice::from_ref(&self.url), config)?;
        // A list that is also named by `allow.tcp` may have such addresses.
        let urls = urls.iter().filter(|url| **url == self.url || !url.starts_with("tcp://"));
        let credential = |url: &String| {
            let url = prefix(url)?;
            let takes_header = match url.url().scheme() {
                "unix" => !matches!(header, Some(SecretHeader::Kerberos(_))),
                scheme => scheme != "tls",
            };
            let is_tls = matches!(url.url().scheme(), "https" | "tls");
            let tls = if is_tls { tls.clone() } else { TlsFiles::default() };
            Ok(Credential { url, header: header.clone().filter(|_| takes_header), tls })
        };
        let credentials: Vec<_> = urls.map(credential).collect::<Result<_, &str>>()?;
        let why = match credentials.first().map(|first| first.url.url().scheme()) {
            Some(_) if credentials.iter().all(|one| one.tls != tls) => {
                "certificates are for TLS; start the URL with https://"
            }
            Some(scheme) if credentials.iter().all(|one| one.header != header) => match scheme {
                "tls" => "a stream has no headers; give its password in `secret-files`",
                _ => "Kerberos needs the server's name; give a URL that has it",
            },
            _ => return Ok(credentials),
        };
        Err(why.into())
    }
}

/// `None` if the table has none of a kind's keys. The inner error names one that it lacks, and
/// waits until a misspelt key has been ruled out.
type HeaderKeys = Result<Option<Result<SecretHeader, &'static str>>, Error>;

fn read_value(table: &mut Table) -> HeaderKeys {
    let name = table.take("header", header_name)?;
    let prefix = table.take("value-prefix", value_prefix)?;
    Ok(match table.take("value-file", path)? {
        Some(file) => Some(Ok(SecretHeader::FromFile {
            name: name.unwrap_or(header::AUTHORIZATION),
            prefix: prefix.unwrap_or_default(),
            file,
        })),
        None if name.is_none() && prefix.is_none() => None,
        None => Some(Err("add `value-file`, a file with the header's value")),
    })
}

fn read_basic(table: &mut Table) -> HeaderKeys {
    Ok(match (table.take("user", user)?, table.take("password-file", path)?) {
        (Some(user), Some(password_file)) => Some(Ok(SecretHeader::Basic { user, password_file })),
        (None, None) => None,
        _ => Some(Err("give both `user` and `password-file`")),
    })
}

fn read_kerberos(table: &mut Table) -> HeaderKeys {
    Ok(match (table.take("keytab-file", path)?, table.take("principal", principal)?) {
        (Some(keytab), principal) => {
            Some(Ok(SecretHeader::Kerberos(Login::new(Identity { keytab, principal }))))
        }
        (None, principal) => principal.map(|_| Err("add `keytab-file`, a keytab with its key")),
    })
}

fn from_base(mut header: SecretHeader, base: &Path) -> SecretHeader {
    let in_full = base.join(header.file());
    match &mut header {
        SecretHeader::FromFile { file, .. } | SecretHeader::Basic { password_file: file, .. } => {
            *file = in_full;
        }
        SecretHeader::Kerberos(login) => {
            *login = Login::new(Identity { keytab: in_full, ..login.identity.clone() });
        }
    }
    header
}

fn path(value: DeValue) -> Result<PathBuf, String> {
    values::text(value).map(PathBuf::from)
}

fn user(value: DeValue) -> Result<String, String> {
    let is_legal = |text: &String| !text.contains(|c: char| c == ':' || c.is_control());
    let user = Some(values::text(value)?).filter(is_legal);
    user.ok_or_else(|| "expected a name with no colon; the password goes in `password-file`".into())
}

fn principal(value: DeValue) -> Result<String, String> {
    match values::text(value)? {
        text if text.contains("/_HOST") => {
            Err("`_HOST` is not filled in; leave `principal` out, and the keytab's first is used"
                .into())
        }
        text if text.is_empty() || text.contains(char::is_control) => {
            Err("expected a name such as \"gaugebox@EXAMPLE.ORG\"".into())
        }
        text => Ok(text),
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

#[cfg(test)]
mod tests {
    use crate::config::SourceSpec;

    #[test]
    fn each_url_of_a_list_gets_the_parts_that_fit_it() {
        let spec = SourceSpec::from_lines(
            "a",
            "config.at = ['http://a/', 'https://b/', 'tcp://c:1', 'tls://d:1']
             credentials = [{ url = '{config.at}', value-file = 'token', ca-file = 'ca' }]",
        );
        let parts = spec.grants.credentials.iter().map(|credential| {
            (
                credential.url.url().scheme(),
                credential.header.is_some(),
                credential.tls.authorities.is_some(),
            )
        });
        assert_eq!(
            Vec::from_iter(parts),
            [("http", true, false), ("https", true, true), ("tls", false, true)]
        );
    }
}
