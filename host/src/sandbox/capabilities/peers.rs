//! A TLS server's certificates, for alerts on their expiry.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use url::Host;
use wasmtime::component::LinkerInstance;
use x509_parser::extensions::GeneralName;

use super::dialer::{CA_SETTING, Dialer};
use super::tcp::Tcp;
use crate::config::grants::Address;
use crate::config::grants::credentials::{Credential, tls_files};
use crate::model::text::redactor::Redactor;
use crate::sandbox::bindings::host::IoError;
use crate::sandbox::bindings::tls::{Certificate, Peer};
use crate::sandbox::blocking;
use crate::sandbox::error::AccessError;
use crate::sandbox::recording::{Answer, AnswerLog, Answers};
use crate::sandbox::scope::Scope;
use crate::sys::connect;
use crate::sys::tls::Witness;

#[derive(Clone)]
pub struct Peers {
    scope: Arc<Scope>,
    dialer: Arc<Dialer>,
    tcp: Arc<Tcp>,
}

impl Peers {
    pub(super) fn new(scope: Arc<Scope>, dialer: Arc<Dialer>, tcp: Arc<Tcp>) -> Self {
        Self { scope, dialer, tcp }
    }

    pub(super) async fn get(&self, address: String, timeout_ms: u32) -> Result<Peer, AccessError> {
        self.scope.answer(address, |address| self.get_live(address, timeout_ms)).await
    }

    async fn get_live(&self, address: String, timeout_ms: u32) -> Result<Peer, AccessError> {
        let Ok(Address::Tcp { host, port, .. }) = Address::parse(&address) else {
            return Err(self.scope.refuse_for_good("a certificate", "expected HOST:PORT"));
        };
        let check = || match self.scope.allows(|grants| grants.http.reach_tls_server(&host, port)) {
            true => Ok(()),
            false => self.tcp.check_server(&host, port),
        };
        let patience = self.scope.patience_with_server(timeout_ms);
        self.scope.while_granted(check, patience, self.shake_hands(&host, port, patience)).await
    }

    async fn shake_hands(
        &self,
        host: &Host,
        port: u16,
        patience: Duration,
    ) -> Result<Peer, AccessError> {
        let target = format!("{host}:{port}");
        let files = tls_files(&self.credentials(host, port));
        let prepare = move |_: &str| Witness::with_client(&files).map_err(AccessError::Other);
        let (witness, client) = blocking::run_one(&self.scope, target.clone(), prepare).await?;
        let stream = self.dialer.connect_tcp(host.clone(), port, &target, patience).await?;
        let fault =
            connect::secure(stream, host.clone(), Some(client.into()), CA_SETTING).await.err();

        let seen = witness.take_seen();
        if seen.certificates.is_empty() {
            return Err(AccessError::Unreachable(
                fault.unwrap_or("it showed no certificate".into()),
            ));
        }
        Ok(Peer {
            certificates: seen
                .certificates
                .iter()
                .map(|der| describe(der))
                .collect::<Result<_, _>>()?,
            // A server that wants a certificate in return is no less trusted.
            distrust: fault.filter(|_| !seen.is_trusted),
        })
    }

    /// Nothing is sent, so those for any URL of the server will do. Those for streams win.
    fn credentials(&self, host: &Host, port: u16) -> Vec<Credential> {
        let all = self.scope.grants.credentials.iter();
        let of_urls = all.filter(|credential| credential.url.is_on_https_server(host, port));
        of_urls.cloned().chain(self.dialer.credentials_for_streams(host, port)).collect()
    }
}

fn describe(der: &[u8]) -> Result<Certificate, AccessError> {
    let (_, parsed) = x509_parser::parse_x509_certificate(der)
        .map_err(|why| AccessError::Other(format!("its certificate cannot be read: {why}")))?;
    let text = |name: &GeneralName| match *name {
        GeneralName::DNSName(name) => Some(name.into()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            Some(v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()?.to_string())
        }
        _ => None,
    };
    let names = parsed.subject_alternative_name().ok().flatten();
    Ok(Certificate {
        subject: parsed.subject().to_string(),
        issuer: parsed.issuer().to_string(),
        names: names.iter().flat_map(|names| &names.value.general_names).filter_map(text).collect(),
        not_before: parsed.validity().not_before.timestamp() as f64,
        not_after: parsed.validity().not_after.timestamp() as f64,
    })
}

impl Answer for Peer {
    type Kept = Self;

    fn log(answers: &mut Answers) -> &mut AnswerLog<Self> {
        &mut answers.get_peer
    }

    /// A server shows its certificates to anyone.
    fn keep(&self, _: &Redactor) -> Self {
        self.clone()
    }

    fn restore(kept: Self) -> Self {
        kept
    }

    fn bytes(&self) -> usize {
        let texts = self
            .certificates
            .iter()
            .flat_map(|one| one.names.iter().chain([&one.subject, &one.issuer]));
        texts.map(|text| size_of_val(text) + text.len()).sum()
    }
}

pub fn link<T: Send>(
    tls: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Peers,
) -> wasmtime::Result<()> {
    tls.func_wrap_async("get-peer", move |mut store, (address, timeout_ms)| {
        Box::new(async move {
            Ok((get(store.data_mut()).get(address, timeout_ms).await.map_err(IoError::from),))
        })
    })
}
