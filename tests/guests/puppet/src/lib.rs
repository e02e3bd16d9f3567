//! A test plugin, built from the WIT alone, that does what its config says.
#![cfg(target_arch = "wasm32")]

mod faults;
mod probes;
mod records;
mod system;

use std::cell::RefCell;
use std::hint::black_box;
use std::time::Duration;

use bindings::exports::gaugebox::metrics::events::{self, Event};
use bindings::exports::gaugebox::metrics::source::{self, CallInfo, PluginInfo};
use bindings::gaugebox::metrics::{host, model};
use faults::misbehave;
use model::{MetricRecord, Report, Value};
use probes::probe;
use records::{Record, record, single};
use serde::{Deserialize, Serialize};

#[allow(unsafe_code, clippy::all, clippy::restriction)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit", "../../../wit/system"],
        world: "gaugebox:system/system-event-plugin",
        generate_all,
    });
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
    /// It gives this away wherever it can. Tests set it through `secret-files`.
    blab: Option<String>,
    fault: String,
    init_fault: String,
    /// Report `calls_total`, kept in saved state, and `instance_calls`, which is not.
    count: bool,
    /// `(operation, target)`. Each result is reported as a label of `probe`.
    probes: Vec<(String, String)>,
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    calls: u32,
    events: u32,
    /// Of all the events' fields. With the count, it shows a lost event that a doubled one hides.
    sum: f64,
}

#[derive(Default)]
struct Puppet {
    script: Script,
    calls: u32,
    /// Taken since it last saved.
    events: Vec<Event>,
}

thread_local! {
    static PUPPET: RefCell<Puppet> = RefCell::default();
}

fn version() -> &'static str {
    black_box(VERSION)[15..].trim_end_matches('_')
}

impl source::Guest for Puppet {
    fn init(config: String) -> Result<PluginInfo, String> {
        if version() == "init-fails" {
            let _ = host::save_state(b"0");
            return Err("this version refuses to start".into());
        }
        let script: Script = serde_json::from_str(&config).map_err(|error| error.to_string())?;
        misbehave(&script.init_fault)?;
        PUPPET.set(Puppet { script, ..Puppet::default() });
        Ok(PluginInfo {
            name: "puppet".into(),
            version: version().into(),
            description: String::new(),
        })
    }

    fn get_metrics(call: CallInfo) -> Result<Report, String> {
        assert_ne!(version(), "traps");
        PUPPET.with_borrow_mut(|puppet| puppet.report(&call))
    }
}

impl events::Guest for Puppet {
    /// An event's kind is a fault to commit now, and its label `later` one for `get-metrics`.
    fn on_events(mut batch: Vec<Event>) -> Result<(), String> {
        match version() {
            "refuses" => return Err("this version takes no events".into()),
            "takes-all" => return Ok(()),
            _ => {}
        }
        batch.iter().try_for_each(|event| misbehave(&event.kind).map(drop))?;
        PUPPET.with_borrow_mut(|puppet| puppet.events.append(&mut batch));
        Ok(())
    }
}

impl Puppet {
    fn report(&mut self, call: &CallInfo) -> Result<Report, String> {
        self.calls += 1;
        let mut script = self.script.clone();
        if let Some(path) = script.follow {
            let json = host::read_files(&[path]).remove(0).map_err(|error| error.to_string())?;
            script = serde_json::from_slice(&json).map_err(|error| error.to_string())?;
        }
        // Reads time out as the call's own deadline nears, which must not end it in good order.
        let hangs = |path: &String| [version(), "timed-out"].contains(&&*probe("read", path));
        while script.hang_while.as_ref().is_some_and(hangs) {
            std::thread::sleep(Duration::from_millis(20));
        }

        let mut records: Vec<_> = script.records.into_iter().map(record).collect();
        let source = ("source", &*call.source);
        records.push(single(&[source, ("version", version())], "puppet_info", Value::Gauge(1.0)));
        if script.count {
            records.extend(self.count(call)?);
        }
        for (operation, path) in &script.probes {
            let result = probe(operation, path);
            let labels = [source, ("operation", operation), ("path", path), ("result", &result)];
            records.push(single(&labels, "probe", Value::Gauge(1.0)));
        }
        if let Some(secret) = script.blab {
            eprintln!("I know {secret:?}");
            probe("read", &format!("/{secret}"));
            script.warnings.push(format!("I know {secret}"));
            records.push(single(
                &[source, ("secret", &secret)],
                "secret_bytes",
                Value::Gauge(secret.len() as f64),
            ));
            if script.fault == "error" {
                return Err(format!("I know {secret}"));
            }
        }
        if let Some(text) = script.log {
            eprint!("{text}");
        }
        records.append(&mut misbehave(&script.fault)?);
        for label in
            self.events.iter().flat_map(|event| &event.labels).filter(|label| label.name == "later")
        {
            misbehave(&label.value)?;
        }
        self.events.clear();

        let help = script.help.into_iter().map(|(name, help)| model::MetricHelp { name, help });
        Ok(Report { records, help: help.collect(), warnings: script.warnings })
    }

    fn count(&self, call: &CallInfo) -> Result<[MetricRecord; 4], String> {
        let saved = host::load_state().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut saved: Saved = saved.unwrap_or_default();
        saved.calls += 1;
        saved.events += self.events.len() as u32;
        saved.sum += self
            .events
            .iter()
            .flat_map(|event| &event.fields)
            .map(|field| field.value)
            .sum::<f64>();
        let bytes = serde_json::to_vec(&saved).map_err(|error| error.to_string())?;
        host::save_state(&bytes).map_err(|error| error.to_string())?;

        let source = ("source", &*call.source);
        let scheduled = call.scheduled.to_string();
        Ok([
            single(&[source], "calls_total", Value::Counter(saved.calls.into())),
            single(&[source], "events_total", Value::Counter(saved.events.into())),
            single(&[source], "events_sum", Value::Gauge(saved.sum)),
            single(
                &[source, ("scheduled", &scheduled)],
                "instance_calls",
                Value::Gauge(self.calls.into()),
            ),
        ])
    }
}
