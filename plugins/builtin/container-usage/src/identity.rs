//! Tells from a cgroup's path whether it is a container, and whose.

use std::collections::BTreeMap;

use gaugebox_sdk::Result;
use glob::{MatchOptions, Pattern};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Docker,
    Containerd,
    Crio,
    Podman,
    Lxc,
    Systemd,
    Yarn,
    /// Named by the operator's globs.
    Cgroup,
}

impl Runtime {
    /// Whether it makes containers proper, and not just groups of the machine's own processes.
    pub fn isolates(self) -> bool {
        matches!(self, Self::Docker | Self::Containerd | Self::Crio | Self::Podman | Self::Lxc)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Containerd => "containerd",
            Self::Crio => "crio",
            Self::Podman => "podman",
            Self::Lxc => "lxc",
            Self::Systemd => "systemd",
            Self::Yarn => "yarn",
            Self::Cgroup => "cgroup",
        }
    }
}

/// A container's labels. Those that are not known are empty.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub runtime: Runtime,
    pub container_id: String,
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub image: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pod_uid: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub pod: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub container: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub application: String,
    /// Those of its own labels that the operator has chosen, under the names that are served.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

impl Identity {
    fn new(runtime: Runtime, container_id: &str, name: &str) -> Self {
        Self {
            runtime,
            container_id: container_id.into(),
            name: name.into(),
            image: String::new(),
            pod_uid: String::new(),
            pod: String::new(),
            namespace: String::new(),
            container: String::new(),
            application: String::new(),
            labels: BTreeMap::new(),
        }
    }

    pub fn is_service(&self) -> bool {
        self.runtime == Runtime::Systemd
    }

    /// Whether further commands may run in its group after that has emptied, as a service's
    /// `ExecStopPost` does. The kernel does not always tell of a short one, so no reading of such a
    /// group is sure to be the last.
    pub fn can_fill_again(&self) -> bool {
        self.runtime == Runtime::Cgroup || (self.is_service() && self.name.ends_with(".service"))
    }

    pub fn labels<'a>(&'a self, id: &'a str) -> Vec<(&'a str, &'a str)> {
        // Queries written for cAdvisor tell containers from other groups by `image!=""`.
        let image =
            if self.image.is_empty() && !self.is_service() { "unknown" } else { &self.image };
        let mut labels = vec![
            ("id", id),
            ("container_id", &self.container_id),
            ("runtime", self.runtime.name()),
            ("name", &self.name),
            ("image", image),
            ("pod_uid", &self.pod_uid),
            ("pod", &self.pod),
            ("namespace", &self.namespace),
            ("container", &self.container),
            ("application", &self.application),
        ];
        labels.extend(self.labels.iter().map(|(name, value)| (&**name, &**value)));
        labels.retain(|(_, value)| !value.is_empty());
        labels
    }
}

pub struct Classifier {
    globs: Vec<Pattern>,
}

impl Classifier {
    pub fn new(globs: &[String]) -> Result<Self> {
        let compile = |glob: &String| {
            if !glob.starts_with(['/', '*']) {
                return Err(format!("config.cgroups: `{glob}` must start with /, as an `id` does"));
            }
            Pattern::new(glob.trim_end_matches('/'))
                .map_err(|error| format!("config.cgroups: `{glob}`: {}", error.msg))
        };
        Ok(Self { globs: globs.iter().map(compile).collect::<Result<_, _>>()? })
    }

    pub fn identify(&self, id: &str) -> Option<Identity> {
        let (parent, leaf) = id.rsplit_once('/')?;
        let named = |runtime| {
            let name = kernel_files::unescape(leaf, r"\x", 2, 16);
            Identity::new(runtime, &name, &name)
        };
        // What runs inside a unit is already counted in it.
        let is_nested = parent
            .split('/')
            .any(|segment| segment.ends_with(".service") || segment.ends_with(".scope"));
        let is_unit = |kind| leaf.ends_with(kind) && !is_nested;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };

        let container = oci_container(parent, leaf).or_else(|| lxc_guest(parent, leaf));
        if let Some(identity) = container.or_else(|| yarn_container(leaf)) {
            Some(identity)
        } else if is_unit(".service") {
            Some(named(Runtime::Systemd))
        } else if self.globs.iter().any(|glob| glob.matches_with(id, options)) {
            Some(named(Runtime::Cgroup))
        } else if is_unit(".scope") && !is_helper_scope(parent, leaf) {
            Some(named(Runtime::Systemd))
        } else {
            None
        }
    }

    /// Whether this group is a container or lies in one, so that all below it is counted there.
    pub fn is_within_container(&self, id: &str) -> bool {
        let ends = id.match_indices('/').map(|(end, _)| end).chain([id.len()]);
        ends.filter_map(|end| self.identify(&id[..end])).any(|found| !found.is_service())
    }

    pub fn is_below_container(&self, id: &str) -> bool {
        id.rsplit_once('/').is_some_and(|(parent, _)| self.is_within_container(parent))
    }
}

