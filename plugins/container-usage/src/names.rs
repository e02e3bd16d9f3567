//! Names that a cgroup's path does not hold: Kubernetes's and Docker's.

use std::collections::{BTreeMap, HashMap};

use gaugebox_sdk::{Result, host};
use kernel_files::Problems;
use serde::Deserialize;

use crate::container::Container;
use crate::identity::{Identity, Runtime};

const KUBERNETES_LOGS: &str = "/var/log/containers";

pub struct Names {
    docker_dir: Option<String>,
}

impl Names {
    pub fn new(docker_dir: Option<String>) -> Result<Self> {
        if docker_dir.as_ref().is_some_and(|dir| !dir.starts_with('/')) {
            return Err("config.docker-dir: must be absolute, such as \"/var/lib/docker\"".into());
        }
        Ok(Self { docker_dir })
    }

    /// Looks up the names that are still missing. A name once known is kept: its file goes before
    /// the container's last record is made.
    pub fn fill_in(&self, containers: &mut BTreeMap<String, Container>, problems: &mut Problems) {
        let mut identities: Vec<&mut Identity> =
            containers.values_mut().map(|container| &mut container.identity).collect();
        fill_in_pods(&mut identities, problems);
        if let Some(dir) = &self.docker_dir {
            identities.retain(|it| {
                it.image.is_empty() && (it.runtime == Runtime::Docker || may_be_docker(it))
            });
            fill_in_docker(dir, identities, problems);
        }
    }
}

/// With the cgroupfs driver, a pod's containers look the same under Docker and containerd.
fn may_be_docker(identity: &Identity) -> bool {
    identity.runtime == Runtime::Containerd
}

fn fill_in_pods(identities: &mut [&mut Identity], problems: &mut Problems) {
    let is_unnamed =
        |identity: &Identity| !identity.pod_uid.is_empty() && identity.container.is_empty();
    if !identities.iter().any(|identity| is_unnamed(identity)) {
        return;
    }
    let logs = problems.note(host::list_dir(KUBERNETES_LOGS)).unwrap_or_default();
    let names: HashMap<_, _> = logs.iter().filter_map(|log| parse_log_name(&log.name)).collect();

    let mut pods = HashMap::new();
    for identity in identities.iter_mut() {
        if let Some(&[pod, namespace, container]) = names.get(identity.container_id.as_str()) {
            identity.container = container.into();
            pods.insert(identity.pod_uid.clone(), (pod, namespace));
        }
    }
    // A pod's sandbox has no log of its own, and takes its siblings' pod.
    for identity in identities.iter_mut().filter(|identity| !identity.pod_uid.is_empty()) {
        if let Some(&(pod, namespace)) = pods.get(&identity.pod_uid) {
            (identity.pod, identity.namespace) = (pod.into(), namespace.into());
        }
    }
}

/// Reads `POD_NAMESPACE_CONTAINER-ID.log`. None of the three names may hold an underscore.
fn parse_log_name(file: &str) -> Option<(&str, [&str; 3])> {
    let (names, id) = file.strip_suffix(".log")?.rsplit_once('-')?;
    let mut names = names.splitn(3, '_');
    Some((id, [names.next()?, names.next()?, names.next()?]))
}

/// The rest of the file, which holds the container's environment, is never looked at.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DockerContainer {
    name: String,
    config: DockerConfig,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DockerConfig {
    image: String,
}

fn fill_in_docker(dir: &str, identities: Vec<&mut Identity>, problems: &mut Problems) {
    let path = |it: &&mut Identity| format!("{dir}/containers/{}/config.v2.json", it.container_id);
    let paths: Vec<String> = identities.iter().map(path).collect();
    for (identity, file) in identities.into_iter().zip(host::read_many(&paths)) {
        // A file that does not parse is tried again on the next call.
        let parsed = problems.note(file).and_then(|text| serde_json::from_str(&text).ok());
        if let Some(DockerContainer { name, config }) = parsed {
            identity.runtime = Runtime::Docker;
            identity.name = name.trim_start_matches('/').into();
            identity.image = config.image;
        }
    }
}
