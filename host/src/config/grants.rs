//! What the operator lets a source reach.
//!
//! A new key under `allow` is one row of the table below, with a type that implements [`Grant`].
//! The config, `/v1/sources` and the advice on refusals all follow from that row.

mod addresses;
pub mod credentials;
pub(super) mod expand;
mod paths;
pub mod urls;
mod variables;

use std::path::Path;

pub use addresses::TcpGrants;
use credentials::Credential;
use expand::PluginConfig;
pub use paths::{PathGrants, literal, normalize, segments};
use urls::UrlGrants;
use variables::VariableGrants;

/// What one key under `allow` grants.
pub trait Grant: Sized {
    /// Reads the key's patterns as the operator wrote them. An error says what to write instead.
    fn resolve(patterns: &[String], context: &Context) -> Result<Self, String>;

    /// Its patterns in their one spelling, with config values filled in.
    fn patterns(&self) -> Vec<String>;
}

/// What patterns are read against.
pub struct Context<'a> {
    /// The plugin's own config, for `{config.KEY}`.
    pub config: &'a PluginConfig,
    /// Where relative paths start.
    pub base: &'a Path,
}

macro_rules! grants {
    ($($(#[$doc:meta])* $field:ident: $kind:ty, $constant:ident = $key:literal;)*) => {
        #[derive(Debug, Default, PartialEq)]
        pub struct Grants {
            $($(#[$doc])* pub $field: $kind,)*
            /// These reach nothing by themselves, but are revoked as grants are.
            pub credentials: Vec<Credential>,
        }

        impl Grants {
            $(pub const $constant: &str = concat!("allow.", $key);)*
            pub const KEYS: &[&str] = &[$(Self::$constant),*];

            /// Each config key with its patterns.
            pub fn by_key(&self) -> Vec<(&'static str, Vec<String>)> {
                vec![$((Self::$constant, Grant::patterns(&self.$field))),*]
            }

            /// Replaces what one of [`Self::KEYS`] grants.
            pub fn set(&mut self, key: &str, patterns: &[String], context: &Context) -> Result<(), String> {
                $(if key == Self::$constant {
                    self.$field = Grant::resolve(patterns, context)?;
                })*
                Ok(())
            }
        }
    };
}

grants! {
    read: PathGrants, READ = "read";
    /// Mount points that may be measured, though nothing in them may be read.
    disk_usage: PathGrants, DISK_USAGE = "disk-usage";
    http: UrlGrants, HTTP = "http";
    tcp: TcpGrants, TCP = "tcp";
    env: VariableGrants, ENV = "env";
}

impl Grants {
    /// Checks a key's patterns as far as they stand without the plugin's config.
    pub fn check(key: &str, patterns: &[String]) -> Result<(), String> {
        let context = Context { config: &PluginConfig::new(), base: Path::new("/") };
        Self::default().set(key, patterns, &context)
    }
}