/// Whether this is the group of a Kata sandbox, which is a whole pod in a virtual machine, or of
/// the helpers that Kata keeps outside the pod's limits.
pub fn is_kata(id: &str) -> bool {
    id.contains("/kata_")
}

/// Login sessions, systemd itself, and the monitor that stands beside each CRI-O or Podman
/// container.
fn is_helper_scope(parent: &str, leaf: &str) -> bool {
    parent.starts_with("/user.slice") || leaf == "init.scope" || leaf.contains("-conmon-")
}

fn oci_container(parent: &str, leaf: &str) -> Option<Identity> {
    let stem = leaf.strip_suffix(".scope").unwrap_or(leaf);
    let (prefix, hex) = stem.split_at_checked(stem.len().checked_sub(64)?)?;
    if !hex.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
        return None;
    }
    // Where systemd's names are used without systemd, the pod is in the leaf: `SLICE:RUNTIME:ID`.
    let (pod, prefix) = match prefix.split_once(':') {
        Some((slice, runtime)) => (slice, runtime),
        None => (parent.rsplit('/').next()?, prefix),
    };
    // Kata puts this before the name that the runtime asked for.
    let prefix = prefix.strip_prefix("kata_").unwrap_or(prefix);
    let runtime = match prefix.trim_end_matches(['-', ':']) {
        "docker" => Runtime::Docker,
        "" if parent.split('/').any(|segment| segment == "docker") => Runtime::Docker,
        // A Podman pod, which holds containers.
        "" if parent.ends_with("/libpod_parent") => return None,
        "" | "cri-containerd" | "nerdctl" => Runtime::Containerd,
        // Under systemd, a `crio-ID` that is no scope is the pod's empty sandbox.
        "crio" if stem == leaf && parent.ends_with(".slice") => return None,
        "crio" => Runtime::Crio,
        "libpod" | "libpod-payload" => Runtime::Podman,
        _ => return None,
    };
    let pod_uid = pod_uid(pod).unwrap_or_default();
    Some(Identity { pod_uid, ..Identity::new(runtime, hex, &hex[..12]) })
}

/// A guest is `lxc.payload.NAME` since LXC 4.0, and `lxc.payload/NAME` since 3.1. Before that, and
/// in Proxmox, it is `/lxc/NAME`. LXC's own groups beside it are `lxc.monitor…` and `lxc.pivot`.
fn lxc_guest(parent: &str, leaf: &str) -> Option<Identity> {
    let holds_guests = parent == "/lxc" || parent.ends_with("/lxc.payload");
    let plain = (holds_guests && !leaf.starts_with("lxc.")).then_some(leaf);
    let name = leaf.strip_prefix("lxc.payload.").or(plain)?;
    Some(Identity::new(Runtime::Lxc, name, name))
}

/// Reads `podUID` or `kubepods-QOS-podUID.slice`. A static pod's UID has no separators.
fn pod_uid(segment: &str) -> Option<String> {
    let (_, uid) = segment.strip_suffix(".slice").unwrap_or(segment).rsplit_once("pod")?;
    let is_uid = matches!(uid.len(), 32 | 36)
        && uid.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-' || byte == b'_');
    is_uid.then(|| uid.replace('_', "-"))
}

