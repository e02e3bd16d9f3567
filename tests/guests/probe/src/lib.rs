//! Rust's counterpart of `tests/languages/probes/`. It does what `config.do` says.

use std::io::{BufRead, BufReader, Write};

use gaugebox_sdk::events::{Event, EventPlugin};
use gaugebox_sdk::http::Request;
use gaugebox_sdk::state::State;
use gaugebox_sdk::stream::Stream;
use gaugebox_sdk::watch::{self, Watch, WatchedDirectory};
use gaugebox_sdk::{Call, Plugin, Report, Result, host, tls};

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Probe {
    r#do: String,
    target: String,
    #[serde(skip)]
    has_failed: bool,
    #[serde(skip)]
    stream: Option<BufReader<Stream>>,
    #[serde(skip)]
    totals: Totals,
}

#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Totals {
    calls: f64,
    events: f64,
}

impl State for Totals {
    const VERSION: u32 = 1;
}

impl Plugin for Probe {
    type Config = Self;

    fn new(config: Self) -> Result<Self> {
        assert!(config.r#do != "fail-init", "out of cheese");
        Ok(Self { totals: Totals::load(), ..config })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let target = &self.target;
        let mut gauge = |name, value: usize| _ = report.record(&[]).gauge(name, "", value as f64);
        match self.r#do.as_str() {
            "fail" => run_out_of_cheese(),
            "fail-once" => {
                let mut totals = Totals::load();
                totals.calls += 1.0;
                totals.save()?;
                if !std::mem::replace(&mut self.has_failed, true) {
                    return Err("out of cheese".into());
                }
                report.record(&[]).counter("probe_calls_total", "", totals.calls);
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
            "part" => {
                let part = host::read_part(target, 199_990, 100)?;
                report
                    .record(&[])
                    .gauge("probe_bytes", "", part.bytes.len() as f64)
                    .gauge("probe_size_bytes", "", part.size_bytes)
                    .gauge("probe_inode", "", part.inode as f64);
            }
            "link" => {
                report.record(&[("text", &host::read_link(target)?)]).gauge("probe_link", "", 1.0);
            }
            "watch" => report_removed(target, report)?,
            "stream" => {
                report.record(&[("text", &self.ping()?)]).gauge("probe_reply", "", 1.0);
            }
            "peer" => {
                let peer = tls::peer(target, None)?;
                let own = peer.certificates.first().ok_or("the server sent no certificate")?;
                gauge("probe_trusted", peer.distrust.is_none().into());
                report.record(&[]).gauge("probe_not_after", "", own.not_after);
                for name in &own.names {
                    report.record(&[("name", name)]).gauge("probe_name", "", 1.0);
                }
            }
            "clock" => {
                let tick = host::clock_status()?.tick_seconds;
                report.record(&[]).gauge("probe_tick_seconds", "", tick);
            }
            "events" => {
                report.record(&[]).counter("probe_events_total", "", self.totals.events);
                self.totals.save()?;
            }
            _ => gauge("probe_odd", 1),
        }
        Ok(())
    }
}

impl Probe {
    /// The stream is put back only after a whole reply, so any error closes it.
    fn ping(&mut self) -> Result<String> {
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => BufReader::new(Stream::connect(&self.target)?),
        };
        stream.get_mut().write_all(b"ping\n")?;
        let mut reply = String::new();
        stream.read_line(&mut reply)?;
        let reply = reply.strip_suffix('\n').ok_or("the stream closed before a line feed")?;
        self.stream = Some(stream);
        Ok(reply.into())
    }
}

impl EventPlugin for Probe {
    type Parsed = f64;

    fn parse(&self, event: &Event) -> Result<f64> {
        match event.kind() {
            "add" => Ok(event.field("n").ok_or("give the field `n`")?),
            _ => Err("out of cheese".into()),
        }
    }

    fn apply(&mut self, n: f64) {
        self.totals.events += n;
    }
}

fn report_removed(root: &str, report: &mut Report) -> Result<()> {
    let directories = watch::set(Watch {
        root,
        parents: &[""],
        directories: &[
            WatchedDirectory { path: "/old", more_files: &[] },
            WatchedDirectory { path: "/named", more_files: &[&format!("{root}/note")] },
        ],
        signals: &[&format!("{root}{{}}/state")],
        files: &[&format!("{root}{{}}/peak")],
        calls_early: false,
    })?;
    for removed in directories {
        let path = ("path", &*removed.path);
        report
            .finished_record(&[path])
            .gauge("probe_inode", "", removed.inode as f64)
            .gauge("probe_appeared_at", "", removed.appeared_at)
            .gauge("probe_removed_at", "", removed.removed_at);
        for reading in &removed.readings {
            let labels = [path, ("file", &reading.file), ("text", str::from_utf8(&reading.bytes)?)];
            report.finished_record(&labels).gauge("probe_read_at", "", reading.read_at);
        }
    }
    Ok(())
}

#[inline(never)]
fn run_out_of_cheese() {
    panic!("out of cheese")
}

gaugebox_sdk::export!(Probe, events);
