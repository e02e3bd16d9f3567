//! What the real cluster of `tests/hadoop` cannot be made to say.

use std::time::Duration;

use gaugebox_sdk::host::ErrorKind;
use gaugebox_sdk::testing::{Collected, FakeHost, Running};
use serde_json::{Value, json};

use crate::HadoopJmx;
use crate::question::Question::{self, Attribute, Beans, Queues};
use crate::question::{CLUSTER_INFO, FIRST, NAMENODE_STATE, RM_INFO};

const URL: &str = "http://a";
const ACTIVITY: Question = Beans("*Activity*");

/// A daemon that refuses the connection for any question that it was given no answer to.
struct Fake(FakeHost, Running<HadoopJmx>);

impl Fake {
    fn new() -> Self {
        let host = FakeHost::new();
        let plugin = host.start(&json!({"urls": URL}).to_string()).unwrap();
        let fake = Self(host, plugin);
        fake.has(FIRST, json!({"JvmMetrics": {"tag.ProcessName": "JournalNode"}}));
        fake.has(ACTIVITY, json!({}));
        fake
    }

    fn name_node(state: &str) -> Self {
        let fake = Self::new();
        fake.has(FIRST, json!({"JvmMetrics": {"GcTimeMillis": 500}}));
        fake.has(ACTIVITY, json!({"NameNodeActivity": {}}));
        let beans = json!({
            "FSNamesystem": {"tag.HAState": state, "MissingBlocks": 3, "LastCheckpointTime": 0},
            "FSNamesystemState": {"FSState": "safeMode", "NumDeadDataNodes": 2},
        });
        fake.has(Beans("FS*"), beans);
        fake.has(NAMENODE_STATE, json!({"NameNodeStatus": {"State": state}}));
        fake.has_version("3.3.6");
        fake
    }

    /// One from before `RMInfo`.
    fn old_manager() -> Self {
        let fake = Self::new();
        fake.has(FIRST, json!({"ClusterMetrics": {"NumActiveNMs": 5}}));
        fake.has(RM_INFO, json!({}));
        fake.has(Queues(0), json!({}));
        fake
    }

    fn answers(&self, question: Question, status: u16, body: impl ToString) {
        self.0.respond(&[URL, &question.target()].concat(), status, body.to_string());
    }

    /// `beans` has each bean's attributes under its name.
    fn has(&self, question: Question, mut beans: Value) {
        let named = beans.as_object_mut().unwrap().iter_mut().map(|(name, bean)| {
            bean["name"] = format!("Hadoop:service=Any,name={name}").into();
            bean.take()
        });
        self.answers(question, 200, json!({"beans": named.collect::<Vec<_>>()}));
    }

    fn has_version(&self, version: &str) {
        let bean = json!({"NameNodeInfo": {"Version": format!("{version}, r1be78238")}});
        self.has(Attribute("NameNodeInfo", "Version"), bean);
    }

    #[track_caller]
    fn poll(&mut self) -> Collected {
        let collected = self.1.collect().unwrap();
        assert_eq!(collected.warnings(), [""; 0]);
        collected
    }

    #[track_caller]
    fn poll_warning(&mut self, part: &str) -> Collected {
        let collected = self.1.collect().unwrap();
        assert!(matches!(collected.warnings(), [one] if one.contains(part)), "{collected:?}");
        collected
    }
}

#[test]
fn only_the_active_name_node_speaks_for_the_file_system() {
    for state in ["active", "standby", "observer", "initializing"] {
        let collected = Fake::name_node(state).poll();
        let if_active = |value| (state == "active").then_some(value);
        assert_eq!(collected.value("hadoop_hdfs_missing_blocks", &[]), if_active(3.0));
        assert_eq!(collected.value("hadoop_hdfs_datanodes", &[("state", "dead")]), if_active(2.0));
        assert_eq!(collected.value("hadoop_namenode_safe_mode", &[]), Some(1.0));
        for each in ["active", "standby", "observer"] {
            let value = collected.value("hadoop_ha_state", &[("state", each)]);
            assert_eq!(value, Some(f64::from(each == state)));
        }
    }
}

#[test]
fn numbers_that_were_cached_before_a_failover_are_left_out() {
    for (before, now) in [("active", "standby"), ("standby", "active")] {
        let mut fake = Fake::name_node(before);
        fake.has(NAMENODE_STATE, json!({"NameNodeStatus": {"State": now}}));
        let collected = fake.poll();
        assert_eq!(collected.value("hadoop_ha_state", &[("state", now)]), Some(1.0));
        assert_eq!(collected.value("hadoop_hdfs_missing_blocks", &[]), None);
    }
}

#[test]
fn what_is_unknown_is_absent() {
    let mut fake = Fake::name_node("active");
    let jvm = r#"{"beans": [{"name": "Hadoop:service=A,name=JvmMetrics",
        "MemHeapUsedM": 1.5, "MemHeapMaxM": -1.0, "MemHeapCommittedM": NaN}]}"#;
    fake.answers(FIRST, 200, jvm);
    let collected = fake.poll();
    assert_eq!(collected.value("hadoop_jvm_heap_used_bytes", &[]), Some(1_572_864.0));
    for name in [
        "hadoop_jvm_heap_max_bytes",
        "hadoop_jvm_heap_committed_bytes",
        "hadoop_jvm_gc_seconds_total",
        "hadoop_hdfs_last_checkpoint_timestamp_seconds",
        "hadoop_namenode_ops_total",
    ] {
        assert_eq!(collected.value(name, &[]), None, "{name}");
    }
}