/// Reads `container_[eEPOCH_]CLUSTER_APP_ATTEMPT_N`.
pub fn yarn_container(leaf: &str) -> Option<Identity> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mut fields: Vec<&str> = leaf.strip_prefix("container_")?.split('_').collect();
    if fields[0].strip_prefix('e').is_some_and(is_number) {
        fields.remove(0);
    }
    let [cluster, app, _, _] = fields[..] else { return None };
    fields.iter().all(|field| is_number(field)).then(|| Identity {
        application: format!("application_{cluster}_{app}"),
        ..Identity::new(Runtime::Yarn, leaf, leaf)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
    const UID: &str = "11111111-2222-3333-4444-555555555555";

    fn identify(path: &str) -> Option<Identity> {
        let path =
            path.replace("{ID}", ID).replace("{UID}", UID).replace("{U_D}", &UID.replace('-', "_"));
        Classifier::new(&["/batch/*".into()]).unwrap().identify(&path)
    }

    #[test]
    fn every_runtimes_paths_are_recognised() {
        let pod = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod{U_D}.slice";
        for (path, runtime, pod_uid) in [
            ("/docker/{ID}", "docker", ""),
            ("/docker/buildx/{ID}", "docker", ""),
            ("/system.slice/docker-{ID}.scope", "docker", ""),
            ("/kubepods/besteffort/pod{UID}/{ID}", "containerd", UID),
            ("/kubepods/pod{UID}/crio-{ID}", "crio", UID),
            ("/kubepods/pod{UID}/kata_{ID}", "containerd", UID),
            ("/kubepods/burstable/pod{UID}/kata_crio-{ID}", "crio", UID),
            ("/docker/kata_{ID}", "docker", ""),
            (&format!("/kubepods/pod{}/{ID}", &ID[..32]), "containerd", &ID[..32]),
            (&format!("{pod}/cri-containerd-{ID}.scope"), "containerd", UID),
            (&format!("{pod}/crio-{ID}.scope"), "crio", UID),
            (
                "/kubelet.slice/kubelet-kubepods-pod{U_D}.slice/cri-containerd-{ID}.scope",
                "containerd",
                UID,
            ),
            (
                "/system.slice/containerd.service/kubepods-pod{U_D}.slice:cri-containerd:{ID}",
                "containerd",
                UID,
            ),
            ("/libpod_parent/libpod-{ID}", "podman", ""),
            ("/machine.slice/libpod-{ID}.scope", "podman", ""),
            ("/user.slice/user-7.slice/user@7.service/user.slice/libpod-{ID}.scope", "podman", ""),
            ("/system.slice/web.service/libpod-payload-{ID}", "podman", ""),
        ] {
            let found = identify(path).expect(path);
            assert_eq!((found.runtime.name(), &*found.pod_uid), (runtime, pod_uid), "{path}");
            assert_eq!((&*found.container_id, &*found.name), (ID, "0123456789ab"), "{path}");
        }
    }

    #[test]
    fn units_globs_guests_and_yarn_containers_go_by_their_own_names() {
        for (path, runtime, name) in [
            (
                "/system.slice/system-getty.slice/getty@tty1.service",
                "systemd",
                "getty@tty1.service",
            ),
            (r"/machine.slice/vm\x2done.scope", "systemd", "vm-one.scope"),
            ("/batch/nightly", "cgroup", "nightly"),
            ("/lxc.payload.web", "lxc", "web"),
            ("/lxc.payload.db.service", "lxc", "db.service"),
            ("/user.slice/user-7.slice/session-1.scope/lxc.payload.web", "lxc", "web"),
            ("/lxc.payload/web", "lxc", "web"),
            ("/lxc/lxc.payload.web", "lxc", "web"),
            ("/lxc/101", "lxc", "101"),
            ("/hadoop-yarn/container_15_0002_01_000003", "yarn", "container_15_0002_01_000003"),
        ] {
            let found = identify(path).expect(path);
            assert_eq!((found.runtime.name(), &*found.name), (runtime, name));
        }
        let with_epoch = identify("/hadoop-yarn/container_e14_1586867223681_12177_01_000001");
        assert_eq!(with_epoch.unwrap().application, "application_1586867223681_12177");
    }

    #[test]
    fn helpers_and_lookalikes_are_no_containers() {
        for path in [
            "/init.scope",
            "/system.slice",
            "/system.slice/var-lib-docker-{ID}.mount",
            "/machine.slice/libpod-conmon-{ID}.scope",
            "/kubepods/pod{UID}/crio-conmon-{ID}",
            "/kubepods.slice/kubepods-pod{U_D}.slice/crio-{ID}",
            "/user.slice/user-7.slice/session-1.scope",
            "/user.slice/user-7.slice/user@7.service/app.slice/dbus.service",
            "/machine.slice/machine-web.scope/payload/system.slice/nginx.service",
            "/libpod_parent/{ID}",
            "/lxc",
            "/lxc.payload",
            "/lxc.monitor.web",
            "/lxc.monitor/101",
            "/lxc/lxc.monitor.web",
            "/lxc.pivot",
            "/batch/nightly/step",
            "/hadoop-yarn/container_x_1_1_1",
            &format!("/docker/{}x", "é".repeat(40)),
        ] {
            assert!(identify(path).is_none(), "{path}");
        }
    }
}
