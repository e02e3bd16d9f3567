use gaugebox_sdk::logs::{Position, tail};
use gaugebox_sdk::{Call, Plugin, Report, Result, state::State};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Log {
    path: Option<String>,
    r#match: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Progress {
    #[serde(flatten)]
    position: Position,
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
        let log = tail(path, &mut state.position, |line| {
            if line.contains(wanted) {
                state.matches += 1.0;
            }
        });
        let log = log.inspect_err(|error| report.warn(error)).ok();

        // Until the log has been read to its end, a count of 0 may be false.
        let is_read = log.is_some_and(|log| log.unread_bytes == 0.0);
        let matches = (is_read || state.matches > 0.0).then_some(state.matches);
        report
            .record(&[("path", path)])
            .counter("logcount_matches_total", "Lines that held the text.", matches)
            .gauge("logcount_file_size_bytes", "Size of the log.", log.map(|log| log.size_bytes));
        state.save()
    }
}

gaugebox_sdk::export!(Log);

#[cfg(test)]
mod tests {
    use gaugebox_sdk::testing::FakeHost;

    use super::*;

    const CONFIG: &str = r#"{"path": "/app.log"}"#;
    const MATCHES: &str = "logcount_matches_total";

    #[test]
    fn counts_whole_lines_through_a_rotation_and_a_restart() -> Result<()> {
        let fake = FakeHost::new();
        let mut plugin = fake.start::<Log>(CONFIG)?;
        fake.write("/app.log", "ERROR one\nINFO two\nERROR thr");
        assert_eq!(plugin.collect()?.value(MATCHES, &[("path", "/app.log")]), Some(1.0));

        fake.append("/app.log", "ee\n");
        assert_eq!(plugin.collect()?.value(MATCHES, &[]), Some(2.0));

        fake.rename("/app.log", "/app.log.1");
        fake.write("/app.log", "ERROR four, in a log that is longer than the last\n");
        assert_eq!(plugin.collect()?.value(MATCHES, &[]), Some(3.0));

        let mut restarted = fake.start::<Log>(CONFIG)?;
        assert_eq!(restarted.collect()?.value(MATCHES, &[]), Some(3.0));
        Ok(())
    }

    #[test]
    fn reports_0_only_once_the_log_is_read() -> Result<()> {
        let fake = FakeHost::new();
        let mut plugin = fake.start::<Log>(CONFIG)?;
        let collected = plugin.collect()?;
        assert_eq!(collected.warnings(), ["/app.log: not found"]);
        assert!(collected.is_empty());

        fake.write("/app.log", "INFO one\n");
        assert_eq!(plugin.collect()?.value(MATCHES, &[]), Some(0.0));
        Ok(())
    }
}
