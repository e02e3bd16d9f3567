//! Names, images and labels that a cgroup's path does not hold.

mod docker_dir;
mod docker_socket;
mod labels;
mod pod_logs;
mod pods;

use docker_socket::Sockets;
use gaugebox_sdk::Result;
use kernel_files::Problems;
use labels::ChosenLabels;
use pods::ApiServer;

use crate::container::Container;
use crate::known::Known;
use crate::{Config, identity};

pub struct Names {
    docker_dir: Option<String>,
    sockets: Sockets,
    api_server: Option<ApiServer>,
    labels: ChosenLabels,
}

impl Names {
    pub fn new(config: &Config) -> Result<Self> {
        let docker_dir = config.docker_dir.as_ref();
        if docker_dir.is_some_and(|dir| !dir.starts_with('/')) {
            return Err("config.docker-dir: must be absolute, such as \"/var/lib/docker\"".into());
        }
        if !config.container_labels.is_empty()
            && config.docker_socket.is_empty()
            && config.kubernetes_url.is_none()
        {
            return Err(
                "config.container-labels: set `docker-socket` or `kubernetes-url` too, as \
                        that is where labels come from"
                    .into(),
            );
        }
        Ok(Self {
            docker_dir: docker_dir.map(|dir| dir.trim_end_matches('/').into()),
            sockets: Sockets::new(&config.docker_socket)?,
            api_server: config.kubernetes_url.as_deref().map(ApiServer::new).transpose()?,
            labels: ChosenLabels::new(&config.container_labels)?,
        })
    }

    /// Docker forgets a container that was run with `--rm` as soon as it ends. The kubelet's logs and
    /// the pod stay for longer than a call takes to come.
    pub fn go_with_their_containers(&self) -> bool {
        self.docker_dir.is_some() || !self.sockets.is_empty()
    }

    /// Looks up the names that are still missing. A name once known is kept, as its source may go
    /// before the container's last record is made.
    pub fn fill_in(&mut self, known: &mut Known, problems: &mut Problems) {
        let has_kata = known.containers.keys().any(|id| identity::is_kata(id));
        let mut containers: Vec<&mut Container> =
            known.live_and_ended().map(|(_, container)| container).collect();
        containers.retain(|container| container.identity.runtime.isolates());
        pod_logs::fill_in(identities(&mut containers), has_kata, problems);
        if let Some(api_server) = &mut self.api_server {
            api_server.fill_in(&mut containers, &self.labels, problems);
        }
        self.sockets.fill_in(identities(&mut containers), &self.labels, problems);
        if let Some(dir) = &self.docker_dir {
            docker_dir::fill_in(dir, containers, problems);
        }
    }
}

fn identities<'a>(containers: &'a mut [&mut Container]) -> Vec<&'a mut identity::Identity> {
    containers.iter_mut().map(|container| &mut container.identity).collect()
}
