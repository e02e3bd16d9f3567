use super::{Collector, Scrape};

const PATH: &str = "/proc/sys/fs/file-nr";

pub struct Filefd;

impl Collector for Filefd {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut fields = scrape.files.text(PATH).split_ascii_whitespace().map(kernel_files::number);
        let mut record = scrape.report.record(&[]);
        record.gauge("node_filefd_allocated", "Open files.", fields.next().flatten());
        record.gauge("node_filefd_maximum", "The limit on open files.", fields.nth(1).flatten());
    }
}
