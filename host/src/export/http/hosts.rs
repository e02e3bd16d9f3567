//! The names by which a loopback listener may be asked.
//!
//! Any web site can point its own name at 127.0.0.1, and its pages may then read what answers
//! there. Their requests still carry that name.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::time::Instant;
use url::Host;

use super::{ApiError, discard_body};
use crate::config::ServerSettings;
use crate::model::text::untrusted;

const MAX_HOSTS_FILE_BYTES: u64 = 16 << 20;

pub struct KnownHosts {
    settings: Arc<ServerSettings>,
    /// These are in lower case, without a dot at the end.
    own_names: Vec<String>,
}

impl KnownHosts {
    pub fn new(settings: Arc<ServerSettings>, listen: &str) -> Self {
        let hosts_file =
            crate::sys::disk::read_regular("/etc/hosts".as_ref(), MAX_HOSTS_FILE_BYTES);
        let mut own_names = machine_names(
            &rustix::system::uname().nodename().to_string_lossy(),
            &String::from_utf8_lossy(&hosts_file.unwrap_or_default()),
        );
        own_names.push("localhost".into());
        own_names.extend(listen.rsplit_once(':').map(|(name, _port)| normalize(name)));
        Self { settings, own_names }
    }

    /// The first name in a request that is not known. Browsers always send one, so a request
    /// without any passes.
    fn find_unknown(&self, request: &Request) -> Option<String> {
        let in_target = request.uri().authority().map(|authority| authority.as_str().as_bytes());
        let in_headers = request.headers().get_all(header::HOST).iter().map(AsRef::as_ref);
        let unknown = in_target.into_iter().chain(in_headers).find(|host| !self.knows(host))?;
        Some(String::from_utf8_lossy(unknown).into())
    }

    /// Any port will do, as a tunnel or a proxy has its own.
    fn knows(&self, host_and_port: &[u8]) -> bool {
        let Ok(authority) = Authority::try_from(host_and_port) else {
            return host_and_port.is_empty();
        };
        let name = normalize(authority.host());
        name.is_empty()
            || self.own_names.contains(&name)
            || self.settings.hosts.contains(&name)
            || matches!(Host::parse(&name), Ok(Host::Ipv4(_) | Host::Ipv6(_)))
    }
}

pub async fn refuse_unknown(
    State(hosts): State<Arc<KnownHosts>>,
    request: Request,
    next: Next,
) -> Response {
    let Some(host) = hosts.find_unknown(&request) else { return next.run(request).await };
    let (head, body) = request.into_parts();
    discard_body(&head.headers, body, Instant::now() + hosts.settings.read_timeout).await;
    let why = format!(
        "gaugebox does not answer for `{}`; ask for localhost, or add that name to \
         `[server] hosts` and restart it",
        untrusted::name(&host)
    );
    ApiError::new(StatusCode::MISDIRECTED_REQUEST, why).into_response()
}

/// The kernel's name for the machine, its first part, and what `/etc/hosts` has beside them. That
/// file is where a full name leads to loopback; the short one under any domain could be anyone's.
fn machine_names(kernel_name: &str, hosts_file: &str) -> Vec<String> {
    let full = normalize(kernel_name);
    let short = full.split('.').next().unwrap_or_default().to_owned();
    let mut names = Vec::new();
    for line in hosts_file.lines() {
        let entry = line.split('#').next().unwrap_or_default();
        let aliases: Vec<_> = entry.split_whitespace().skip(1).map(normalize).collect();
        if aliases.contains(&full) || aliases.contains(&short) {
            names.extend(aliases);
        }
    }
    names.extend([full, short]);
    names
}

fn normalize(name: &str) -> String {
    name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_machine_has_its_short_and_full_names_and_no_others() {
        let hosts_file = "127.0.1.1\tDB7.corp.example db7 # was db6\n\
                          127.0.0.1 db7.ads.example\n# 127.0.0.1 old.example db7";
        assert_eq!(machine_names("db7", hosts_file), ["db7.corp.example", "db7", "db7", "db7"]);
        assert_eq!(machine_names("Web1.corp.example", hosts_file), ["web1.corp.example", "web1"]);
    }

    #[test]
    fn the_name_that_it_listens_on_is_known() {
        let hosts = KnownHosts::new(Arc::default(), "Agent.test:9780");
        assert!(hosts.knows(b"agent.test:9780") && !hosts.knows(b"other.test:9780"));
    }
}
