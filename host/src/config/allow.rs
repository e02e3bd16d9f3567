//! A source's `allow` and `credentials`, as they are written.

use std::path::{Path, PathBuf};

use toml::de::DeValue;

use super::credentials::CredentialSettings;
use super::expand::{PluginConfig, expand, expand_urls, first_name};
use super::table::Table;
use super::{Error, values};
use crate::grants::{self, Grants, PathGrants, TcpGrants, UrlGrants};

#[derive(Clone, Debug, Default)]
pub struct Allowances {
    read: Option<Vec<String>>,
    disk_usage: Option<Vec<String>>,
    http: Option<Vec<String>>,
    tcp: Option<Vec<String>>,
    env: Option<Vec<String>>,
    credentials: Option<Vec<CredentialSettings>>,
}

/// What patterns are read against.
struct Context<'a> {
    config: &'a PluginConfig,
    base: &'a Path,
}

/// Turns one key's patterns into its grants.
type Resolve<T> = fn(&[String], &Context) -> Result<T, String>;

impl Allowances {
    pub fn read(&mut self, source: &mut Table) -> Result<(), Error> {
        if let Some(mut allow) = source.take_table("allow")? {
            allow.take_into("read", &mut self.read, |it| checked(it, paths))?;
            allow.take_into("disk-usage", &mut self.disk_usage, |it| checked(it, paths))?;
            allow.take_into("http", &mut self.http, |it| checked(it, urls))?;
            allow.take_into("tcp", &mut self.tcp, |it| checked(it, addresses))?;
            allow.take_into("env", &mut self.env, |it| checked(it, variables))?;
            allow.finish()?;
        }
        if let Some(tables) = source.take_tables("credentials")? {
            let credentials = tables.into_iter().map(|it| CredentialSettings::read(it, None));
            self.credentials = Some(credentials.collect::<Result<_, _>>()?);
        }
        Ok(())
    }

    pub fn over(self, base: Self) -> Self {
        Self {
            read: self.read.or(base.read),
            disk_usage: self.disk_usage.or(base.disk_usage),
            http: self.http.or(base.http),
            tcp: self.tcp.or(base.tcp),
            env: self.env.or(base.env),
            credentials: self.credentials.or(base.credentials),
        }
    }

    /// The patterns of each key that a refusal can name.
    pub fn by_key(&self) -> Vec<(&'static str, Vec<String>)> {
        let keys = [
            (Grants::READ, &self.read),
            (Grants::DISK_USAGE, &self.disk_usage),
            (Grants::HTTP, &self.http),
            (Grants::TCP, &self.tcp),
        ];
        keys.map(|(key, patterns)| (key, patterns.clone().unwrap_or_default())).into()
    }

    pub fn credential_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.credentials.iter().flatten().flat_map(CredentialSettings::files)
    }

    pub fn resolve(&self, config: &PluginConfig, base: &Path) -> Result<Grants, String> {
        let context = Context { config, base };
        let mut credentials = Vec::new();
        for settings in self.credentials.iter().flatten() {
            let resolved = settings.resolve(config, base);
            credentials.extend(resolved.map_err(|why| format!("credentials: {why}"))?);
        }
        Ok(Grants {
            read: context.resolve(Grants::READ, &self.read, paths)?,
            disk_usage: context.resolve(Grants::DISK_USAGE, &self.disk_usage, paths)?,
            http: context.resolve(Grants::HTTP, &self.http, urls)?,
            tcp: context.resolve(Grants::TCP, &self.tcp, addresses)?,
            env: context.resolve(Grants::ENV, &self.env, variables)?,
            credentials,
        })
    }
}

impl Context<'_> {
    fn resolve<T>(
        &self,
        key: &str,
        patterns: &Option<Vec<String>>,
        resolve: Resolve<T>,
    ) -> Result<T, String> {
        let patterns = patterns.as_deref().unwrap_or_default();
        resolve(patterns, self).map_err(|why| {
            // The operator may have written only the value, and a built-in's defaults the grant.
            let is_bad = |it: &&String| resolve(std::slice::from_ref(it), self).is_err();
            match patterns.iter().find(is_bad).and_then(|pattern| first_name(pattern)) {
                Some(name) => format!("{key}, made from config.{name}: {why}"),
                None => format!("{key}: {why}"),
            }
        })
    }
}

/// Checks the patterns here, where the line is known, as far as they stand without config values.
fn checked<T>(value: DeValue, resolve: Resolve<T>) -> Result<Vec<String>, String> {
    let patterns = values::texts(value)?;
    resolve(&patterns, &Context { config: &PluginConfig::new(), base: Path::new("/") })?;
    Ok(patterns)
}

fn paths(patterns: &[String], context: &Context) -> Result<PathGrants, String> {
    let mut patterns = expand(patterns, context.config)?;
    for pattern in patterns.iter_mut().filter(|pattern| !pattern.starts_with('/')) {
        *pattern = format!("{}/{pattern}", grants::literal(&context.base.to_string_lossy()));
    }
    PathGrants::new(&patterns)
}

fn urls(patterns: &[String], context: &Context) -> Result<UrlGrants, String> {
    Ok(UrlGrants::new(&expand_urls(patterns, context.config)?)?)
}

fn addresses(patterns: &[String], context: &Context) -> Result<TcpGrants, String> {
    TcpGrants::new(&expand(patterns, context.config)?)
}

fn variables(patterns: &[String], context: &Context) -> Result<Vec<String>, String> {
    let names = expand(patterns, context.config)?;
    match names.iter().any(|name| name.is_empty() || name.contains(['=', '*', '\0'])) {
        true => Err("expected whole names of environment variables, such as \"TZ\"".into()),
        false => Ok(names),
    }
}
