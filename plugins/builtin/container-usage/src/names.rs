//! Names that a cgroup's path does not hold: Kubernetes's and Docker's.

mod docker;
mod kubernetes;

use std::collections::BTreeMap;

use gaugebox_sdk::Result;
use kernel_files::Problems;

use crate::container::Container;
use crate::identity::{self, Identity};

pub struct Names {
    docker_dir: Option<String>,
}

impl Names {
    pub fn new(docker_dir: Option<String>) -> Result<Self> {
        if docker_dir.as_ref().is_some_and(|dir| !dir.starts_with('/')) {
            return Err("config.docker-dir: must be absolute, such as \"/var/lib/docker\"".into());
        }
        Ok(Self { docker_dir: docker_dir.map(|dir| dir.trim_end_matches('/').into()) })
    }

    /// Looks up the names that are still missing. A name once known is kept: its file goes before
    /// the container's last record is made.
    pub fn fill_in(&self, containers: &mut BTreeMap<String, Container>, problems: &mut Problems) {
        let has_kata = containers.keys().any(|id| identity::is_kata(id));
        let mut identities: Vec<&mut Identity> =
            containers.values_mut().map(|container| &mut container.identity).collect();
        kubernetes::fill_in(&mut identities, has_kata, problems);
        if let Some(dir) = &self.docker_dir {
            docker::fill_in(dir, identities, problems);
        }
    }
}
