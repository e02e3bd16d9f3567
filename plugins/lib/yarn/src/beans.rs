//! The beans that the plugins read from `/jmx`.

use serde_json::Value;

use crate::{Failure, Visit, json};

/// A bean's name, without its domain and its `service`. That key is not matched, since daemons
/// that share a JVM register under each other's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BeanName(pub(crate) &'static str);

pub const FAIR_SCHEDULER: BeanName = BeanName("name=FSOpDurations");
pub const CAPACITY_SCHEDULER: BeanName = BeanName("name=CapacitySchedulerMetrics");
pub const ROOT_QUEUE: BeanName = BeanName("name=QueueMetrics,q0=root");
pub const NODE_MANAGER: BeanName = BeanName("name=NodeManagerMetrics");
pub const RM_INFO: BeanName = BeanName("name=RMInfo");

impl BeanName {
    pub(crate) fn target(self) -> String {
        format!("/jmx?qry=Hadoop:service=*,{}", self.0)
    }

    /// The keys must be the same, in any order: beans for a user or a child queue have more, and
    /// repeat the root queue's counts.
    fn matches(self, keys: &str) -> bool {
        let theirs = || keys.split(',');
        let ours = || self.0.split(',');
        theirs().count() == ours().count() && ours().all(|key| theirs().any(|other| other == key))
    }

    /// The failure to give if the daemon has no such bean.
    pub fn missing(self, advice: &str) -> Failure {
        Failure::Lacking(format!("/jmx has no bean `{}`; {advice}", self.0))
    }
}

/// `Hadoop:service=NameNode,name=JvmMetrics` gives `name=JvmMetrics`.
fn keys(name: &str) -> Option<String> {
    let keys = name.strip_prefix("Hadoop:")?.split(',');
    Some(keys.filter(|key| !key.starts_with("service=")).collect::<Vec<_>>().join(","))
}

/// A bean's attributes.
pub struct Bean(pub(crate) Value);

impl From<Value> for Bean {
    fn from(attributes: Value) -> Self {
        Self(attributes)
    }
}

impl Bean {
    /// The beans of a reply from `/jmx`, each with the keys of its name but for `service`.
    pub fn all_of(visit: &Visit, mut reply: Value) -> Result<Vec<(String, Self)>, Failure> {
        // Hadoop's own errors come with status 200.
        let beans = match reply.get_mut("beans").map(Value::take) {
            Some(Value::Array(beans)) => beans,
            Some(lone) => vec![lone],
            None => return Err(visit.unexpected("/jmx", "`beans`")),
        };
        let named = |bean: Value| Some((keys(bean["name"].as_str()?)?, Self(bean)));
        Ok(beans.into_iter().filter_map(named).collect())
    }

    pub fn text(&self, attribute: &str) -> Option<&str> {
        self.0[attribute].as_str()
    }

    pub fn amount(&self, attribute: &str) -> Option<f64> {
        json::amount(&self.0[attribute])
    }

    /// Whether this version of Hadoop has the attribute, even if its value is of no use.
    pub fn has(&self, attribute: &str) -> bool {
        self.0.get(attribute).is_some()
    }

    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        self.0.as_object().into_iter().flatten().map(|(name, _)| &**name)
    }
}

impl Visit<'_> {
    pub fn bean(&self, name: BeanName) -> Result<Option<Bean>, Failure> {
        let beans = Bean::all_of(self, self.get(&name.target(), |_| true)?)?;
        Ok(beans.into_iter().find(|(keys, _)| name.matches(keys)).map(|(_, bean)| bean))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_match_exactly_in_any_order_and_under_any_service() {
        let matches = |name| ROOT_QUEUE.matches(&keys(&format!("Hadoop:{name}")).unwrap());
        assert!(matches("service=ResourceManager,name=QueueMetrics,q0=root"));
        assert!(matches("q0=root,name=QueueMetrics,service=NodeManager"));
        for other in [
            "service=ResourceManager,name=QueueMetrics,q0=root,user=me",
            "service=ResourceManager,name=QueueMetrics,q0=root,q1=default",
            "service=ResourceManager,name=QueueMetrics,q0=rooted",
            "service=ResourceManager,name=PartitionQueueMetrics,partition=,q0=root",
            "service=ResourceManager,name=QueueMetrics",
        ] {
            assert!(!matches(other), "{other}");
        }
    }
}
