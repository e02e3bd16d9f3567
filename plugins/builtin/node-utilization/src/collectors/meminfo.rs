use super::{Collector, Scrape};

pub const PATH: &str = "/proc/meminfo";

pub struct Field<'a> {
    pub key: &'a str,
    /// A size is in bytes.
    pub value: f64,
    is_size: bool,
}

pub fn parse(meminfo: &str) -> impl Iterator<Item = Field<'_>> {
    kernel_files::lines(meminfo).filter_map(|line| {
        let (key, value) = line.split_at(line.bytes().position(|byte| byte == b':')?);
        let value = &value[1..];
        Some(match value.trim_ascii_end().strip_suffix(" kB") {
            Some(size) => Field { key, value: kernel_files::number(size)? * 1024.0, is_size: true },
            None => Field { key, value: kernel_files::number(value)?, is_size: false },
        })
    })
}

#[derive(Default)]
pub struct Meminfo {
    /// Reused for each field's metric name.
    name: String,
}

impl Collector for Meminfo {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut record = scrape.report.record(&[]);
        for field in parse(scrape.files.text(PATH)) {
            // `Active(anon)` becomes `Active_anon`.
            let key = field.key.chars().filter(|&c| c != ')');
            self.name.clear();
            self.name.push_str("node_memory_");
            self.name.extend(key.map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }));
            if field.is_size {
                self.name.push_str("_bytes");
            }
            record.gauge(&self.name, "A field of /proc/meminfo.", field.value);
        }
    }
}
