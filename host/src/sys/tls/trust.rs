//! Which servers a client trusts.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Debug)]
pub enum Trust {
    /// `listed` has the certificates of a `ca-file` as they are. A server may show one of them as
    /// its own, as `openssl req -x509` marks a self-signed certificate as an authority's.
    Authorities { roots: Arc<RootCertStore>, listed: Vec<CertificateDer<'static>> },
    /// One certificate, whatever its names. A daemon's seldom names the loopback address, and its
    /// config does not say who issued it.
    Pinned(CertificateDer<'static>),
}

impl Trust {
    pub fn nobody() -> Self {
        Self::Authorities { roots: RootCertStore::empty().into(), listed: Vec::new() }
    }
}

/// Whether the one fault that was found is that the certificate is an authority's. Its dates have
/// been checked before that.
pub fn is_an_authority(error: &Error) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::Other(other))
        if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity))
}

fn algorithms() -> WebPkiSupportedAlgorithms {
    aws_lc_rs::default_provider().signature_verification_algorithms
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        others: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self {
            Self::Pinned(pinned) if pinned == own => {}
            Self::Pinned(_) => Err(CertificateError::ApplicationVerificationFailure)?,
            Self::Authorities { roots, listed } => {
                let parsed = ParsedCertificate::try_from(own)?;
                let all = algorithms().all;
                match verify_server_cert_signed_by_trust_anchor(&parsed, roots, others, now, all) {
                    Err(error) if is_an_authority(&error) && listed.contains(own) => {}
                    verified => verified?,
                }
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &algorithms())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &algorithms())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        algorithms().supported_schemes()
    }
}
