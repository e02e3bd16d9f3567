//! Pulls a plugin, and its signatures, from an OCI registry.

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::{StatusCode, header};
use serde::Deserialize;
use url::Url;

use super::login::Session;
use super::reference::{Reference, is_digest};
use super::signature::PublicKey;
use super::web::{Limit, Progress, Reply, Request};
use crate::plugin::sha256;
use crate::sys::client::is_on_loopback;

/// Without these a registry says that it has no such manifest.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.manifest.v1+json, \
                              application/vnd.oci.image.index.v1+json, \
                              application/vnd.docker.distribution.manifest.v2+json";
const WASM_TYPE: &str = "application/wasm";
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
/// Each costs requests, and anyone who may push can add more.
const MAX_REFERRERS: usize = 64;

/// An artifact's manifest has layers, and an index has manifests.
#[derive(Default, Deserialize)]
struct Listing {
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Descriptor {
    #[serde(default)]
    media_type: String,
    digest: String,
    size: u64,
}

pub async fn pull(
    reference: &Reference,
    limit: Limit,
    key: Option<&PublicKey>,
    progress: Progress<'_>,
) -> anyhow::Result<Vec<u8>> {
    let mut registry = Registry::open(reference).await?;
    let found = registry.listing("manifests", &reference.target).await?;
    let (listing, manifest_sha256) =
        found.context("the registry does not have it; check the repository's name, and the tag")?;
    let layer = plugin_layer(listing)?;
    if let Some(key) = key {
        registry.verify(&manifest_sha256, key).await?;
    }
    registry.blob(&layer, limit, progress).await
}

/// `oras push` calls any file a tar archive, so a single layer is taken whatever its type.
fn plugin_layer(listing: Listing) -> anyhow::Result<Descriptor> {
    let Some(mut layers) = listing.layers else {
        bail!("it is an index of several artifacts; name the plugin's own, by its digest");
    };
    let count = layers.len();
    layers.retain(|layer| count == 1 || layer.media_type == WASM_TYPE);
    let [layer] = layers.try_into().map_err(|_| {
        anyhow!("it has {count} layers, and a plugin is one .wasm file; push that alone")
    })?;
    Ok(layer)
}

struct Registry<'a> {
    reference: &'a Reference,
    api: Url,
    session: Option<Session>,
}

impl<'a> Registry<'a> {
    /// On loopback it speaks plain HTTP, unless the server answers that as one with TLS does.
    async fn open(reference: &'a Reference) -> anyhow::Result<Self> {
        let mut api = reference.api.clone();
        if is_on_loopback(&api) {
            let plain = Url::parse(&api.as_str().replacen("https", "http", 1))?;
            if Request::new(plain.join("/v2/")?).send().await?.status() != StatusCode::BAD_REQUEST {
                api = plain;
            }
        }
        Ok(Self { reference, api, session: None })
    }

    async fn get(&mut self, kind: &str, target: &str) -> anyhow::Result<Reply> {
        let url = self.api.join(&format!("{kind}/{target}"))?;
        let mut reply = self.send(&url).await?;
        // A token may have run out, so each request can log in again.
        if reply.status() == StatusCode::UNAUTHORIZED {
            let challenge = reply.header(header::WWW_AUTHENTICATE).unwrap_or_default();
            self.session = Some(Session::start(self.reference, &self.api, challenge).await?);
            reply = self.send(&url).await?;
        }
        match (reply.status(), &self.session) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, Some(Session { advice, .. })) => {
                bail!("the registry answers {}: {advice}", reply.status())
            }
            _ => Ok(reply),
        }
    }

    async fn send(&self, url: &Url) -> anyhow::Result<Reply> {
        let authorization =
            self.session.as_ref().and_then(|session| session.authorization.as_deref());
        Request { url: url.clone(), accept: MANIFEST_TYPES, authorization }.send().await
    }

    /// Gives it with its hash, or `None` if the registry does not have it.
    async fn listing(
        &mut self,
        kind: &str,
        target: &str,
    ) -> anyhow::Result<Option<(Listing, String)>> {
        let reply = self.get(kind, target).await?;
        if reply.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let bytes = reply.read_document().await?;
        if kind == "manifests" && is_digest(target) {
            check_digest(&bytes, target)?;
        }
        let listing: Option<Listing> = serde_json::from_slice(&bytes).ok();
        let is_sound = |listing: &Listing| {
            let mut lists = listing.layers.iter().chain(&listing.manifests).peekable();
            let has_a_list = lists.peek().is_some() || kind != "manifests";
            has_a_list && lists.flatten().all(|item| is_digest(&item.digest))
        };
        let listing = listing.filter(is_sound);
        Ok(Some((
            listing.context("the reply is no OCI manifest; check the address")?,
            sha256(&bytes),
        )))
    }

    async fn blob(
        &mut self,
        layer: &Descriptor,
        limit: Limit,
        progress: Progress<'_>,
    ) -> anyhow::Result<Vec<u8>> {
        limit.check(layer.size)?;
        let stated = Limit {
            bytes: layer.size as usize,
            fix: "that is the size in its manifest, so push it again",
        };
        let bytes = self.get("blobs", &layer.digest).await?.read(stated, progress).await?;
        check_digest(&bytes, &layer.digest).map(|()| bytes)
    }

    /// Succeeds if any of the artifact's signatures was made with `key`.
    async fn verify(&mut self, manifest_sha256: &str, key: &PublicKey) -> anyhow::Result<()> {
        let mut index = self.listing("referrers", &format!("sha256:{manifest_sha256}")).await?;
        if index.is_none() {
            // This tag stands in where a registry lacks the route for referrers.
            index = self.listing("manifests", &format!("sha256-{manifest_sha256}")).await?;
        }
        let referrers = index.and_then(|(index, _)| index.manifests).unwrap_or_default();
        let mut refusal = anyhow!("it has no signature; sign it with cosign 3, or leave out --key");
        // The index gives cosign's entries the wrong type, so each has to be looked into.
        for referrer in referrers.iter().take(MAX_REFERRERS) {
            let listing = self.listing("manifests", &referrer.digest).await?.unwrap_or_default().0;
            let layers = listing.layers.unwrap_or_default();
            let is_bundle = |layer: &&Descriptor| {
                layer.media_type == BUNDLE_TYPE && Limit::DOCUMENT.check(layer.size).is_ok()
            };
            if let Some(layer) = layers.iter().find(is_bundle) {
                let bundle = self.blob(layer, Limit::DOCUMENT, &|_, _| {}).await?;
                match key.verify_artifact(manifest_sha256, &bundle) {
                    Ok(()) => return Ok(()),
                    Err(why) => refusal = why,
                }
            }
        }
        Err(refusal)
    }
}

fn check_digest(bytes: &[u8], digest: &str) -> anyhow::Result<()> {
    ensure!(
        digest.strip_prefix("sha256:") == Some(&sha256(bytes)),
        "what the registry sent does not match its digest {digest}; it is damaged or was changed, \
         so push it again"
    );
    Ok(())
}
