//! `gaugebox status`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::{Request, header};
use hyper_util::rt::TokioIo;

use crate::config::{Config, Flags};
use crate::formats::sources::SourceList;
use crate::formats::table::Page;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The source to show in full [default: a line for each]
    source: Option<String>,

    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    // A daemon runs on under its old config, and that is just when its status is wanted.
    let address = Config::listen_despite_errors(&args.flags);

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let list = runtime.block_on(async { tokio::time::timeout(PATIENCE, fetch(&address)).await? });
    let list = list.map_err(|error| {
        anyhow!(
            "no answer from gaugebox at {address}: {error:#}; start it with `gaugebox run`, or \
             give its address with --listen"
        )
    })?;

    let mut page = Page::default();
    if let Some(error) = &list.config_error {
        page.line(&format!("The daemon keeps its old config: {error}"));
        page.line("");
    }
    match &args.source {
        None => page.overview(&list.sources),
        Some(name) => page.details(
            list.sources.iter().find(|source| source.name == *name).with_context(|| {
                let known: Vec<&str> = list.sources.iter().map(|source| &*source.name).collect();
                format!("there is no source `{name}`; there are {}", known.join(", "))
            })?,
        ),
    }
    super::print(&page.into_bytes())?;
    Ok(ExitCode::SUCCESS)
}

async fn fetch(address: &str) -> anyhow::Result<SourceList> {
    // On Linux, connecting to 0.0.0.0 or [::] reaches this machine, so any listen address will do.
    let stream = tokio::net::TcpStream::connect(address).await?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request =
        Request::get("/v1/sources").header(header::HOST, address).body(Empty::<Bytes>::new())?;
    let response = sender.send_request(request).await?;
    if !response.status().is_success() {
        bail!("the reply was {}", response.status());
    }
    let body = Limited::new(response.into_body(), MAX_REPLY_BYTES)
        .collect()
        .await
        .map_err(|error| anyhow!(error))?;
    serde_json::from_slice(&body.to_bytes()).context("the reply is not gaugebox's")
}
