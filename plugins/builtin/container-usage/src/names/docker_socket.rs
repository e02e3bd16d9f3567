//! A container's name, image and labels, from the list of containers of Docker's API. Podman has the
//! same API.

use foldhash::HashSet;
use gaugebox_sdk::Result;
use gaugebox_sdk::host::ErrorKind;
use gaugebox_sdk::http::Request;
use kernel_files::Problems;
use serde::Deserialize;
use web::reply;

use super::labels::{ChosenLabels, Labels};
use crate::identity::{Identity, Runtime};

/// So many keep a URL within the host's limit.
const IDS_PER_REQUEST: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    id: String,
    names: Option<Vec<String>>,
    image: String,
    labels: Option<Labels>,
}

pub struct Sockets {
    paths: Vec<String>,
    /// The ids that there has been an answer for, though it may have been that no socket knows them.
    answered: HashSet<String>,
}

impl Sockets {
    pub fn new(paths: &[String]) -> Result<Self> {
        if paths.iter().any(|path| !path.starts_with('/')) {
            return Err("config.docker-socket: must be a path, such as \"/run/docker.sock\"".into());
        }
        Ok(Self { paths: paths.into(), answered: HashSet::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// Asks only for containers that are new, so a machine whose containers stay costs no request.
    pub fn fill_in(
        &mut self,
        mut identities: Vec<&mut Identity>,
        labels: &ChosenLabels,
        problems: &mut Problems,
    ) {
        if self.is_empty() {
            return;
        }
        let present: HashSet<&String> = identities.iter().map(|one| &one.container_id).collect();
        self.answered.retain(|id| present.contains(id));
        // With the cgroupfs driver, a pod's containers look the same under Docker and containerd.
        identities.retain(|identity| {
            matches!(identity.runtime, Runtime::Docker | Runtime::Podman | Runtime::Containerd)
                && !self.answered.contains(&identity.container_id)
        });

        let mut faults = Vec::new();
        for path in &self.paths {
            let ids: Vec<&str> = identities.iter().map(|one| &*one.container_id).collect();
            let lists = ids.chunks(IDS_PER_REQUEST).map(|ids| list(path, ids));
            let lists = lists.collect::<Result<Vec<_>, _>>().unwrap_or_else(|why| {
                faults.push(format!("{path}: {why}"));
                Vec::new()
            });
            for listed in lists.into_iter().flatten() {
                for identity in identities.extract_if(.., |one| one.container_id == listed.id) {
                    name(identity, &listed, labels);
                    self.answered.insert(listed.id.clone());
                }
            }
        }
        if faults.is_empty() {
            self.answered.extend(identities.iter().map(|one| one.container_id.clone()));
        } else if identities.iter().any(|one| one.runtime != Runtime::Containerd) {
            let faults = faults.join("; ");
            problems
                .add(format!("config.docker-socket: new containers get no names from {faults}"));
        }
    }
}

/// Those that have ended are listed too, until they are removed.
fn list(socket: &str, ids: &[&str]) -> Result<Vec<Listed>, String> {
    let filters = format!("%7B%22id%22:%5B%22{}%22%5D%7D", ids.join("%22,%22"));
    let url = format!("unix:{socket}:/containers/json?all=1&filters={filters}");
    let response = Request::get(&url).send().map_err(|error| match error.kind() {
        ErrorKind::Denied if error.to_string().contains("permission denied") => {
            "permission denied; add gaugebox's user to the socket's group".into()
        }
        _ => reply::explain_error(&error),
    })?;
    if response.status() != 200 {
        return Err(reply::explain_status(&response));
    }
    serde_json::from_slice(response.body()).map_err(|_| {
        format!("{} is no list of containers; check the path", reply::describe_body(&response))
    })
}

fn name(identity: &mut Identity, listed: &Listed, labels: &ChosenLabels) {
    // A container that others link to also has names such as `/web/db`.
    let names = listed.names.iter().flatten().map(|name| name.trim_start_matches('/'));
    if let Some(name) = names.min_by_key(|name| name.contains('/')) {
        identity.name = name.into();
    }
    // Once its tag has moved on, an image is listed by its hash.
    if identity.image.is_empty() {
        identity.image.clone_from(&listed.image);
    }
    if identity.runtime == Runtime::Containerd {
        identity.runtime = Runtime::Docker;
    }
    identity.labels.extend(labels.pick(listed.labels.as_ref()));
}
