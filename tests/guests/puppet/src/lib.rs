//! A test plugin, built from the WIT alone, that does what its config says.
#![cfg(target_arch = "wasm32")]

use std::cell::RefCell;
use std::hint::black_box;
use std::time::Duration;

use bindings::exports::gaugebox::metrics::source::{CallInfo, Guest, PluginInfo};
use bindings::gaugebox::metrics::host::{self, IoError};
use bindings::gaugebox::metrics::model::{self, Label, Metric, MetricRecord, Report, Value};
use serde::Deserialize;

#[allow(unsafe_code, clippy::all, clippy::restriction)]
mod bindings {
    wit_bindgen::generate!({ world: "plugin", path: "../../../wit" });
    use super::Puppet;
    export!(Puppet);
}

/// Tests overwrite these bytes in the built file, to make other versions of it.
static VERSION: &str = "puppet-version:1_______________";

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Script {
    /// A file with another script as JSON, read on each call, so that no swap is needed to change
    /// it.
    follow: Option<String>,
    /// A file that makes calls hang for as long as it holds this version.
    hang_while: Option<String>,
    records: Vec<Record>,
    help: Vec<(String, String)>,
    warnings: Vec<String>,
    log: Option<String>,
    fault: Option<String>,
    /// Report `calls_total`, kept in saved state, and `instance_calls`, which is not.
    count: bool,
    /// `(operation, path)`. Each result is reported as a label of `probe`.
    probes: Vec<(String, String)>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Record {
    labels: Vec<(String, String)>,
    /// `(type, name, numbers)`. A distribution's numbers are its count, its sum, and pairs.
    metrics: Vec<(String, String, String)>,
    finished: bool,
}

#[derive(Default)]
struct Puppet {
    script: Script,
    calls: u32,
}

thread_local! {
    static PUPPET: RefCell<Puppet> = RefCell::default();
}

fn version() -> &'static str {
    black_box(VERSION)[15..].trim_end_matches('_')
}

impl Guest for Puppet {
    fn init(config: String) -> Result<PluginInfo, String> {
        if version() == "init-fails" {
            let _ = host::save_state(b"0");
            return Err("this version refuses to start".into());
        }
        let script = serde_json::from_str(&config).map_err(|error| error.to_string())?;
        PUPPET.set(Puppet { script, calls: 0 });
        Ok(PluginInfo {
            name: "puppet".into(),
            version: version().into(),
            description: String::new(),
        })
    }

    fn get_metrics(call: CallInfo) -> Result<Report, String> {
        assert_ne!(version(), "traps");
        let (mut script, calls) = PUPPET.with_borrow_mut(|puppet| {
            puppet.calls += 1;
            (puppet.script.clone(), puppet.calls)
        });
        if let Some(path) = script.follow {
            let json = host::read_files(&[path]).remove(0).map_err(|error| error.to_string())?;
            script = serde_json::from_slice(&json).map_err(|error| error.to_string())?;
        }

        let holds_this_version =
            |path: &String| probe("read", path).is_ok_and(|it| it == version());
        while script.hang_while.as_ref().is_some_and(holds_this_version) {
            std::thread::sleep(Duration::from_millis(20));
        }

        let mut records: Vec<_> = script.records.into_iter().map(record).collect();
        let (source, scheduled) = (("source", &*call.source), call.scheduled.to_string());
        records.push(single(&[source, ("version", version())], "puppet_info", Value::Gauge(1.0)));
        if script.count {
            let saved = host::load_state().and_then(|it| String::from_utf8(it).ok()?.parse().ok());
            let total: u32 = saved.unwrap_or(0) + 1;
            host::save_state(total.to_string().as_bytes()).map_err(|error| error.to_string())?;
            records.push(single(&[source], "calls_total", Value::Counter(total.into())));
            records.push(single(
                &[source, ("scheduled", &scheduled)],
                "instance_calls",
                Value::Gauge(calls.into()),
            ));
        }
        for (operation, path) in &script.probes {
            let result = probe(operation, path).unwrap_or_else(|error| match error {
                IoError::Denied(_) => "denied".into(),
                IoError::NotFound => "not-found".into(),
                IoError::TooLarge => "too-large".into(),
                IoError::Other(why) => why,
                other => other.to_string(),
            });
            let labels = [source, ("operation", operation), ("path", path), ("result", &result)];
            records.push(single(&labels, "probe", Value::Gauge(1.0)));
        }
        if let Some(text) = script.log {
            eprint!("{text}");
        }
        misbehave(script.fault.as_deref().unwrap_or_default())?;

        let help = script.help.into_iter().map(|(name, help)| model::MetricHelp { name, help });
        Ok(Report { records, help: help.collect(), warnings: script.warnings })
    }
}

