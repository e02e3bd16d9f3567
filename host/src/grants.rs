//! What the operator lets a source reach.

mod addresses;
mod paths;
pub mod urls;

pub use addresses::TcpGrants;
pub use paths::{PathGrants, literal, normalize, segments};
pub use urls::UrlGrants;

use crate::net::credentials::Credential;

#[derive(Debug, Default, PartialEq)]
pub struct Grants {
    pub read: PathGrants,
    /// Mount points that may be measured, though nothing in them may be read.
    pub disk_usage: PathGrants,
    pub http: UrlGrants,
    pub tcp: TcpGrants,
    pub env: Vec<String>,
    /// These reach nothing by themselves, but are revoked as grants are.
    pub credentials: Vec<Credential>,
}

impl Grants {
    pub const READ: &str = "allow.read";
    pub const DISK_USAGE: &str = "allow.disk-usage";
    pub const HTTP: &str = "allow.http";
    pub const TCP: &str = "allow.tcp";
    pub const ENV: &str = "allow.env";

    /// Each config key with its patterns.
    pub fn by_key(&self) -> [(&'static str, Vec<String>); 5] {
        [
            (Self::READ, self.read.patterns().into()),
            (Self::DISK_USAGE, self.disk_usage.patterns().into()),
            (Self::HTTP, self.http.patterns()),
            (Self::TCP, self.tcp.patterns()),
            (Self::ENV, self.env.clone()),
        ]
    }
}
