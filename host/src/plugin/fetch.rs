//! Gets a plugin from a file, a URL or a registry, and checks its signature.

mod login;
mod reference;
mod registry;
mod signature;
mod web;

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use reference::Reference;
pub use signature::PublicKey;
use url::Url;
pub use web::Progress;
use web::{Limit, Request};

use crate::sys::disk::read_regular;

/// What `cosign sign-blob` is told to add to the name of a file, for its signature.
const BUNDLE_SUFFIX: &str = ".sigstore.json";

pub enum Place {
    File(PathBuf),
    Url(Url),
    Registry(Reference),
}

impl Place {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(Self::File(text.into()));
        };
        match &*scheme.to_ascii_lowercase() {
            "oci" => Reference::parse(rest).map(Self::Registry),
            "http" | "https" => Url::parse(text).map(Self::Url).context("the URL is not valid"),
            _ => {
                bail!("a plugin comes from a file, https://… or oci://…, and not from {scheme}://")
            }
        }
    }

    /// The last part of its path, for a plugin that does not say its own name.
    pub fn stem(&self) -> String {
        let path = match self {
            Self::File(path) => path,
            Self::Url(url) => Path::new(url.path()),
            Self::Registry(reference) => Path::new(&reference.repository),
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.trim_end_matches(".wasm").into()
    }

    /// With a `key`, it gives only bytes that were signed with that.
    pub fn fetch(
        &self,
        max_bytes: usize,
        key: Option<&PublicKey>,
        progress: Progress,
    ) -> anyhow::Result<Vec<u8>> {
        let limit = Limit {
            bytes: max_bytes,
            fix: "if it should be so large, raise `max-plugin-size` under [defaults], or for the \
                  source that --name gives",
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let fetched = match self {
            Self::File(path) => read_file(path, limit, key),
            Self::Url(url) => runtime.block_on(download(url, limit, key, progress)),
            Self::Registry(reference) => {
                runtime.block_on(registry::pull(reference, limit, key, progress))
            }
        };
        // A name lookup that hangs is not waited for.
        runtime.shutdown_background();
        fetched
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            // A login or a query may be a secret.
            Self::Url(url) => write!(f, "{}{}", web::origin(url), url.path()),
            Self::Registry(reference) => reference.fmt(f),
        }
    }
}

fn read_file(path: &Path, limit: Limit, key: Option<&PublicKey>) -> anyhow::Result<Vec<u8>> {
    let wasm = read_regular(path, limit.bytes as u64).map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => anyhow!("{error}; {}", limit.fix),
        ErrorKind::NotFound => {
            anyhow!("there is no such file; a registry's address starts with oci://")
        }
        _ => error.into(),
    })?;
    if let Some(key) = key {
        let mut beside = path.as_os_str().to_owned();
        beside.push(BUNDLE_SUFFIX);
        let bundle = read_regular(beside.as_ref(), Limit::DOCUMENT.bytes as u64);
        let bundle = bundle.map_err(|error| {
            anyhow!(
                "cannot read its signature {}: {error}; `cosign sign-blob` makes one",
                beside.display()
            )
        })?;
        key.verify_file(&wasm, &bundle)?;
    }
    Ok(wasm)
}

async fn download(
    url: &Url,
    limit: Limit,
    key: Option<&PublicKey>,
    progress: Progress<'_>,
) -> anyhow::Result<Vec<u8>> {
    let wasm = Request::new(url.clone()).send().await?.read(limit, progress).await?;
    if let Some(key) = key {
        let mut beside = url.clone();
        beside.set_path(&format!("{}{BUNDLE_SUFFIX}", url.path()));
        let bundle =
            async { Request::new(beside.clone()).send().await?.read_document().await }.await;
        let bundle =
            bundle.with_context(|| format!("cannot get its signature {}", beside.path()))?;
        key.verify_file(&wasm, &bundle)?;
    }
    Ok(wasm)
}
