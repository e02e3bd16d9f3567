//! `gaugebox status`

use std::process::ExitCode;

use anyhow::Context;

use super::Format;
use super::connection::Connection;
use super::printout::Printout;
use crate::export::formats::sources::{SourceList, SourceStatus};

#[derive(clap::Args)]
pub struct Args {
    /// The source to show in full [default: a line for each]
    source: Option<String>,

    /// How to print the result; the JSON is that of /v1/sources
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Exit with 1 if a source has failed, or if the named one has
    #[arg(long)]
    check: bool,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let list: SourceList = args.connection.get("/v1/sources", "sources")?;
    let find = |name: &String| {
        list.sources.iter().find(|source| source.name == *name).with_context(|| {
            let known: Vec<&str> = list.sources.iter().map(|source| &*source.name).collect();
            format!("there is no source `{name}`; there are {}", known.join(", "))
        })
    };
    let named = args.source.as_ref().map(find).transpose()?;
    match (args.format, named) {
        (Format::Json, Some(source)) => super::print_json(source)?,
        (Format::Json, None) => super::print_json(&list)?,
        (Format::Table, _) => print_table(&list, named)?,
    }
    let judged = named.map_or(&list.sources[..], std::slice::from_ref);
    let fails = args.check && judged.iter().any(|source| source.error.is_some());
    Ok(if fails { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn print_table(list: &SourceList, named: Option<&SourceStatus>) -> anyhow::Result<()> {
    let mut printout = Printout::default();
    let restart = "A change to listen, data-dir, root or [server] waits for a restart.";
    let notices = [
        list.config_error.as_ref().map(|why| format!("The daemon keeps its old config: {why}")),
        list.tls_error.as_ref().map(|why| format!("The daemon keeps its old certificates: {why}")),
        list.restart_needed.then(|| restart.into()),
    ];
    for notice in notices.iter().flatten() {
        printout.line(notice);
        printout.line("");
    }
    match named {
        None => {
            printout.overview(&list.sources);
            printout.pushes(&list.pushes);
        }
        Some(source) => printout.details(source),
    }
    super::print(&printout.into_bytes())
}
