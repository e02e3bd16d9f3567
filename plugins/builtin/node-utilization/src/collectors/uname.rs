use super::{Collector, Scrape};

const PATHS: [&str; 6] = [
    "/proc/sys/kernel/ostype",
    "/proc/sys/kernel/osrelease",
    "/proc/sys/kernel/version",
    "/proc/sys/kernel/arch",
    "/proc/sys/kernel/hostname",
    "/proc/sys/kernel/domainname",
];

pub struct Uname;

impl Collector for Uname {
    fn paths(&self) -> &'static [&'static str] {
        &PATHS
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let [sysname, release, version, arch, nodename, domainname] =
            PATHS.map(|path| scrape.files.text(path).trim_ascii());
        let labels = [
            ("sysname", sysname),
            ("release", release),
            ("version", version),
            ("machine", if arch.is_empty() { machine_in(release) } else { arch }),
            ("nodename", nodename),
            ("domainname", domainname),
        ];
        if labels.iter().any(|(_, value)| !value.is_empty()) {
            scrape.report.record(&labels).gauge(
                "node_uname_info",
                "What uname gives, in labels.",
                1.0,
            );
        }
    }
}

/// Before Linux 6.1 there is no `arch` file, but many distributions end the release with it.
fn machine_in(release: &str) -> &'static str {
    match release.rsplit(['.', '-']).next() {
        Some("x86_64" | "amd64") => "x86_64",
        Some("aarch64" | "arm64") => "aarch64",
        _ => "",
    }
}
