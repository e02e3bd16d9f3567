//! Verifies what `cosign` signs with a key. No log or authority is asked, so it works offline.

use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, ParsedPublicKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use serde_json::Value as Json;

use crate::model::text::encoding;
use crate::sys::tls::read_pem;

const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
/// The same key may sign other statements about an artifact, such as a failed scan of it.
const SIGNED_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const NOT_A_BUNDLE: &str = "its signature is not a bundle as cosign 3 writes it; sign it again";

pub struct PublicKey {
    key: ParsedPublicKey,
    file: String,
}

impl PublicKey {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let file = path.display().to_string();
        let der =
            SubjectPublicKeyInfoDer::from_pem_slice(&read_pem(path).map_err(anyhow::Error::msg)?);
        let key = der.ok().and_then(|der| ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, der).ok());
        let key = key.with_context(|| {
            format!("{file} is not a P-256 public key; give the cosign.pub that cosign made")
        })?;
        Ok(Self { key, file })
    }

    /// `bundle` is from `cosign sign-blob`.
    pub fn verify_file(&self, wasm: &[u8], bundle: &[u8]) -> anyhow::Result<()> {
        self.verify(wasm, &parse(bundle)?["messageSignature"]["signature"])
    }

    /// `bundle` is from `cosign sign`, which signs a statement about the artifact's manifest.
    pub fn verify_artifact(&self, manifest_sha256: &str, bundle: &[u8]) -> anyhow::Result<()> {
        let envelope = &parse(bundle)?["dsseEnvelope"];
        let payload = decode(&envelope["payload"])?;
        let start = format!("DSSEv1 {} {STATEMENT_TYPE} {} ", STATEMENT_TYPE.len(), payload.len());
        self.verify(&[start.as_bytes(), &payload].concat(), &envelope["signatures"][0]["sig"])?;

        let statement = parse(&payload)?;
        let mut subjects = statement["subject"].as_array().into_iter().flatten();
        ensure!(
            statement["predicateType"] == SIGNED_PREDICATE
                && subjects.any(|subject| subject["digest"]["sha256"] == manifest_sha256),
            "what {} has signed is no signature of this artifact; sign it with `cosign sign`",
            self.file
        );
        Ok(())
    }

    fn verify(&self, message: &[u8], signature: &Json) -> anyhow::Result<()> {
        self.key.verify_sig(message, &decode(signature)?).map_err(|_| {
            anyhow!(
                "its signature does not match the key {}; it was signed with another, or has been \
                 changed since",
                self.file
            )
        })
    }
}

fn parse(json: &[u8]) -> anyhow::Result<Json> {
    serde_json::from_str(&encoding::decode_lossy(json)).ok().context(NOT_A_BUNDLE)
}

fn decode(base64: &Json) -> anyhow::Result<Vec<u8>> {
    base64.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok()).context(NOT_A_BUNDLE)
}

#[cfg(test)]
mod tests {
    use rcgen::{KeyPair, SigningKey};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_signing_statement_about_this_artifact_counts() {
        let pair = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, pair.public_key_pem()).unwrap();
        let key = PublicKey::read(file.path()).unwrap();
        let verifies = |kind: &str, predicate: &str, subject: &str| {
            let payload =
                json!({"predicateType": predicate, "subject": [{"digest": {"sha256": subject}}]});
            let payload = payload.to_string();
            let message = format!("DSSEv1 {} {kind} {} {payload}", kind.len(), payload.len());
            let signature = BASE64_STANDARD.encode(pair.sign(message.as_bytes()).unwrap());
            let payload = BASE64_STANDARD.encode(payload);
            let envelope = json!({"payload": payload, "signatures": [{"sig": signature}]});
            key.verify_artifact("ab", json!({"dsseEnvelope": envelope}).to_string().as_bytes())
                .is_ok()
        };
        assert!(verifies(STATEMENT_TYPE, SIGNED_PREDICATE, "ab"));
        assert!(!verifies(STATEMENT_TYPE, SIGNED_PREDICATE, "cd"));
        assert!(!verifies(STATEMENT_TYPE, "https://spdx.dev/Document", "ab"));
        assert!(!verifies("text/plain", SIGNED_PREDICATE, "ab"));
    }
}
