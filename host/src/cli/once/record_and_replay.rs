//! `--record` and `--replay`

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytesize::ByteSize;

use super::calls::{self, MAX_CALLS};
use super::recording::{RecordedSource, Recording};
use super::targets::Targets;
use crate::cli::note;
use crate::cli::one_time::run_one_time;
use crate::collect::oneshot::{Calls, Goal, Recorders};
use crate::collect::{Assignment, Plan};
use crate::config::{Config, SourceSpec};
use crate::model::builtins::Builtin;
use crate::model::text::redactor::REDACTED;
use crate::plugin::Origin;
use crate::sandbox::{MAX_RECORDED_BYTES, Recorder};
use crate::snapshot::Snapshot;
use crate::sys::disk::Stamp;

/// A recording may be a stranger's. It gets more than this only from the config here.
const MOST_MEMORY: usize = 1 << 30;
const LONGEST_TIMEOUT: Duration = Duration::from_mins(1);

/// `events` is the text that those of `calls` were read from.
pub fn record(
    config: &Config,
    mut plan: Plan,
    calls: Calls,
    mut events: Option<String>,
    path: &Path,
) -> anyhow::Result<Arc<Snapshot>> {
    Recording::check_place(path)?;
    plan.0.retain(|_, assignment| assignment.spec.enabled);
    let recorder = |Assignment { spec, origin, .. }: &Assignment| {
        let manifest =
            origin.iter().find_map(|origin| origin.read_manifest(spec.limits.plugin_bytes));
        Arc::new(Recorder::recording(spec, manifest.as_deref()))
    };
    // An idle built-in is called too, so that its replay has a report to give.
    plan.0.values_mut().for_each(|assignment| assignment.idle_builtin = None);
    let recorders: Recorders =
        plan.0.iter().map(|(name, assignment)| (name.clone(), recorder(assignment))).collect();
    let assignments = plan.0.clone();
    let snapshot = run_one_time(config, plan, Goal::Collect(calls.clone()), &recorders)?;

    let mut sources = Vec::new();
    for state in snapshot.sources.iter().map(|source| &source.state) {
        let name = state.name().to_owned();
        let recorder = &recorders[state.name()];
        // One whose file would not load never ran.
        let Some((plugin_sha256, redactor)) = state.sha256.clone().zip(recorder.redactor()) else {
            continue;
        };
        if let unrecorded @ [_, ..] = recorder.unrecorded().as_slice() {
            let what = unrecorded.join(" and ");
            note(&format!("{name} had {what} through WASI, which its replay will be refused"));
        }
        let answers = recorder.take_answers().with_context(|| {
            let most = ByteSize(MAX_RECORDED_BYTES as u64);
            format!("{name} read more than the {most} that can be recorded; have it read less")
        })?;
        events = events.map(|text| redactor.redact(&text));
        if redactor.has_redacted() {
            note(&format!(
                "a secret of {name} was replaced in what it read, so its replay may differ"
            ));
        }
        let plugin_file = match &assignments[&name].origin {
            Ok(Origin::File(file, _)) => Some(file.to_string_lossy().into_owned().into()),
            _ => None,
        };
        let stand_ins = state.spec.secret_files.keys().map(|key| (key.clone(), REDACTED.into()));
        let mut config =
            serde_json::from_str(&state.spec.with_secrets(&stand_ins.collect()).config)?;
        redactor.redact_json(&mut config);
        let settings = state.spec.portable_settings(|text| redactor.redact(text));
        sources.push(RecordedSource {
            name,
            plugin_file,
            plugin_sha256,
            settings,
            config,
            answers,
        });
    }
    if sources.is_empty() {
        note("no plugin ran, so nothing was recorded");
    } else {
        Recording::new(calls.count, events, sources).write(path)?;
        let path = path.display();
        note(&format!("{path} holds the config and all that was read; look before you share it"));
    }
    Ok(snapshot)
}

pub fn replay(config: &Config, targets: &Targets, path: &Path) -> anyhow::Result<Arc<Snapshot>> {
    let recording = Recording::read(path)?;
    let count = recording.calls.unwrap_or(1).clamp(1, MAX_CALLS);
    let calls = calls::calls(count, Duration::ZERO, recording.events.as_deref())
        .with_context(|| format!("cannot replay the events of {}", path.display()))?;
    let mut sources = Vec::new();
    for source in recording.sources {
        let spec =
            SourceSpec::from_portable(&source.name, &source.settings, source.config.to_string());
        sources.push((spec.with_context(|| format!("cannot replay {}", path.display()))?, source));
    }
    let files = targets.match_recorded(sources.iter().map(|(spec, _)| spec))?;
    sources.retain(|(spec, _)| targets.selects(spec, &files));

    let mut plan = Plan::default();
    let mut recorders = Recorders::new();
    let mut hashes = Vec::new();
    for (mut spec, source) in sources {
        cap_limits(&mut spec, config)?;
        let origin = match files.get(&spec.plugin) {
            Some(given) => given.clone(),
            None => find_plugin(config, &spec.plugin, source.plugin_file)?,
        };
        plan.0.insert(source.name.clone(), Assignment::new(spec, origin));
        recorders.insert(source.name.clone(), Arc::new(Recorder::playing(source.answers)));
        hashes.push((source.name, source.plugin_sha256));
    }
    let snapshot = run_one_time(config, plan, Goal::Collect(calls), &recorders)?;

    for state in snapshot.sources.iter().map(|source| &source.state) {
        let is_recorded = |sha256: &String| hashes.contains(&(state.name().into(), sha256.clone()));
        if !state.sha256.as_ref().is_none_or(is_recorded) {
            note(&format!("{} was recorded with another build of its plugin", state.name()));
        }
    }
    Ok(snapshot)
}

fn cap_limits(spec: &mut SourceSpec, config: &Config) -> anyhow::Result<()> {
    let recorded = spec.limits;
    let here = config.spec(&spec.name, None)?.limits;
    spec.limits.memory = recorded.memory.min(here.memory.max(MOST_MEMORY));
    spec.limits.timeout = recorded.timeout.min(here.timeout.max(LONGEST_TIMEOUT));
    if spec.limits != recorded {
        let name = &spec.name;
        note(&format!(
            "{name} gets less `memory` or `timeout` than it had; raise them under [defaults]"
        ));
    }
    Ok(())
}

fn find_plugin(config: &Config, name: &str, recorded: Option<PathBuf>) -> anyhow::Result<Origin> {
    if let (None, Some(builtin)) = (&recorded, Builtin::named(name)) {
        return Ok(Origin::Builtin(builtin.name));
    }
    let file = format!("{name}.wasm");
    let mut places =
        recorded.into_iter().chain([config.plugin_dir.join(&file), file.clone().into()]);
    let found =
        places.find_map(|path| Stamp::of(&path).ok().map(|stamp| Origin::File(path, stamp)));
    found.with_context(|| {
        format!("the recording needs the plugin `{name}`; add the path of {file} to the command")
    })
}
