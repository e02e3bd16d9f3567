//! The certificates that a server shows, whether or not they can be trusted.
//!
//! ```
//! use gaugebox_sdk::tls::{self, Certificate, Peer};
//!
//! let fake = gaugebox_sdk::testing::FakeHost::new();
//! let certificate = Certificate { not_after: 1.9e9, ..Certificate::default() };
//! fake.set_peer("db:443", Peer { certificates: vec![certificate], distrust: None });
//!
//! let peer = tls::peer("db:443", None)?;
//! assert_eq!(peer.certificates[0].not_after, 1.9e9);
//! # Ok::<(), gaugebox_sdk::Error>(())
//! ```

use std::time::Duration;

use crate::host::{DEFAULT_TIMEOUT, Error, imports, timeout_ms};
pub use crate::wit::tls::{Certificate, Peer};

/// Starts TLS with `HOST:PORT`, sends nothing, and closes. It needs `allow.tcp`, or a URL of that
/// server in `allow.http`. With no `timeout` it may take half of the time that the call has left.
pub fn peer(address: &str, timeout: impl Into<Option<Duration>>) -> Result<Peer, Error> {
    imports::get_peer(address, timeout.into().map_or(DEFAULT_TIMEOUT, timeout_ms))
        .map_err(|cause| Error::without_secrets(address, cause))
}
