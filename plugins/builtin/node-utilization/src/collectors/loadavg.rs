use super::{Collector, Scrape};

const PATH: &str = "/proc/loadavg";

pub struct Loadavg;

impl Collector for Loadavg {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let fields = scrape.files.text(PATH).split_ascii_whitespace();
        let mut loads = fields.map_while(|load| load.parse::<f64>().ok());
        scrape
            .report
            .record(&[])
            .gauge("node_load1", "Load average over 1 minute.", loads.next())
            .gauge("node_load5", "Load average over 5 minutes.", loads.next())
            .gauge("node_load15", "Load average over 15 minutes.", loads.next());
    }
}
