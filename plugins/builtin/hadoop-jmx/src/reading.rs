//! What a daemon has said in one poll, and what follows from it.

use std::collections::{BTreeMap, BTreeSet};

use yarn::beans::Bean;

pub const NAMENODE: &str = "namenode";
pub const DATANODE: &str = "datanode";
pub const RESOURCEMANAGER: &str = "resourcemanager";
pub const NODEMANAGER: &str = "nodemanager";

/// How the name of a bean starts that only one kind of daemon has.
const MARKS: [(&str, &str); 4] = [
    (NAMENODE, "NameNodeActivity"),
    (DATANODE, "DataNodeActivity"),
    (RESOURCEMANAGER, "ClusterMetrics"),
    (NODEMANAGER, "NodeManagerMetrics"),
];

#[derive(Default)]
pub struct Reading {
    /// By what follows `name=`, such as `QueueMetrics,q0=root`.
    pub beans: BTreeMap<String, Bean>,
    pub version: Option<String>,
    /// Before Hadoop 3.3, a standby ResourceManager sends the readers of `/jmx` to the active one.
    pub is_redirecting: bool,
    /// The state of a ResourceManager that has no `RMInfo` to tell it.
    pub rest_state: Option<String>,
}

impl Reading {
    /// The beans whose names start so, each with the rest of its name.
    pub fn starting(&self, start: &'static str) -> impl Iterator<Item = (&str, &Bean)> {
        let from_there = self.beans.range(start.to_owned()..);
        from_there.map_while(move |(name, bean)| Some((name.strip_prefix(start)?, bean)))
    }

    /// For a bean whose name may go on with a host or an id.
    pub fn first(&self, start: &'static str) -> Option<&Bean> {
        self.starting(start).next().map(|(_, bean)| bean)
    }

    pub fn text(&self, bean: &str, attribute: &str) -> Option<&str> {
        self.beans.get(bean)?.text(attribute)
    }

    /// One JVM may hold several. Daemons with no mark, such as a JournalNode, go by the name that
    /// they give themselves.
    pub fn kinds(&self) -> BTreeSet<String> {
        let marked = MARKS.iter().filter(|(_, bean)| self.first(bean).is_some());
        let named = self.text("JvmMetrics", "tag.ProcessName");
        let redirecting = self.is_redirecting.then_some(RESOURCEMANAGER);
        let kinds = marked.map(|&(kind, _)| kind).chain(named).chain(redirecting);
        kinds.map(|kind| shortened(kind).to_ascii_lowercase()).collect()
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kinds().contains(kind)
    }

    pub fn manager_state(&self) -> Option<&str> {
        self.text("RMInfo", "State").or(self.rest_state.as_deref())
    }

    pub fn dataset(&self) -> Option<&Bean> {
        self.first("FSDatasetState")
    }

    /// Each queue with its path, which is in keys such as `q0=root,q1=default`. A user's bean,
    /// which repeats a part of a queue's numbers, has a key that is no level.
    pub fn queues(&self) -> impl Iterator<Item = (Vec<&str>, &Bean)> {
        self.starting("QueueMetrics,").filter_map(|(keys, bean)| {
            let path = keys.split(',').map(|key| Some(key.strip_prefix('q')?.split_once('=')?.1));
            Some((path.collect::<Option<_>>()?, bean))
        })
    }
}

/// A daemon's own word, cut to fit a label.
pub fn shortened(word: &str) -> String {
    word[..word.floor_char_boundary(60)].into()
}
