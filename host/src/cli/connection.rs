//! How `status` and `query` reach the running daemon.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use reqwest::StatusCode;
use rustls::ClientConfig;
use serde::de::DeserializeOwned;
use url::Url;

use crate::config::{Config, Flags, ServerSettings};
use crate::sys::client::{self, Proxy};
use crate::sys::secrets::read_tokens;
use crate::sys::tls::TlsFiles;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 256 << 20;

#[derive(clap::Args)]
pub struct Connection {
    /// File with the read token [default: the config's read-token-file]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Use TLS, and trust these authorities [default: trust the config's cert-file alone]
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,

    /// Client certificate [default: the config's cert-file, if it has a client-ca-file]
    #[arg(long, value_name = "FILE", requires = "key_file")]
    cert_file: Option<PathBuf>,

    /// The client certificate's key
    #[arg(long, value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,

    #[command(flatten)]
    flags: Flags,
}

impl Connection {
    /// Gives the JSON at `target`, a path with its query. gaugebox's reply has the list `list`.
    pub fn get<T: DeserializeOwned>(&self, target: &str, list: &str) -> anyhow::Result<T> {
        // A daemon runs on under its old config, and that is just when its status is wanted.
        let (address, server) = Config::server_despite_errors(&self.flags);
        let token = self.token(&server).map_err(anyhow::Error::msg)?;
        let tls = self.tls(&server).map_err(anyhow::Error::msg)?;

        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (status, body) = runtime
            .block_on(fetch(&address, target, token, tls))
            .map_err(|error| anyhow!("no answer from gaugebox at {address}: {}", explain(error)))?;
        let foreign = || format!("what answers at {address} is not gaugebox; check --listen");
        let reply: serde_json::Value = serde_json::from_slice(&body).with_context(foreign)?;
        if status.is_success() {
            ensure!(reply[list].is_array(), foreign());
            return serde_json::from_value(reply).with_context(|| {
                format!(
                    "gaugebox at {address} is another version; restart it, or use its own binary"
                )
            });
        }
        let why = reply["error"].as_str().with_context(foreign)?;
        let flags = match status {
            StatusCode::BAD_REQUEST if why.contains("TLS") => " (here: --config or --ca-file)",
            StatusCode::UNAUTHORIZED => " (here: --config or --token-file)",
            StatusCode::FORBIDDEN => " (here: --cert-file and --key-file)",
            _ => "",
        };
        bail!("gaugebox at {address} refuses: {why}{flags}")
    }

    fn token(&self, server: &ServerSettings) -> Result<Option<String>, String> {
        let file = self.token_file.as_ref().or(server.read_token_file.as_ref());
        file.map(|file| Ok(read_tokens(file)?.swap_remove(0))).transpose()
    }

    fn tls(&self, server: &ServerSettings) -> Result<Option<ClientConfig>, String> {
        let given = self.cert_file.clone().zip(self.key_file.clone()).map(Into::into);
        let daemons = || server.tls().filter(|files| files.authorities.is_some())?.identity;
        let files =
            TlsFiles { authorities: self.ca_file.clone(), identity: given.or_else(daemons) };
        match (&self.ca_file, &server.cert_file) {
            (None, Some(chain)) => files.client_pinned_to(chain).map(Some),
            _ => files.paths().next().map(|_| files.client()).transpose(),
        }
    }
}

async fn fetch(
    address: &str,
    target: &str,
    token: Option<String>,
    tls: Option<ClientConfig>,
) -> Result<(StatusCode, Vec<u8>), client::Error> {
    // On Linux, connecting to 0.0.0.0 or [::] reaches this machine, so any listen address will do.
    let scheme = if tls.is_some() { "https" } else { "http" };
    let url = Url::parse(&format!("{scheme}://{address}{target}"));
    let url = url.map_err(|error| client::Error::Unreachable(error.to_string()))?;
    // The daemon is on this machine, and its token is not for a proxy to see.
    let client = client::new(&url, tls.as_ref(), &Proxy::None, PATIENCE)?;
    let mut request = client.get(url).timeout(PATIENCE);
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    let mut reply = request.send().await?;
    let mut body = Vec::new();
    // A longer reply is cut short, and so is not taken for gaugebox's.
    while body.len() < MAX_REPLY_BYTES
        && let Some(piece) = reply.chunk().await?
    {
        body.extend_from_slice(&piece);
    }
    Ok((reply.status(), body))
}

fn explain(error: client::Error) -> String {
    match error {
        client::Error::Tls(fault) => {
            let fix = if fault.is_refusal_by_server() {
                "; give a client certificate that it trusts with --cert-file and --key-file"
            } else if fault.is_plain_server() {
                " A change to [server] takes a restart"
            } else {
                ""
            };
            fault.explain("--ca-file") + fix
        }
        client::Error::Unreachable(why) | client::Error::Other(why) => {
            format!("{why}; start it with `gaugebox run`, or give its address with --listen")
        }
    }
}
