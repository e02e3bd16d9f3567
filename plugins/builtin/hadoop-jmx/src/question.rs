//! What a daemon can be asked, and which question is next.
//!
//! Each is a request, and on a secured cluster costs a Kerberos token, so one pattern fetches
//! several beans. None matches a bean that grows with the cluster's nodes, users or containers.

use crate::reading::{DATANODE, NAMENODE, NODEMANAGER, RESOURCEMANAGER, Reading};

#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    /// The beans whose name matches this pattern, and that have no further keys.
    Beans(&'static str),
    /// One attribute, of a bean whose others are costly.
    Attribute(&'static str, &'static str),
    /// The queues that are so many levels below the root. A pattern for all levels at once would
    /// also match a bean for each user of each queue.
    Queues(usize),
    /// A path of YARN's REST API, and the key of the object in its reply.
    Rest(&'static str, &'static str),
}

/// Every daemon has an answer to it: `JvmMetrics`, and in YARN `ClusterMetrics` or
/// `NodeManagerMetrics`.
pub const FIRST: Question = Question::Beans("*Metrics");
/// The beans of the RPC servers, and in HDFS `NameNodeActivity` or `DataNodeActivity-HOST-PORT`.
const ACTIVITY: Question = Question::Beans("*Activity*");
/// `FSNamesystem` and `FSNamesystemState`, or `FSDatasetState`.
const STORAGE: Question = Question::Beans("FS*");
pub const NAMENODE_STATE: Question = Question::Attribute("NameNodeStatus", "State");
const VOLUMES: Question = Question::Attribute("DataNodeInfo", "VolumeInfo");
pub const RM_INFO: Question = Question::Beans("RMInfo");
pub const CLUSTER_INFO: Question = Question::Rest(yarn::INFO, "clusterInfo");

const VERSIONS: [(&str, Question); 4] = [
    (NAMENODE, Question::Attribute("NameNodeInfo", "Version")),
    (DATANODE, Question::Attribute("DataNodeInfo", "Version")),
    (RESOURCEMANAGER, CLUSTER_INFO),
    (NODEMANAGER, Question::Rest("/ws/v1/node/info", "nodeInfo")),
];

impl Question {
    /// The path and the query.
    pub fn target(self) -> String {
        // Daemons that share a JVM register under each other's `service`.
        let any = "Hadoop:service=*,name=";
        match self {
            Self::Beans(pattern) => format!("/jmx?qry={any}{pattern}"),
            Self::Attribute(bean, attribute) => format!("/jmx?get={any}{bean}::{attribute}"),
            Self::Queues(depth) => {
                let keys: String = (0..=depth).map(|level| format!(",q{level}=*")).collect();
                format!("/jmx?qry={any}QueueMetrics{keys}")
            }
            Self::Rest(path, _) => path.into(),
        }
    }

    /// Whether the series can do without its answer. A secured cluster may leave only `/jmx` open.
    pub fn is_optional(self) -> bool {
        VERSIONS.iter().any(|&(_, question)| question == self)
    }

    /// All that is worth asking of a daemon that has said this much, in order.
    pub fn all_for(reading: &Reading) -> Vec<Self> {
        if reading.is_redirecting {
            return vec![CLUSTER_INFO];
        }
        let mut questions = vec![ACTIVITY];
        if reading.is(NAMENODE) || reading.is(DATANODE) {
            questions.push(STORAGE);
        }
        if reading.is(NAMENODE) {
            questions.push(NAMENODE_STATE);
        }
        // A DataNode that has no storage yet would log an error.
        if reading.dataset().is_some() {
            questions.push(VOLUMES);
        }
        if reading.is(RESOURCEMANAGER) && reading.manager_state().is_none() {
            questions.extend([RM_INFO, CLUSTER_INFO]);
        }
        if reading.manager_state() == Some("active") {
            let levels = reading.queues().map(|(path, _)| path.len()).max().unwrap_or(0);
            questions.extend((0..=levels).map(Self::Queues));
        }
        if reading.version.is_none() {
            let own = VERSIONS.iter().filter(|(kind, _)| reading.is(kind));
            questions.extend(own.map(|&(_, question)| question));
        }
        questions
    }
}
