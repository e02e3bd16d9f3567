//! Write a gaugebox plugin in Rust: implement [`Plugin`], [`export!`] it, and build the crate as a
//! `cdylib` for `wasm32-wasip2`.
//!
//! ```
//! use gaugebox_sdk::{Call, Plugin, Report, Result, config::NoConfig, host};
//!
//! struct Entropy;
//!
//! impl Plugin for Entropy {
//!     type Config = NoConfig;
//!
//!     fn new(_: NoConfig) -> Result<Self> {
//!         Ok(Self)
//!     }
//!
//!     fn collect(&mut self, _: &Call, report: &mut Report) -> Result<()> {
//!         let bits: f64 = host::read("/proc/sys/kernel/random/entropy_avail")?.trim().parse()?;
//!         report.record(&[]).gauge("entropy_bits", "Entropy in the kernel's pool.", bits);
//!         Ok(())
//!     }
//! }
//!
//! gaugebox_sdk::export!(Entropy);
//!
//! // Outside WebAssembly the same code runs against a fake host.
//! let fake = gaugebox_sdk::testing::FakeHost::new();
//! fake.write("/proc/sys/kernel/random/entropy_avail", "256\n");
//! let collected = fake.start::<Entropy>("{}")?.collect()?;
//! assert_eq!(collected.value("entropy_bits", &[]), Some(256.0));
//! # Ok::<(), gaugebox_sdk::Error>(())
//! ```
#![warn(missing_docs)]

pub mod config;
pub mod directories;
pub mod events;
pub mod host;
pub mod http;
mod instance;
pub mod logs;
mod report;
pub mod schedule;
pub mod state;
pub mod stats;
pub mod stream;
pub mod tasks;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
pub mod tls;
pub mod watch;

use std::time::Duration;

pub use report::{Record, Report};

/// Any error. Its text is what the operator reads, so it should name the cause and the fix.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// A result whose error is any [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A source of metrics. One value lives from `new` until the plugin is swapped, traps or times out.
pub trait Plugin: Sized {
    /// The source's `config` table. Give it `#[serde(deny_unknown_fields)]`, so that a misspelt key
    /// is an error.
    type Config: serde::de::DeserializeOwned;

    /// Starts the plugin. An error fails the source, or leaves the version before it running.
    fn new(config: Self::Config) -> Result<Self>;

    /// Adds everything that is current to `report`. An error withdraws the source's series until
    /// a call succeeds; for a partial result use [`Report::warn`].
    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()>;
}

/// Why, and for whom, [`Plugin::collect`] is called.
#[derive(Debug)]
#[non_exhaustive]
pub struct Call {
    /// The name that the operator gave this source.
    pub source: String,
    /// False for an extra call, made for a reader or before a stop. Take samples and close rate
    /// windows only on scheduled calls.
    pub scheduled: bool,
    /// How long the call may take.
    pub timeout: Duration,
}

/// Makes a [`Plugin`] the one that this crate exports, with the crate's name, version and
/// description. For an [`EventPlugin`](events::EventPlugin), write `export!(Type, events)`.
#[macro_export]
macro_rules! export {
    ($plugin:ty $(, $events:ident)?) => {
        // The WIT's export names are not legal symbols for a native linker.
        #[cfg(not(target_arch = "wasm32"))]
        const _: fn(&str) -> ::std::result::Result<$crate::__private::Instance<$plugin>, String> =
            $crate::__private::Instance::new;

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            // Named out here, where none of the other macro's names can shadow the caller's.
            type GaugeboxInstance = $crate::__private::Instance<$plugin>;
            $crate::__export_instance!(GaugeboxInstance $(, $events)?);
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_instance {
    ($instance:ty $(, $events:ident)?) => {
        const _: () = {
            use ::std::{cell::RefCell, result::Result};
            use $crate::__private::{bindings, source, values};

            ::std::thread_local! {
                static INSTANCE: RefCell<Option<$instance>> = const { RefCell::new(None) };
            }

            struct Exports;

            impl source::Guest for Exports {
                fn init(config: String) -> Result<source::PluginInfo, String> {
                    INSTANCE.set(Some(<$instance>::new(&config)?));
                    Ok(source::PluginInfo {
                        name: env!("CARGO_PKG_NAME").into(),
                        version: env!("CARGO_PKG_VERSION").into(),
                        description: env!("CARGO_PKG_DESCRIPTION").into(),
                    })
                }

                fn get_metrics(call: source::CallInfo) -> Result<source::Report, String> {
                    INSTANCE.with_borrow_mut(|instance| {
                        instance.as_mut().ok_or("init was not called")?.get_metrics(call)
                    })
                }
            }

            impl values::Guest for Exports {
                fn get_values(call: source::CallInfo) -> Result<values::ValuesReport, String> {
                    INSTANCE.with_borrow_mut(|instance| {
                        instance.as_mut().ok_or("init was not called")?.get_values(call)
                    })
                }
            }

            bindings::export_plugin!(Exports with_types_in bindings);
            $($crate::__export_events!($events);)?
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_events {
    (events) => {
        const _: () = {
            use $crate::__private::{event_bindings, events};

            impl events::Guest for Exports {
                fn on_events(batch: ::std::vec::Vec<events::Event>) -> Result<(), String> {
                    INSTANCE.with_borrow_mut(|instance| {
                        instance.as_mut().ok_or("init was not called")?.on_events(batch)
                    })
                }
            }

    event_bindings::export_events!(Exports with_types_in event_bindings);
        };
    };
}

/// What [`export!`] expands to. No part of the SDK's interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::instance::Instance;
    pub use bindings::exports::gaugebox::metrics::source;
    pub use bindings::exports::gaugebox::system::values;
    pub use event_bindings::exports::gaugebox::metrics::events;

    /// The linker leaves out each import that a plugin does not call, so a plugin that uses nothing
    /// of `gaugebox:system` loads in a host that lacks it.
    #[allow(missing_docs, unsafe_code, clippy::all, clippy::restriction)]
    pub mod bindings {
        wit_bindgen::generate!({
            path: ["wit/metrics.wit", "wit/system/system.wit"],
            inline: "package gaugebox:sdk-plugin; world plugin {
                include gaugebox:system/system-plugin@1.0.0;
                export gaugebox:system/values@1.0.0;
            }",
            generate_all,
            // So that a test need fill in only the fields that it cares about.
            additional_type_attributes: {
                "gaugebox:system/kernel@1.0.0/clock-status": [#[derive(Default)]],
                "gaugebox:system/tls@1.0.0/certificate": [#[derive(Default)]],
            },
            ownership: Borrowing { duplicate_if_necessary: true },
            pub_export_macro: true,
            export_macro_name: "export_plugin",
        });
    }

    /// Apart from the rest, so that a plugin exports `events` only if it takes them.
    #[allow(missing_docs, unsafe_code, clippy::all, clippy::restriction)]
    pub mod event_bindings {
        wit_bindgen::generate!({
            path: "wit/metrics.wit",
            inline: "package gaugebox:sdk; world only-events { export gaugebox:metrics/events@1.0.0; }",
            generate_all,
            pub_export_macro: true,
            export_macro_name: "export_events",
        });
    }
}

mod wit {
    pub use crate::__private::bindings::gaugebox::{metrics::*, system::*};
}