fn misbehave(fault: &str) -> Result<(), String> {
    let (kind, amount) = fault.split_once(' ').unwrap_or((fault, "0"));
    let amount: usize = amount.parse().map_err(|_| "the amount is no number")?;
    match kind {
        "error" => return Err("the queue is away".into()),
        "trap" => panic!("told to"),
        "spin" => while black_box(true) {},
        "sleep-ms" => std::thread::sleep(Duration::from_millis(amount as u64)),
        "allocate-mib" => drop(black_box(vec![1_u8; amount << 20])),
        _ => {}
    }
    Ok(())
}

fn probe(operation: &str, path: &str) -> Result<String, IoError> {
    Ok(match operation {
        "read" => String::from_utf8_lossy(&host::read_files(&[path.into()]).remove(0)?).into(),
        "size" => host::read_files(&[path.into()]).remove(0)?.len().to_string(),
        "stat" => match host::stat_files(&[path.into()]).remove(0)? {
            info if info.is_dir => "directory".into(),
            info => format!("{} bytes", info.size_bytes),
        },
        "list" => {
            let name = |entry: host::DirEntry| entry.name + if entry.is_dir { "/" } else { "" };
            format!(
                "[{}]",
                host::list_dir(path)?.into_iter().map(name).collect::<Vec<_>>().join(" ")
            )
        }
        "disk" => host::get_disk_usage(path)?.size_bytes.to_string(),
        _ => std::fs::read_to_string(path).unwrap_or("unreachable through WASI".into()),
    })
}

fn single(labels: &[(&str, &str)], name: &str, value: Value) -> MetricRecord {
    let labels =
        labels.iter().map(|&(name, value)| Label { name: name.into(), value: value.into() });
    MetricRecord {
        labels: labels.collect(),
        metrics: vec![Metric { name: name.into(), value }],
        finished: false,
    }
}

fn record(record: Record) -> MetricRecord {
    let labels = record.labels.into_iter().map(|(name, value)| Label { name, value });
    let metrics = record
        .metrics
        .into_iter()
        .map(|(kind, name, numbers)| Metric { name, value: value(&kind, &numbers) });
    MetricRecord { labels: labels.collect(), metrics: metrics.collect(), finished: record.finished }
}

fn value(kind: &str, numbers: &str) -> Value {
    let numbers: Vec<f64> =
        numbers.split(' ').map(|number| number.parse().expect("a number")).collect();
    let pairs = numbers.chunks(2).skip(1);
    match kind {
        "counter" => Value::Counter(numbers[0]),
        "gauge" => Value::Gauge(numbers[0]),
        "histogram" => {
            let buckets =
                pairs.map(|pair| model::Bucket { upper_bound: pair[0], count: pair[1] }).collect();
            Value::Histogram(model::Histogram { count: numbers[0], sum: numbers[1], buckets })
        }
        "summary" => {
            let quantiles =
                pairs.map(|pair| model::Quantile { rank: pair[0], value: pair[1] }).collect();
            Value::Summary(model::Summary { count: numbers[0], sum: numbers[1], quantiles })
        }
        _ => Value::Untyped(numbers[0]),
    }
}
