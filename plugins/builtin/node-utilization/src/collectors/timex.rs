//! How well the kernel's clock is being kept right.

use gaugebox_sdk::host;

use super::{Collector, Scrape};

pub struct Timex;

impl Collector for Timex {
    #[rustfmt::skip]
    fn collect(&mut self, scrape: &mut Scrape) {
        let Some(clock) = scrape.problems.note(host::clock_status()) else { return };
        scrape.report.record(&[])
            .gauge("node_timex_sync_status", "1 if the clock is synchronized.", f64::from(clock.is_synchronized))
            .gauge("node_timex_status", "The kernel's STA_ bits, as a number.", f64::from(clock.status))
            .gauge("node_timex_offset_seconds", "How far the clock is from its reference.", clock.offset_seconds)
            .gauge("node_timex_frequency_adjustment_ratio", "The factor on the clock's speed.", clock.frequency_ratio)
            .gauge("node_timex_maxerror_seconds", "The most that the clock can be off by.", clock.max_error_seconds)
            .gauge("node_timex_estimated_error_seconds", "What the clock is likely off by.", clock.estimated_error_seconds)
            .gauge("node_timex_loop_time_constant", "How slowly the clock is steered.", clock.loop_time_constant)
            .gauge("node_timex_tick_seconds", "The length of a tick.", clock.tick_seconds)
            .gauge("node_timex_tai_offset_seconds", "How far atomic time is ahead of UTC.", clock.tai_offset_seconds)
            .gauge("node_timex_pps_frequency_hertz", "The correction that the PPS signal calls for.", clock.pps_frequency_hertz)
            .gauge("node_timex_pps_jitter_seconds", "The PPS signal's jitter.", clock.pps_jitter_seconds)
            .gauge("node_timex_pps_shift_seconds", "The PPS calibration's length, as a power of two.", clock.pps_shift_seconds)
            .gauge("node_timex_pps_stability_hertz", "How much the PPS correction wanders.", clock.pps_stability_hertz)
            .counter("node_timex_pps_jitter_total", "Pulses with too much jitter.", clock.pps_jitters)
            .counter("node_timex_pps_calibration_total", "PPS calibrations.", clock.pps_calibrations)
            .counter("node_timex_pps_error_total", "PPS calibrations that failed.", clock.pps_errors)
            .counter("node_timex_pps_stability_exceeded_total", "PPS calibrations that wandered too far.", clock.pps_instabilities);
    }
}
