use gaugebox_sdk::host;
use tz::TimeZone;

use super::{Collector, Scrape};
use crate::files::Lease;

const AVAILABLE: &str = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
const CURRENT: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";

#[derive(Default)]
pub struct Time {
    zone: Option<TimeZone>,
    lease: Lease,
}

impl Time {
    fn refresh_zone(&mut self, scrape: &mut Scrape) {
        if self.lease.is_over() {
            let file = host::read_bytes("/etc/localtime");
            self.lease = Lease::after([&file]);
            self.zone =
                scrape.problems.note(file).and_then(|bytes| TimeZone::from_tz_data(&bytes).ok());
        }
    }
}

impl Collector for Time {
    fn paths(&self) -> &'static [&'static str] {
        &[AVAILABLE, CURRENT]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let now = host::unix_seconds();
        scrape.report.record(&[]).gauge("node_time_seconds", "The clock, in Unix time.", now);

        self.refresh_zone(scrape);
        if let Some(Ok(local)) =
            self.zone.as_ref().map(|zone| zone.find_local_time_type(now as i64))
        {
            scrape.report.record(&[("time_zone", local.time_zone_designation())]).gauge(
                "node_time_zone_offset_seconds",
                "How far local time is ahead of UTC.",
                f64::from(local.ut_offset()),
            );
        }

        for (path, name, help) in [
            (AVAILABLE, "node_time_clocksource_available_info", "A clock that the kernel can use."),
            (CURRENT, "node_time_clocksource_current_info", "The clock that the kernel uses."),
        ] {
            for source in scrape.files.text(path).split_ascii_whitespace() {
                let labels = [("device", "0"), ("clocksource", source)];
                scrape.report.record(&labels).gauge(name, help, 1.0);
            }
        }
    }
}
