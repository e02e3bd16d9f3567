//! `gaugebox once`

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use tracing::level_filters::LevelFilter;

use crate::config::{Config, Flags};
use crate::disk::Stamp;
use crate::formats::table::Page;
use crate::formats::{json, text};
use crate::plugins::Origin;
use crate::snapshot::Filter;
use crate::sources::oneshot::Goal;
use crate::sources::{Plan, PluginFiles};

#[derive(clap::Args)]
pub struct Args {
    /// Sources or plugin files to collect [default: every source]
    ///
    /// A file runs as it would in the plugin directory: with the config and grants of the sources
    /// that name it, or else with none.
    #[arg(value_name = "SOURCE or FILE.wasm")]
    targets: Vec<String>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For reading
    #[default]
    Table,
    /// As /v1/snapshot gives it
    Json,
    /// As /metrics gives it
    Prometheus,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    // The table shows failures and warnings itself.
    if args.format != Format::Table {
        super::start_logging(LevelFilter::WARN);
    }
    let config = Config::load(&args.flags)?;
    let snapshot = super::run_one_time(&config, select(&config, &args.targets)?, Goal::Collect)?;

    super::print(&match args.format {
        Format::Json => json::render(&snapshot, &Filter::default()),
        Format::Prometheus => text::render(&snapshot, &Filter::default()),
        Format::Table => {
            let mut page = Page::default();
            for (index, source) in snapshot.sources.iter().enumerate() {
                if index > 0 {
                    page.line("");
                }
                page.collected(&snapshot, source);
            }
            page.into_bytes()
        }
    })?;
    Ok(super::exit_code(&snapshot))
}

fn select(config: &Config, targets: &[String]) -> anyhow::Result<Plan> {
    let (paths, names): (Vec<&String>, Vec<&String>) =
        targets.iter().partition(|it| it.ends_with(".wasm") || it.contains('/'));
    let mut given = BTreeMap::new();
    for path in paths.into_iter().map(Path::new) {
        let stamp = Stamp::of(path).with_context(|| format!("cannot read {}", path.display()))?;
        if given.insert(plugin_name(path), Origin::File(path.into(), stamp)).is_some() {
            bail!(
                "two of the files would be the plugin `{}`; collect them one at a time",
                plugin_name(path)
            );
        }
    }
    let mut files = PluginFiles::scan(&config.plugin_dir)?;
    files.0.extend(given.clone());
    let mut plan = Plan::new(config, &files)?;

    if let Some(unknown) = names.iter().find(|name| !plan.0.contains_key(name.as_str())) {
        let known: Vec<&str> = plan.0.keys().map(String::as_str).collect();
        bail!("there is no source `{unknown}`; name a .wasm file, or one of: {}", known.join(", "));
    }
    if let Some(unused) =
        given.keys().find(|plugin| plan.0.values().all(|it| it.spec.plugin != **plugin))
    {
        bail!("the configured source `{unused}` runs another plugin; rename the file");
    }
    plan.0.retain(|name, it| {
        targets.is_empty() || names.contains(&name) || given.contains_key(&it.spec.plugin)
    });
    Ok(plan)
}

/// A build tool's name for a file, such as `Queue.component.wasm`, need not be a legal one.
fn plugin_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    stem.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
}
