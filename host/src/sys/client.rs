//! The HTTP client for the host's own requests. Plugins' requests do not come here.

use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Client, redirect};
use rustls::ClientConfig;
use url::{Host, Url};

use super::connect::causes;
use super::tls::{HandshakeFault, TlsFiles, Trust};

pub const USER_AGENT: &str = concat!("gaugebox/", env!("CARGO_PKG_VERSION"));

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Proxy {
    /// `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` decide, in upper or lower case.
    /// Loopback is always reached directly, as it would be another machine to the proxy.
    #[default]
    FromEnvironment,
    None,
    At(Url),
}

impl Proxy {
    pub fn is_used_for(&self, url: &Url) -> bool {
        self.intercept(url).is_some()
    }

    /// The encoded user and password in the header that a request to `url` carries for its proxy.
    pub fn login_for(&self, url: &Url) -> Option<String> {
        let intercept = self.intercept(url)?;
        Some(intercept.basic_auth()?.to_str().ok()?.strip_prefix("Basic ")?.into())
    }

    fn intercept(&self, url: &Url) -> Option<Intercept> {
        let matcher = match self {
            Self::FromEnvironment if !is_on_loopback(url) => Matcher::from_env(),
            Self::At(address) => Matcher::builder().all(address.as_str()).build(),
            Self::FromEnvironment | Self::None => return None,
        };
        matcher.intercept(&url.as_str().parse().ok()?)
    }
}

pub fn is_on_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| is_loopback(&host.to_owned()))
}

pub fn is_loopback(host: &Host) -> bool {
    let ip: std::net::IpAddr = match host {
        Host::Ipv4(ip) => (*ip).into(),
        Host::Ipv6(ip) => ip.to_canonical(),
        Host::Domain(name) => return name == "localhost",
    };
    // Linux takes a connection to 0.0.0.0 for one to loopback.
    ip.is_loopback() || ip.is_unspecified()
}

/// A client for requests to the origin of `url`, which keeps its connection until it is dropped. It
/// follows no redirect, as that could carry a credential elsewhere.
pub fn new(
    url: &Url,
    tls: Option<&ClientConfig>,
    proxy: &Proxy,
    connect_timeout: Duration,
) -> Result<Client, Error> {
    let is_proxied = proxy.is_used_for(url);
    let tls = match tls {
        Some(config) => Ok(config.clone()),
        // The proxy itself may speak TLS.
        None if is_proxied => TlsFiles::default().client(),
        // Reading the system's authorities would cost memory, and none is needed.
        None => TlsFiles::default().client_trusting(Arc::new(Trust::nobody())),
    };
    let builder = Client::builder()
        .tls_backend_preconfigured(tls.map_err(Error::Other)?)
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .connect_timeout(connect_timeout)
        // The caller's own timeout bounds each request.
        .tcp_user_timeout(None)
        .pool_idle_timeout(None);
    let builder = match proxy {
        Proxy::At(address) => builder.proxy(reqwest::Proxy::all(address.clone())?),
        _ if is_proxied => builder,
        _ => builder.no_proxy(),
    };
    Ok(builder.build()?)
}

/// Why a request got no reply. No text holds the URL, as its query may be a secret.
#[derive(Debug)]
pub enum Error {
    Tls(HandshakeFault),
    /// No connection was made.
    Unreachable(String),
    Other(String),
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        // The two outermost errors only say that a request failed.
        let inner = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
            (*error).source()
        });
        let why = inner.take(3).last().map(causes).unwrap_or_default();
        match HandshakeFault::find(&error) {
            Some(fault) => Self::Tls(fault),
            None if error.is_connect() => Self::Unreachable(why),
            None => Self::Other(why),
        }
    }
}
