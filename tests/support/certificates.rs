//! Authorities and certificates, made on the spot.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::CertificateDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

pub type Authority = CertifiedIssuer<'static, KeyPair>;

pub fn authority(name: &str) -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

pub fn issue(authority: &Authority, name: &str) -> (rcgen::Certificate, KeyPair) {
    let key = KeyPair::generate().unwrap();
    (CertificateParams::new([name.into()]).unwrap().signed_by(&key, authority).unwrap(), key)
}

/// A certificate and its key, as one file.
pub fn identity(authority: &Authority, name: &str) -> String {
    let (certificate, key) = issue(authority, name);
    certificate.pem() + &key.serialize_pem()
}

fn roots(authority: &Authority) -> Arc<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();
    roots.into()
}

/// A server for `localhost`, which demands a client's certificate.
pub fn demanding_server(authority: &Authority) -> ServerConfig {
    let provider = Arc::new(default_provider());
    let clients = WebPkiClientVerifier::builder_with_provider(roots(authority), provider.clone());
    let (certificate, key) = issue(authority, "localhost");
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_client_cert_verifier(clients.build().unwrap());
    config.with_single_cert(vec![certificate.der().clone()], key.into()).unwrap()
}

/// A server for `localhost`, whose certificate is valid until this year begins.
pub fn server_until(authority: &Authority, year: i32) -> ServerConfig {
    let mut params = CertificateParams::new(["localhost".into()]).unwrap();
    params.not_after = rcgen::date_time_ymd(year, 1, 1);
    let key = KeyPair::generate().unwrap();
    let chain = vec![params.signed_by(&key, authority).unwrap().der().clone()];
    server_showing(chain, key)
}

/// The same, signed by itself and marked as an authority, as `openssl req -x509` makes one. It comes
/// with its PEM.
pub fn self_signed_server(name: &str, year: i32) -> (ServerConfig, String) {
    let mut params = CertificateParams::new([name.into()]).unwrap();
    params.not_after = rcgen::date_time_ymd(year, 1, 1);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let key = KeyPair::generate().unwrap();
    let certificate = params.self_signed(&key).unwrap();
    (server_showing(vec![certificate.der().clone()], key), certificate.pem())
}

fn server_showing(chain: Vec<CertificateDer<'static>>, key: KeyPair) -> ServerConfig {
    let config = ServerConfig::builder_with_provider(default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    config.with_single_cert(chain, key.into()).unwrap()
}

/// A client that trusts one authority, and may have a certificate from one.
pub fn client(trusted: &Authority, issuer: Option<&Authority>) -> ClientConfig {
    let config = ClientConfig::builder_with_provider(default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap();
    let config = config.with_root_certificates(roots(trusted));
    match issuer.map(|issuer| issue(issuer, "client")) {
        None => config.with_no_client_auth(),
        Some((certificate, key)) => {
            config.with_client_auth_cert(vec![certificate.der().clone()], key.into()).unwrap()
        }
    }
}
