//! Keeps a call within the default `memory` and its `timeout`, past which the host would end it and
//! all its series would be lost.

use std::time::Duration;

use gaugebox_sdk::host::monotonic_seconds;

/// For a reply and all that is made of it. The rest of the default 128 MiB is for running paths.
const BYTES: usize = 100 << 20;
/// As for a reply of the default `max-read-size`. A larger one means that limits were raised.
const BYTES_FOR_EACH_OF_THE_REPLY: usize = 6;
/// How much larger series are in a report than as they are gathered.
const GROWTH_IN_A_REPORT: usize = 3;
/// The rest is for the path that is under way, and for handing over the report.
const SHARE_OF_TIMEOUT: f64 = 0.7;

#[derive(Clone, Copy)]
pub struct Budget {
    limit: usize,
    document: usize,
    series: usize,
    deadline: f64,
}

impl Budget {
    pub fn new(timeout: Duration) -> Self {
        let deadline = monotonic_seconds() + timeout.as_secs_f64() * SHARE_OF_TIMEOUT;
        Self { limit: BYTES, document: 0, series: 0, deadline }
    }

    pub fn scale_to_reply(&mut self, length: usize) {
        self.limit = self.limit.max(length.saturating_mul(BYTES_FOR_EACH_OF_THE_REPLY));
    }

    /// Returns whether it fits. The text is needed only until it is parsed.
    #[must_use]
    pub fn take_for_document(&mut self, text_bytes: usize, parsed_bytes: usize) -> bool {
        self.document = parsed_bytes;
        text_bytes.saturating_add(parsed_bytes) <= self.limit
    }

    /// Returns whether they fit, first beside the document, and then as a report in its place.
    #[must_use]
    pub fn take_for_series(&mut self, bytes: usize) -> bool {
        self.series += bytes;
        self.series <= (self.limit - self.document).min(self.limit / GROWTH_IN_A_REPORT)
    }

    pub fn check_time(&self) -> Result<(), String> {
        if monotonic_seconds() > self.deadline {
            return Err("the call's time ran out; raise the source's `timeout`".into());
        }
        Ok(())
    }
}
