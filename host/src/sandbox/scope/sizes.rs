//! The limits on what passes between a guest and the host, and how to say that one was exceeded.
//! The WIT's `too-large` carries no text, so only the host can tell the operator which it was.

use bytesize::ByteSize;

use crate::config::Limits;

/// A batch of reads may return this many times `max-read-size`.
const READS_IN_A_BATCH: usize = 4;

/// The size of what was refused, as far as it is known.
#[derive(Clone, Copy)]
pub enum Size {
    Exactly(usize),
    AtLeast(usize),
}

impl Size {
    pub fn bytes(self) -> usize {
        match self {
            Self::Exactly(bytes) | Self::AtLeast(bytes) => bytes,
        }
    }
}

/// A bound that follows from one config key.
#[derive(Clone, Copy)]
struct Bound {
    bytes: usize,
    key: &'static str,
    /// How the bound follows from the key's value, such as "half of ".
    share: &'static str,
}

/// The bounds on one kind of transfer, the lowest of which applies.
#[derive(Clone, Copy)]
pub struct SizeLimit([Option<Bound>; 2]);

impl SizeLimit {
    /// The limit on one file or HTTP reply.
    pub fn of_one(limits: &Limits) -> Self {
        let own = Bound { bytes: limits.read_bytes, key: "max-read-size", share: "" };
        Self([Some(own), Some(half_of_memory(limits))])
    }

    pub fn of_batch(limits: &Limits) -> Self {
        let bytes = limits.read_bytes.saturating_mul(READS_IN_A_BATCH);
        let own = Bound { bytes, key: "max-read-size", share: "four times " };
        Self([Some(own), Some(half_of_memory(limits))])
    }

    pub fn of_state(limits: &Limits) -> Self {
        Self([Some(Bound { bytes: limits.state_bytes, key: "max-state-size", share: "" }), None])
    }

    /// The limit on what the host holds for a guest at one time: the requests and replies under
    /// way, and apart from those, WASI's listings, read-ahead and replies.
    pub fn of_buffers(limits: &Limits) -> Self {
        Self([Some(half_of_memory(limits)), None])
    }

    pub fn bytes(self) -> usize {
        self.0.iter().flatten().map(|bound| bound.bytes).min().unwrap_or(usize::MAX)
    }

    /// Names every bound that `size` is over, as raising just one of two would not help.
    pub fn explain(self, size: Size) -> String {
        let exceeded = || self.0.iter().flatten().filter(|bound| size.bytes() > bound.bytes);
        let rounded = |bytes: usize| ByteSize(bytes as u64).to_string();
        let looks_equal = exceeded().any(|bound| rounded(bound.bytes) == rounded(size.bytes()));
        let subject = match size {
            Size::Exactly(bytes) if looks_equal => format!("it has {bytes} bytes, just over"),
            Size::Exactly(bytes) => format!("it is {}, over", rounded(bytes)),
            Size::AtLeast(_) if looks_equal => "it is over".into(),
            Size::AtLeast(bytes) => format!("it is at least {}, over", rounded(bytes)),
        };
        let name = |Bound { bytes, key, share }: &Bound| {
            format!("the {} that is {share}`{key}`", rounded(*bytes))
        };
        let bounds: Vec<_> = exceeded().map(name).collect();
        let keys: Vec<_> = exceeded().map(|bound| format!("`{}`", bound.key)).collect();
        format!("{subject} {}; if it should be, raise {}", bounds.join(" and "), keys.join(" and "))
    }
}

/// A guest can survive `too-large`, but not a result that overflows its memory.
fn half_of_memory(limits: &Limits) -> Bound {
    Bound { bytes: limits.memory / 2, key: "memory", share: "half of " }
}
