//! Values that outlive traps, upgrades and restarts.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::host::{self, imports};

/// What a plugin keeps. It is stored as a little-endian `u32` version, then CBOR with named
/// fields, so a field added with `#[serde(default)]` needs no new version.
///
/// ```
/// use gaugebox_sdk::state::State;
///
/// #[derive(Default, serde::Serialize, serde::Deserialize)]
/// struct Totals {
///     jobs: u64,
/// }
///
/// impl State for Totals {
///     const VERSION: u32 = 1;
/// }
///
/// let mut totals = Totals::load();
/// totals.jobs += 1;
/// totals.save()?;
/// assert_eq!(Totals::load().jobs, 1);
/// # Ok::<(), gaugebox_sdk::Error>(())
/// ```
pub trait State: Default + Serialize + DeserializeOwned {
    /// Raise it when what was saved no longer reads as this type, and write [`State::upgrade`].
    const VERSION: u32;

    /// Converts what another version saved.
    fn upgrade(saved: &Saved) -> Result<Self> {
        Err(format!("it has version {}, and this plugin reads {}", saved.version, Self::VERSION)
            .into())
    }

    /// What this source last saved, or the default. State that cannot be read is noted in the
    /// source's log, so that a downgrade does not stop collection.
    fn load() -> Self {
        let Some(bytes) = imports::load_state() else { return Self::default() };
        let read = || {
            let (version, body) = bytes.split_first_chunk().ok_or("it is too short")?;
            let saved = Saved { version: u32::from_le_bytes(*version), body };
            if saved.version == Self::VERSION { saved.decode() } else { Self::upgrade(&saved) }
        };
        read().unwrap_or_else(|error| {
            eprintln!("starting afresh, as the saved state cannot be read: {error}");
            Self::default()
        })
    }

    /// Call it from [`Plugin::collect`](crate::Plugin::collect). The host stores the state when
    /// that call succeeds, before it serves the report.
    fn save(&self) -> Result<()> {
        let mut bytes = Self::VERSION.to_le_bytes().to_vec();
        self.serialize(&mut minicbor_serde::Serializer::new(&mut bytes))?;
        Ok(imports::save_state(&bytes).map_err(|cause| host::Error::new("saved state", cause))?)
    }
}

/// State as some version of the plugin saved it.
pub struct Saved<'a> {
    version: u32,
    body: &'a [u8],
}

impl Saved<'_> {
    /// The [`State::VERSION`] that it was saved with.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Reads it as the type that that version had.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(minicbor_serde::from_slice(self.body)?)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::testing::FakeHost;

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    struct First {
        millis: u32,
    }

    impl State for First {
        const VERSION: u32 = 1;
    }

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    struct Second {
        seconds: f64,
    }

    impl State for Second {
        const VERSION: u32 = 2;

        fn upgrade(saved: &Saved) -> Result<Self> {
            Ok(Self { seconds: f64::from(saved.decode::<First>()?.millis) / 1e3 })
        }
    }

    #[test]
    fn the_stored_form_does_not_change() {
        let fake = FakeHost::new();
        First { millis: 7 }.save().unwrap();
        assert_eq!(fake.state().unwrap(), b"\x01\0\0\0\xa1\x66millis\x07");
    }

    #[test]
    fn older_state_is_upgraded() {
        First { millis: 1500 }.save().unwrap();
        assert_eq!(Second::load(), Second { seconds: 1.5 });
    }

    #[test]
    fn newer_or_foreign_state_gives_the_default() {
        let fake = FakeHost::new();
        Second { seconds: 1.5 }.save().unwrap();
        assert_eq!(First::load(), First::default());
        fake.set_state(b"?");
        assert_eq!(First::load(), First::default());
    }
}
