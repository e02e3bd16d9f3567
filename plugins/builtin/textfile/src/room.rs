//! Keeps a runaway script's file from taking the whole source past `max-series` or `memory`.

use exposition::Family;

/// With the default `max-series`, this leaves the default `memory` a margin.
const BYTES_A_SERIES: usize = 800;

/// What is left in a report.
#[derive(Clone, Copy)]
pub struct Room {
    series: usize,
    bytes: usize,
}

impl Room {
    pub fn new(max_series: usize, own_series: usize) -> Self {
        let bytes = max_series.max(100_000).saturating_mul(BYTES_A_SERIES);
        Self { series: max_series.saturating_sub(own_series), bytes }
    }

    /// Ask this before the text is parsed, as parsing takes memory too.
    pub fn after_text(self, text: &str) -> Option<Self> {
        Some(Self { bytes: self.bytes.checked_sub(exposition::weigh(text))?, ..self })
    }

    pub fn after_series(self, families: &[Family]) -> Option<Self> {
        Some(Self { series: self.series.checked_sub(relay::count_series(families))?, ..self })
    }
}
