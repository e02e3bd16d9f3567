use gaugebox_sdk::{Call, Plugin, Report, Result, host};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Queue {
    directory: String,
}

impl Plugin for Queue {
    type Config = Self;

    fn new(config: Self) -> Result<Self> {
        Ok(config)
    }

    fn collect(&mut self, _: &Call, report: &mut Report) -> Result<()> {
        let jobs = host::list_dir(&self.directory)?.iter().filter(|entry| !entry.is_dir).count();
        let labels = [("directory", self.directory.as_str())];
        report.record(&labels).gauge("queue_depth", "Jobs that wait in the spool.", jobs as f64);
        Ok(())
    }
}

gaugebox_sdk::export!(Queue);

#[test]
fn counts_files_and_not_directories() -> Result<()> {
    let fake = gaugebox_sdk::testing::FakeHost::new();
    fake.write("/spool/job-1", "");
    fake.write("/spool/done/job-0", "");
    let collected = fake.start::<Queue>(r#"{"directory": "/spool"}"#)?.collect()?;
    assert_eq!(collected.value("queue_depth", &[("directory", "/spool")]), Some(1.0));
    Ok(())
}
