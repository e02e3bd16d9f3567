//! What the operator lets a source reach.
//!
//! A new key under `allow` is one row of the table below, with a type that implements [`Grant`].
//! The config, `/v1/sources`, manifests and the advice on refusals all follow from that row.

mod addresses;
pub mod credentials;
pub(super) mod expand;
mod kernel;
mod paths;
mod sockets;
pub mod urls;
mod variables;

use std::path::Path;

pub use addresses::{Address, TcpGrants};
use credentials::Credential;
use expand::PluginConfig;
use kernel::KernelGrants;
pub use paths::{PathGrants, normalize, segments};
use sockets::SocketGrants;
use urls::UrlGrants;
use variables::VariableGrants;

/// What one key under `allow` grants.
pub trait Grant: Sized {
    /// Reads the key's patterns as the operator wrote them. An error says what to write instead.
    fn resolve(patterns: &[String], context: &Context) -> Result<Self, String>;

    /// Its patterns in their one spelling, with config values filled in.
    fn patterns(&self) -> Vec<String>;

    /// Whether it allows all that a pattern in that spelling would.
    fn covers(&self, pattern: &str) -> bool;

    /// Why an operator should think twice about a pattern in that spelling, if there is a reason.
    fn caution(pattern: &str) -> Option<&'static str>;
}

const OTHER_MACHINE: &str = "it can send what it reads to that machine";

/// What patterns are read against.
pub struct Context<'a> {
    /// The plugin's own config, for `{config.KEY}`.
    pub config: &'a PluginConfig,
    /// Where relative paths start.
    pub base: &'a Path,
}

macro_rules! grants {
    ($($(#[$doc:meta])* $field:ident: $kind:ty, $constant:ident = $key:literal, $verb:literal;)*) => {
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

            /// `pattern` is in its one spelling.
            pub fn covers(&self, key: &str, pattern: &str) -> bool {
                $((key == Self::$constant && Grant::covers(&self.$field, pattern)))||*
            }

            /// What a pattern lets a plugin do, in words, and any reason to think twice.
            pub fn explain(key: &str, pattern: &str) -> (String, Option<&'static str>) {
                $(if key == Self::$constant {
                    return (format!("{} {pattern}", $verb), <$kind as Grant>::caution(pattern));
                })*
                (format!("{key} {pattern}"), None)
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
    read: PathGrants, READ = "read", "read";
    /// Mount points that may be measured, though nothing in them may be read.
    disk_usage: PathGrants, DISK_USAGE = "disk-usage", "measure the file systems at";
    http: UrlGrants, HTTP = "http", "send requests to";
    tcp: TcpGrants, TCP = "tcp", "connect to";
    unix: SocketGrants, UNIX = "unix", "connect to the socket";
    env: VariableGrants, ENV = "env", "read the environment variable";
    kernel: KernelGrants, KERNEL = "kernel", "read the status of the kernel's";
}

impl Grants {
    /// Checks a key's patterns as far as they stand without the plugin's config.
    pub fn check(key: &str, patterns: &[String]) -> Result<(), String> {
        let context = Context { config: &PluginConfig::new(), base: Path::new("/") };
        Self::default().set(key, patterns, &context)
    }

    /// What one pattern comes to, with config values filled in and in the one spelling.
    pub fn spell(key: &str, pattern: &str, context: &Context) -> Result<Vec<String>, String> {
        let mut grants = Self::default();
        grants.set(key, &[pattern.into()], context)?;
        Ok(grants.by_key().into_iter().flat_map(|(_, patterns)| patterns).collect())
    }
}
