//! Learns a server's certificates, whether or not they are trusted.

use std::sync::Arc;

use parking_lot::Mutex;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

use super::{TlsFiles, Trust};

/// It judges a handshake as any client of the host does, and notes what it is shown.
#[derive(Debug)]
pub struct Witness {
    trust: Trust,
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
        let witness = Arc::new(Self { trust: files.trust()?, seen: Mutex::default() });
        Ok((witness.clone(), files.client_trusting(witness)?))
    }

    pub fn take_seen(&self) -> Seen {
        std::mem::take(&mut self.seen.lock())
    }

    /// The signature is the last thing that is checked.
    fn note_signature<T>(&self, checked: Result<T, Error>) -> Result<T, Error> {
        checked.inspect(|_| self.seen.lock().is_trusted = true)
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
        self.trust.verify_server_cert(own, others, name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.note_signature(self.trust.verify_tls12_signature(message, certificate, signature))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.note_signature(self.trust.verify_tls13_signature(message, certificate, signature))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.trust.supported_verify_schemes()
    }
}
