use gaugebox_sdk::{Call, Plugin, Report, Result, host, state::State};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Log {
    path: Option<String>,
    r#match: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    offset: usize,
    matches: f64,
}

impl State for Progress {
    const VERSION: u32 = 1;
}

impl Plugin for Log {
    type Config = Self;

    fn new(config: Self) -> Result<Self> {
        Ok(config)
    }

    fn collect(&mut self, _: &Call, report: &mut Report) -> Result<()> {
        let path = self.path.as_deref().unwrap_or("/var/log/syslog");
        let wanted = self.r#match.as_deref().unwrap_or("ERROR");
        let mut state = Progress::load();
        let log = host::read_bytes(path).inspect_err(|error| report.warn(error)).ok();
        if let Some(log) = &log {
            // A log that has shrunk was rotated.
            let start = if log.len() < state.offset { 0 } else { state.offset };
            let mut lines = log[start..].split(|&byte| byte == b'\n');
            state.offset = log.len() - lines.next_back().map_or(0, <[u8]>::len);
            let matches = lines.filter(|line| String::from_utf8_lossy(line).contains(wanted));
            state.matches += matches.count() as f64;
        }
        report
            .record(&[("path", path)])
            .counter("logcount_matches_total", "Lines that held the text.", state.matches)
            .gauge(
                "logcount_file_size_bytes",
                "Size of the log.",
                log.map(|text| text.len() as f64),
            );
        state.save()
    }
}

gaugebox_sdk::export!(Log);

#[test]
fn counts_whole_lines() -> Result<()> {
    let fake = gaugebox_sdk::testing::FakeHost::new();
    fake.write("/app.log", "ERROR one\nINFO two\nERROR thr");
    let collected = fake.start::<Log>(r#"{"path": "/app.log"}"#)?.collect()?;
    assert_eq!(collected.value("logcount_matches_total", &[("path", "/app.log")]), Some(1.0));
    Ok(())
}
