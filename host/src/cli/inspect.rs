//! `gaugebox inspect`

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::anyhow;
use bytesize::ByteSize;
use serde::Serialize;

use super::Format;
use super::printout::Printout;
use crate::config::manifest::{Ask, ConfigKey, Offer};
use crate::config::{Limits, Manifest, SourceSpec, check_name, table_to_paste};
use crate::model::builtins::Builtin;
use crate::model::text::untrusted;
use crate::plugin::{Origin, Outline, section};
use crate::sys::disk::Stamp;

#[derive(clap::Args)]
pub struct Args {
    /// A plugin's file, or the name of a built-in
    #[arg(value_name = "FILE.wasm or BUILT-IN")]
    plugin: String,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Inspection<'a> {
    name: String,
    builtin: bool,
    sha256: String,
    size_bytes: usize,
    kind: &'static str,
    takes_events: bool,
    imports: Vec<&'a str>,
    manifest: Option<&'a Manifest>,
    requests: Vec<Ask>,
    /// The `[sources.NAME]` table that gives it all that it asks for.
    table: String,
}

pub fn run(Args { plugin, format }: &Args) -> anyhow::Result<ExitCode> {
    let origin = match Builtin::named(plugin) {
        Some(builtin) => Origin::Builtin(builtin.name),
        None => Origin::File(plugin.into(), Stamp::default()),
    };
    let (wasm, sha256) = origin.read(Limits::MOST_PLUGIN_BYTES).map_err(|error| {
        anyhow!("cannot read {origin}: {error}; give a .wasm file, or the name of a built-in")
    })?;
    let faulty = |why: section::Error| anyhow!("{origin} {why}");
    let manifest = origin.manifest(&wasm).map_err(faulty)?;
    let outline = Outline::of(&wasm).map_err(|error| faulty(error.into()))?;

    let name = source_name(plugin, manifest.as_ref());
    let spec = SourceSpec::unconfigured(&name)?;
    let mut offer =
        manifest.as_ref().map(|manifest| Offer::new(manifest, &spec)).unwrap_or_default();
    let mut requests: Vec<_> = offer.asks().cloned().collect();
    if origin.is_builtin() {
        // It has all of that already, so there is nothing to weigh or to paste.
        requests.iter_mut().for_each(|ask| ask.broad = None);
        offer = offer.only_missing();
    }
    let mut imports: Vec<_> = outline.imports.iter().map(|&(interface, _)| interface).collect();
    imports.sort_unstable();
    imports.dedup();
    let inspection = Inspection {
        table: table_to_paste(&spec, &offer, &[]).unwrap_or(format!("[sources.{name}]\n")),
        name,
        builtin: origin.is_builtin(),
        sha256,
        size_bytes: wasm.len(),
        kind: kind(&outline),
        takes_events: outline.takes_events(),
        imports,
        manifest: manifest.as_deref(),
        requests,
    };
    match format {
        Format::Json => super::print_json(&inspection),
        Format::Table => super::print(&inspection.printout().into_bytes()),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// A file runs under its own name, so that comes before the manifest's, if it is a valid one.
fn source_name(plugin: &str, manifest: Option<&Arc<Manifest>>) -> String {
    let stem = Path::new(plugin).file_stem().and_then(|stem| stem.to_str());
    let name = stem.filter(|stem| check_name(stem).is_ok());
    name.or(manifest.map(|manifest| &*manifest.name)).unwrap_or("NAME").into()
}

fn kind(outline: &Outline) -> &'static str {
    let is_program =
        outline.exports.contains(&"_start") || outline.exports_part_of("wasi:cli/run@");
    match (outline.is_typed(), is_program, outline.is_component) {
        (true, _, true) => "component",
        (true, _, false) => "core module",
        (false, true, true) => "plain program, as a component",
        (false, true, false) => "plain program, as a core module",
        (false, false, _) => "no plugin",
    }
}

impl Inspection<'_> {
    fn printout(&self) -> Printout {
        let mut printout = Printout::default();
        printout.plugin(&self.name, self.manifest);
        let events = if self.takes_events { ", which takes events" } else { "" };
        let size = ByteSize(self.size_bytes as u64);
        printout.field("kind", &format!("{} of {size}{events}", self.kind));
        printout.field("sha256", &self.sha256);
        printout.list("imports", self.imports.iter().map(|name| untrusted::name(name)));
        if let Some(manifest) = self.manifest {
            printout.list("metrics", manifest.metrics.patterns());
            printout.list("when idle", &manifest.idle);
            printout.list("config", manifest.config_keys().map(describe));
            printout.list("not known", &manifest.passed_over);
        }
        printout.list(if self.builtin { "may" } else { "asks to" }, &self.requests);
        printout.line("");
        self.table.lines().for_each(|line| printout.line(line));
        printout
    }
}

fn describe((name, key): (&String, &ConfigKey)) -> String {
    let default = key.default.clone().map(|value| format!("default {}", untrusted::toml(value)));
    let traits = [
        Some(key.kind.to_string()),
        key.required.then(|| "required".into()),
        key.secret.then(|| "secret".into()),
        default,
    ];
    let traits: Vec<_> = traits.into_iter().flatten().collect();
    let help: String = key.help.iter().map(|help| format!(": {help}")).collect();
    format!("{name} ({}){help}", traits.join(", "))
}
