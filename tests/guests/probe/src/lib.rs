//! Rust's counterpart of `tests/languages/probe.*`. It does what `config.do` says.

use gaugebox_sdk::http::Request;
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Call, Plugin, Report, Result, host};

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Probe {
    r#do: String,
    target: String,
    #[serde(skip)]
    has_failed: bool,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Calls(f64);

impl State for Calls {
    const VERSION: u32 = 1;
}

impl Plugin for Probe {
    type Config = Self;

    fn new(config: Self) -> Result<Self> {
        assert!(config.r#do != "fail-init", "out of cheese");
        Ok(config)
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let target = &self.target;
        let mut gauge = |name, value: usize| _ = report.record(&[]).gauge(name, "", value as f64);
        match self.r#do.as_str() {
            "fail" => run_out_of_cheese(),
            "fail-once" => {
                let calls = Calls(Calls::load().0 + 1.0);
                calls.save()?;
                if !std::mem::replace(&mut self.has_failed, true) {
                    return Err("out of cheese".into());
                }
                report.record(&[]).counter("probe_calls_total", "", calls.0);
            }
            "read" => gauge("probe_bytes", host::read_bytes(target)?.len()),
            "list" => {
                let entries = host::list_dir(target)?;
                gauge("probe_entries", entries.len());
                for name in entries.iter().map(|entry| &entry.name) {
                    let size = host::stat_many(&[format!("{target}/{name}")]).remove(0)?.size_bytes;
                    report.record(&[("name", name)]).gauge("probe_size_bytes", "", size);
                }
            }
            "get" => {
                let response = Request::get(target).header("Accept", "text/plain").send()?;
                gauge("probe_status", response.status().into());
                gauge("probe_bytes", response.body().len());
            }
            "kinds" => {
                println!("hello from the probe");
                report
                    .record(&[("text", target)])
                    .buckets("probe_seconds", "", 3.0, 1.5, &[(0.5, 1.0), (1.0, 2.0)])
                    .summary("probe_size", "", 2.0, 7.0, &[(0.5, 3.0)])
                    .gauge("probe_timeout_seconds", "", call.timeout.as_secs_f64());
                report.finished_record(&[("text", "gone")]).gauge("probe_last", "", 1.0);
                report.warn("just so you know");
            }
            _ => gauge("probe_odd", 1),
        }
        Ok(())
    }
}

#[inline(never)]
fn run_out_of_cheese() {
    panic!("out of cheese")
}

gaugebox_sdk::export!(Probe);
