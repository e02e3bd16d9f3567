//! A container's name and image, from Docker's own files.

use gaugebox_sdk::host;
use kernel_files::{Problems, is_missing};
use serde::Deserialize;

use crate::container::Container;
use crate::identity::Runtime;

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

pub fn fill_in(dir: &str, mut containers: Vec<&mut Container>, problems: &mut Problems) {
    let mut has_found_one = containers.iter().any(|one| !one.identity.image.is_empty());
    // With the cgroupfs driver, a pod's containers look the same under Docker and containerd.
    containers.retain(|Container { identity, .. }| {
        identity.image.is_empty()
            && matches!(identity.runtime, Runtime::Docker | Runtime::Containerd)
    });
    let paths: Vec<String> = containers
        .iter()
        .map(|one| format!("{dir}/containers/{}/config.v2.json", one.identity.container_id))
        .collect();

    let mut has_missed_one = false;
    for (Container { identity, ending, .. }, file) in
        containers.into_iter().zip(host::read_many(&paths))
    {
        has_found_one |= file.is_ok();
        // The files of one that has ended may have been removed with it.
        has_missed_one |=
            identity.runtime == Runtime::Docker && ending.is_none() && is_missing(&file);
        // A file that does not parse is tried again on the next call.
        let parsed = problems.note(file).and_then(|text| serde_json::from_str(&text).ok());
        if let Some(DockerContainer { name, config }) = parsed {
            identity.runtime = Runtime::Docker;
            identity.name = name.trim_start_matches('/').into();
            identity.image = config.image;
        }
    }

    // A second daemon, such as a rootless one, keeps its files elsewhere. So one find is enough to
    // show that the directory is right.
    let is_no_root = || host::stat_many(&[format!("{dir}/containers")]).iter().any(is_missing);
    if !has_found_one && (has_missed_one || is_no_root()) {
        problems.add(format!(
            "config.docker-dir: Docker's containers are not in {dir}/containers, so they have no \
             name or image; give what `docker info` shows as `Docker Root Dir`"
        ));
    }
}
