//! `gaugebox plugins`

use std::process::ExitCode;

use serde::Serialize;

use super::Format;
use super::printout::Printout;
use crate::collect::{Plan, PluginFiles};
use crate::config::{Config, Flags, Limits};
use crate::model::builtins::BUILTINS;
use crate::plugin::Origin;

const SHORT_HASH_DIGITS: usize = 12;

#[derive(clap::Args)]
pub struct Args {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    flags: Flags,
}

#[derive(Default, Serialize)]
struct Listed<'a> {
    name: &'a str,
    builtin: bool,
    file: Option<String>,
    version: Option<String>,
    description: Option<String>,
    sha256: Option<String>,
    /// The enabled sources that run it.
    sources: Vec<&'a str>,
    /// Why the file or its manifest cannot be read.
    error: Option<String>,
}

pub fn run(Args { format, flags }: &Args) -> anyhow::Result<ExitCode> {
    let config = Config::load(flags)?;
    let files = PluginFiles::scan(&config.plugin_dir)?;
    let plan = Plan::new(&config, &files)?;
    let builtins =
        BUILTINS.iter().map(|builtin| list(builtin.name, &Origin::Builtin(builtin.name), &plan));
    let plugins: Vec<_> =
        builtins.chain(files.0.iter().map(|(name, file)| list(name, file, &plan))).collect();
    if *format == Format::Json {
        super::print_json(&serde_json::json!({ "plugins": plugins }))?;
        return Ok(ExitCode::SUCCESS);
    }

    let mut rows =
        vec![["PLUGIN", "VERSION", "FROM", "SHA256", "SOURCES", "DESCRIPTION"].map(String::from)];
    for plugin in plugins {
        let cells = [
            Some(plugin.name.into()),
            plugin.version,
            Some(if plugin.builtin { "built-in" } else { "file" }.into()),
            plugin.sha256.map(|sha256| sha256[..SHORT_HASH_DIGITS].into()),
            Some(plugin.sources.join(",")).filter(|names| !names.is_empty()),
            plugin.error.or(plugin.description),
        ];
        rows.push(cells.map(|cell| cell.unwrap_or("-".into())));
    }
    let mut printout = Printout::default();
    printout.columns(&rows);
    super::print(&printout.into_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn list<'a>(name: &'a str, origin: &Origin, plan: &'a Plan) -> Listed<'a> {
    let running = plan.0.iter().filter(|(_, assignment)| {
        assignment.spec.enabled && assignment.origin.as_ref() == Ok(origin)
    });
    let mut listed = Listed {
        name: PluginFiles::staged_for(name).unwrap_or(name),
        builtin: origin.is_builtin(),
        file: (!origin.is_builtin()).then(|| origin.to_string()),
        sources: running.map(|(source, _)| &**source).collect(),
        ..Listed::default()
    };
    let read =
        origin.read(Limits::MOST_PLUGIN_BYTES).map_err(|error| format!("cannot be read: {error}"));
    let manifest = read.and_then(|(wasm, sha256)| {
        listed.sha256 = Some(sha256);
        origin.manifest(&wasm).map_err(|why| why.to_string())
    });
    match manifest {
        Ok(Some(manifest)) => {
            listed.version.clone_from(&manifest.version);
            listed.description.clone_from(&manifest.description);
        }
        Ok(None) => {}
        Err(why) => listed.error = Some(format!("it {why}")),
    }
    listed
}
