use gaugebox_sdk::host;

/// Unix time that does not jump while an instance lives. Its readings can be saved, and compared
/// with those of the next instance.
pub struct Clock {
    origin: f64,
}

impl Clock {
    pub fn start() -> Self {
        Self { origin: host::unix_seconds() - host::monotonic_seconds() }
    }

    pub fn now(&self) -> f64 {
        self.origin + host::monotonic_seconds()
    }
}
