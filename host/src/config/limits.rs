//! The limits that the sandbox holds a source to, each with its key, default and range.

use std::time::Duration;

use super::Error;
use super::table::Table;
use super::values::{count, duration, size};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;
const TIB: usize = 1 << 40;

macro_rules! limits {
    ($($(#[$doc:meta])* $field:ident: $kind:ty = $default:expr, $key:literal, $convert:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Hash)]
        pub struct Limits {
            $($(#[$doc])* pub $field: $kind,)*
        }

        /// The limits that one layer of the config sets.
        #[derive(Clone, Debug, Default)]
        pub struct LimitSettings {
            $($field: Option<$kind>,)*
        }

        impl LimitSettings {
            pub fn read(&mut self, table: &mut Table) -> Result<(), Error> {
                $(table.take_into($key, &mut self.$field, $convert)?;)*
                Ok(())
            }

            pub fn over(self, base: Self) -> Self {
                Self { $($field: self.$field.or(base.$field),)* }
            }

            pub fn resolve(self) -> Limits {
                Limits { $($field: self.$field.unwrap_or($default),)* }
            }
        }
    };
}

limits! {
    timeout: Duration = Duration::from_secs(5), "timeout", |value| duration(value, Duration::from_millis(1));
    memory: usize = 128 * MIB, "memory", |value| size(value, 64 * KIB, TIB);
    /// The size of one file or HTTP reply.
    read_bytes: usize = 16 * MIB, "max-read-size", |value| size(value, KIB, GIB);
    state_bytes: usize = 16 * MIB, "max-state-size", |value| size(value, KIB, Limits::MOST_STATE_BYTES);
    /// Streams, and the files, sockets and requests that are open through WASI.
    open_files: usize = 64, "max-open-files", |value| count(value, 1);
    /// The size of the events that are queued, or kept to be redelivered.
    backlog_bytes: usize = 16 * MIB, "max-event-backlog", |value| size(value, KIB, TIB);
    log_bytes_per_second: usize = 4 * KIB, "max-log-rate", |value| size(value, 0, GIB);
    plugin_bytes: usize = 64 * MIB, "max-plugin-size", |value| size(value, KIB, Limits::MOST_PLUGIN_BYTES);
    compile_memory: usize = 2 * GIB, "compile-memory", |value| size(value, 64 * MIB, TIB);
    compile_cpu_time: Duration = Duration::from_mins(2), "compile-cpu-time",
        |value| duration(value, Duration::from_secs(1));
}

impl Limits {
    /// Whatever the limit is now, state that was saved under a higher one is read.
    pub const MOST_STATE_BYTES: usize = GIB;
    /// Commands that only look into a plugin read it up to this size, whatever its source allows.
    pub const MOST_PLUGIN_BYTES: usize = GIB;
}

impl Default for Limits {
    fn default() -> Self {
        LimitSettings::default().resolve()
    }
}
