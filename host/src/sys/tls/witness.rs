//! Learns a server's certificates, whether or not they are trusted.

use std::sync::Arc;

use parking_lot::Mutex;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

use super::TlsFiles;

/// It judges a handshake as any client of the host does, and notes what it is shown.
#[derive(Debug)]
pub struct Witness {
    /// A machine without any authorities has none, and trusts nobody.
    judge: Option<Arc<WebPkiServerVerifier>>,
    seen: Mutex<Seen>,
}

#[derive(Debug, Default)]
pub struct Seen {
    /// The server's own comes first.
    pub certificates: Vec<CertificateDer<'static>>,
    pub is_trusted: bool,
}

impl Witness {
    /// The settings are for one handshake.
    pub fn with_client(files: &TlsFiles) -> Result<(Arc<Self>, ClientConfig), String> {
        let roots = files.roots()?;
        let mut client = files.client_trusting(roots.clone())?;
        let judge = WebPkiServerVerifier::builder_with_provider(
            roots,
            aws_lc_rs::default_provider().into(),
        )
        .build();
        let witness = Arc::new(Self { judge: judge.ok(), seen: Mutex::default() });
        client.dangerous().set_certificate_verifier(witness.clone());
        Ok((witness, client))
    }

    pub fn take_seen(&self) -> Seen {
        std::mem::take(&mut self.seen.lock())
    }

    /// The signature is the last thing that is checked.
    fn check_signature(
        &self,
        check: impl FnOnce(&WebPkiServerVerifier) -> Result<HandshakeSignatureValid, Error>,
    ) -> Result<HandshakeSignatureValid, Error> {
        check(self.judge()?).inspect(|_| self.seen.lock().is_trusted = true)
    }

    fn judge(&self) -> Result<&WebPkiServerVerifier, Error> {
        self.judge.as_deref().ok_or(rustls::CertificateError::UnknownIssuer.into())
    }
}

impl ServerCertVerifier for Witness {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        others: &[CertificateDer],
        name: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let shown = [own].into_iter().chain(others);
        self.seen.lock().certificates = shown.map(|one| one.clone().into_owned()).collect();
        self.judge()?.verify_server_cert(own, others, name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.check_signature(|judge| judge.verify_tls12_signature(message, certificate, signature))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.check_signature(|judge| judge.verify_tls13_signature(message, certificate, signature))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        aws_lc_rs::default_provider().signature_verification_algorithms.supported_schemes()
    }
}