#[test]
fn the_version_is_asked_for_again_only_after_a_restart_or_an_outage() {
    let mut fake = Fake::name_node("active");
    let is = |fake: &mut Fake, version| {
        fake.poll().count("hadoop_daemon_info", &[("kind", "namenode"), ("version", version)]) == 1
    };
    assert!(is(&mut fake, "3.3.6"));
    fake.has_version("3.4.1");
    assert!(is(&mut fake, "3.3.6"));
    fake.has(FIRST, json!({"JvmMetrics": {"GcTimeMillis": 20}}));
    assert!(is(&mut fake, "3.4.1"));

    fake.has_version("3.5.0");
    fake.answers(FIRST, 503, "");
    assert_eq!(fake.poll_warning("status 503").value("hadoop_daemon_up", &[]), Some(0.0));
    fake.has(FIRST, json!({"JvmMetrics": {"GcTimeMillis": 900}}));
    assert!(is(&mut fake, "3.5.0"));
}

#[test]
fn a_call_counts_once_and_its_mean_ends_with_its_interval() {
    let mut fake = Fake::new();
    let mut bean = json!({});
    for name in ["GetFileInfo", "OverallGetFileInfo", "DeferredGetFileInfo", "StandbyException"] {
        bean[format!("{name}NumOps")] = 4.into();
        bean[format!("{name}AvgTime")] = 250.into();
    }
    fake.has(ACTIVITY, json!({"RpcDetailedActivityForPort8485": bean}));
    let op = [("port", "8485"), ("op", "get_file_info")];
    let busy = fake.poll();
    assert_eq!(busy.count("hadoop_daemon_info", &[("kind", "journalnode")]), 1);
    assert_eq!(busy.count("hadoop_rpc_ops_total", &[]), 1);
    assert_eq!(busy.value("hadoop_rpc_op_mean_seconds", &op), Some(0.25));
    let thrown = [("exception", "StandbyException")];
    assert_eq!(busy.value("hadoop_rpc_exceptions_total", &thrown), Some(4.0));

    fake.0.advance(Duration::from_secs(15));
    let idle = fake.poll();
    assert_eq!(idle.value("hadoop_rpc_ops_total", &op), Some(4.0));
    assert_eq!(idle.value("hadoop_rpc_op_mean_seconds", &op), None);
}

#[test]
fn an_old_manager_is_active_unless_it_says_otherwise() {
    let nodes = |fake: &mut Fake, status, info: Value| {
        fake.answers(CLUSTER_INFO, status, json!({"clusterInfo": info}));
        fake.poll().value("hadoop_yarn_nodemanagers", &[("state", "active")])
    };
    let mut fake = Fake::old_manager();
    assert_eq!(nodes(&mut fake, 200, json!({"haState": "ACTIVE"})), Some(5.0));
    assert_eq!(nodes(&mut fake, 200, json!({"haState": "STANDBY"})), None);
    assert_eq!(nodes(&mut fake, 200, json!({})), Some(5.0));
    assert_eq!(nodes(&mut fake, 401, json!({})), Some(5.0));

    // Now it is not known to be old, and so may be a standby.
    fake.answers(RM_INFO, 500, "");
    let collected = fake.poll_warning("status 500");
    assert_eq!(collected.count("hadoop_yarn_nodemanagers", &[]), 0);
    assert_eq!(collected.value("hadoop_daemon_up", &[]), Some(1.0));
}

#[test]
fn a_redirect_is_a_standby_only_if_the_daemon_says_so() {
    let mut fake = Fake::new();
    fake.answers(FIRST, 307, "Temporary Redirect");
    fake.answers(CLUSTER_INFO, 307, "Temporary Redirect");
    let collected = fake.poll_warning("it sends readers elsewhere");
    assert_eq!(collected.value("hadoop_daemon_up", &[]), Some(0.0));

    let info = json!({"clusterInfo": {"haState": "STANDBY", "hadoopVersion": "2.10.2"}});
    fake.answers(CLUSTER_INFO, 200, info);
    let collected = fake.poll();
    assert_eq!(collected.value("hadoop_ha_state", &[("state", "standby")]), Some(1.0));
    assert_eq!(collected.value("hadoop_daemon_info", &[("version", "2.10.2")]), Some(1.0));
}

#[test]
fn what_is_not_hadoop_says_what_it_is() {
    let mut fake = Fake::new();
    let first = [URL, &FIRST.target()].concat();
    fake.0.respond_with_headers(&first, 302, &[("Location", "https://sso/login?ticket=1")], "");
    fake.poll_warning("a redirect to https://sso/login, which");
    fake.answers(FIRST, 200, "{}");
    fake.poll_warning("the reply has no `beans`");
    fake.has(FIRST, json!({}));
    fake.poll_warning("no beans of a Hadoop daemon");
}

#[test]
fn a_daemon_that_was_not_asked_is_not_down() {
    let mut fake = Fake::new();
    fake.0.fail(&[URL, &FIRST.target()].concat(), ErrorKind::Denied);
    assert!(fake.poll_warning("http://a/jmx").is_empty());
}
