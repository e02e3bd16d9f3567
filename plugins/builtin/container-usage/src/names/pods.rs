//! A container's image and its pod's labels, from Kubernetes's API server. Each pod is asked for by
//! its name, so the right to `get` pods is enough.

use std::collections::BTreeMap;

use foldhash::HashSet;
use gaugebox_sdk::Result;
use gaugebox_sdk::host::Error;
use gaugebox_sdk::http::{Request, Response};
use gaugebox_sdk::tasks::Tasks;
use kernel_files::Problems;
use serde::Deserialize;
use web::reply;

use super::labels::{ChosenLabels, Labels};
use crate::container::Container;
use crate::identity::Identity;

/// So many requests fit the default `max-open-files`.
const AT_ONCE: usize = 16;
/// A node that is drained or started gets its pods' names over a few calls, none of which times out.
const MOST_PER_CALL: usize = 8 * AT_ONCE;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    uid: String,
    labels: Labels,
    annotations: Annotations,
}

#[derive(Default, Deserialize)]
struct Annotations {
    /// A static pod's UID on its node, which is not that of its mirror in the API server.
    #[serde(rename = "kubernetes.io/config.mirror")]
    mirror: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    containers: Vec<Specified>,
    init_containers: Vec<Specified>,
    ephemeral_containers: Vec<Specified>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Specified {
    name: String,
    image: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    state: State,
    last_state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    terminated: Terminated,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Terminated {
    reason: String,
    /// It is written `RUNTIME://ID`.
    #[serde(rename = "containerID")]
    container_id: String,
}

pub struct ApiServer {
    url: String,
    /// Each container that there has been an answer for, with whether its name was known by then.
    answered: HashSet<(String, bool)>,
}

impl ApiServer {
    pub fn new(url: &str) -> Result<Self> {
        if !url.starts_with("https://") && !url.starts_with("http://") {
            let example = "\"https://kubernetes.default.svc\"";
            return Err(format!("config.kubernetes-url: must be a URL, such as {example}").into());
        }
        Ok(Self { url: url.trim_end_matches('/').into(), answered: HashSet::default() })
    }

    /// Asks only for pods with a container that is new, or that may have lost an OOM kill.
    pub fn fill_in(
        &mut self,
        containers: &mut [&mut Container],
        labels: &ChosenLabels,
        problems: &mut Problems,
    ) {
        let earlier = std::mem::take(&mut self.answered);
        let mut by_url = BTreeMap::<String, Vec<&mut Container>>::new();
        for container in containers.iter_mut().filter(|one| !one.identity.pod.is_empty()) {
            let Identity { namespace, pod, .. } = &container.identity;
            let key = key_of(&container.identity);
            if earlier.contains(&key) && !container.may_have_lost_a_kill() {
                self.answered.insert(key);
            } else {
                // At version 0 the server answers from its cache, and does not ask etcd.
                let path = format!("api/v1/namespaces/{namespace}/pods/{pod}?resourceVersion=0");
                by_url.entry(format!("{}/{path}", self.url)).or_default().push(container);
            }
        }
        let mut pods: Vec<_> = by_url.into_iter().collect();
        // One that has ended gets no other chance.
        pods.sort_by_key(|(_, members)| members.iter().all(|member| member.ending.is_none()));
        pods.truncate(MOST_PER_CALL);
        for batch in pods.chunks_mut(AT_ONCE) {
            if let Err(why) = self.ask(batch, labels) {
                let url = &self.url;
                return problems.add(format!(
                    "config.kubernetes-url: new containers get no images from {url}: {why}"
                ));
            }
        }
    }

    fn ask(
        &mut self,
        pods: &mut [(String, Vec<&mut Container>)],
        labels: &ChosenLabels,
    ) -> Result<(), String> {
        let mut tasks = Tasks::new();
        for (url, members) in pods {
            tasks.send(&Request::get(url), move |response| (members, parse(response)));
        }
        let mut outcome = Ok(());
        for ((members, pod), _) in tasks {
            let Ok(pod) = pod.map_err(|why| outcome = Err(why)) else { continue };
            for member in members {
                self.answered.insert(key_of(&member.identity));
                pod.describe(member, labels);
            }
        }
        outcome
    }
}

fn key_of(identity: &Identity) -> (String, bool) {
    (identity.container_id.clone(), identity.container.is_empty())
}

/// A pod that has been deleted says nothing.
fn parse(response: Result<Response, Error>) -> Result<Pod, String> {
    let response = response.map_err(|error| reply::explain_error(&error))?;
    match response.status() {
        200 => serde_json::from_slice(response.body())
            .map_err(|_| format!("{} is no pod; check the URL", reply::describe_body(&response))),
        404 => Ok(Pod::default()),
        403 => Err("status 403; give its service account the right to `get` pods".into()),
        _ => Err(reply::explain_status(&response)),
    }
}

impl Pod {
    fn describe(&self, container: &mut Container, labels: &ChosenLabels) {
        let Self { metadata, spec, status } = self;
        let identity = &mut container.identity;
        // A StatefulSet gives a pod's successor the same name.
        if identity.pod_uid != *metadata.annotations.mirror.as_ref().unwrap_or(&metadata.uid) {
            return;
        }
        identity.labels.extend(labels.pick(Some(&metadata.labels)));
        let mut specified =
            spec.containers.iter().chain(&spec.init_containers).chain(&spec.ephemeral_containers);
        if let Some(own) = specified.find(|one| one.name == identity.container)
            && identity.image.is_empty()
        {
            identity.image.clone_from(&own.image);
        }
        let statuses = status.container_statuses.iter().chain(&status.init_container_statuses);
        let mut ends = statuses.flat_map(|one| [&one.state.terminated, &one.last_state.terminated]);
        let is_its_kill = |end: &Terminated| {
            end.reason == "OOMKilled" && end.container_id.ends_with(&identity.container_id)
        };
        if ends.any(is_its_kill) && container.may_have_lost_a_kill() && container.kills() == 0.0 {
            container.settle_kills(1.0);
        }
    }
}
