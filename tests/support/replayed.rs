//! A Hadoop daemon that repeats replies captured from a real one, or odd ones that a test gives it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::origin::Answer;
use super::{Origin, repository};

pub const JMX: &str = "/jmx";
pub const INFO: &str = "/ws/v1/cluster/info";
pub const NODES: &str = "/ws/v1/cluster/nodes";

pub struct Replayed {
    pub url: String,
    pub origin: Origin,
    /// The key is the request's path.
    replies: Arc<Mutex<BTreeMap<String, Answer>>>,
}

/// A file of `tests/yarn/replies`.
pub fn captured(name: &str) -> String {
    std::fs::read_to_string(repository().join("tests/yarn/replies").join(name)).unwrap()
}

/// One reply from `/jmx`, with the beans of all these files as they were written.
pub fn captured_beans(names: &[&str]) -> String {
    let list = |name: &&str| {
        let text = captured(name);
        text[text.find('[').unwrap() + 1..text.rfind(']').unwrap()].to_owned()
    };
    format!("{{\"beans\":[{}]}}", names.iter().map(list).collect::<Vec<_>>().join(","))
}

impl Replayed {
    /// It answers 404 to everything. It never heeds a query.
    pub fn blank() -> Self {
        let replies = Arc::<Mutex<BTreeMap<_, Answer>>>::default();
        let shared = replies.clone();
        let origin = Origin::answering(move |request| {
            let path = request.split([' ', '?']).nth(1)?;
            Some(shared.lock().get(path).cloned().unwrap_or(("404 Not Found".into(), Vec::new())))
        });
        Self { url: format!("http://{}", origin.address), origin, replies }
    }

    /// An active ResourceManager with the FairScheduler, which is a NodeManager too.
    pub fn active() -> Self {
        let daemon = Self::blank();
        daemon.set(INFO, captured("info-active.json"));
        daemon.set(NODES, captured("nodes.json"));
        daemon
            .set(JMX, captured_beans(&["fair-scheduler.json", "queues.json", "node-manager.json"]));
        daemon
    }

    pub fn set(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.answer(path, "200 OK", body);
    }

    pub fn answer(&self, path: &str, head: &str, body: impl Into<Vec<u8>>) {
        self.replies.lock().insert(path.into(), (head.into(), body.into()));
    }

    /// Replaces a part of a reply.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let mut replies = self.replies.lock();
        let (_, body) = replies.get_mut(path).unwrap();
        let text = str::from_utf8(body).unwrap();
        assert!(text.contains(from), "{path} has no {from}");
        *body = text.replace(from, to).into();
    }
}

/// The captured reply from `/ws/v1/cluster/nodes`, with its node repeated under other names.
pub fn many_nodes(count: usize) -> String {
    let reply = captured("nodes.json");
    let node = &reply[reply.find('[').unwrap() + 1..reply.rfind(']').unwrap()];
    let named = |number| node.replace("localhost", &format!("worker-{number:05}.example.org"));
    format!("{{\"nodes\":{{\"node\":[{}]}}}}", (0..count).map(named).collect::<Vec<_>>().join(","))
}
