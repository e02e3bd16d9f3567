//! Makes the series of one daemon's reading.

use std::collections::BTreeMap;

use gaugebox_sdk::Report;
use yarn::beans::Bean;
use yarn::{FreshMeans, Stat, json, snake_case};

use crate::metric::{self, Labels, Metric, Op, Timings};
use crate::reading::{NAMENODE, RESOURCEMANAGER, Reading};
use crate::tables::*;

/// A NameNode's port has about 120.
const MOST_OPS: usize = 1000;

/// By bean, as Hadoop refreshes each at a time of its own.
pub type Means = BTreeMap<String, FreshMeans>;

pub struct Series<'a> {
    url: &'a str,
    reading: &'a Reading,
    report: &'a mut Report,
    /// Each that is still needed moves to `means`, so that those of a closed port are dropped.
    earlier_means: Means,
    means: Means,
}

impl<'a> Series<'a> {
    /// Takes the means of the last poll, and gives those for the next.
    pub fn add_all(
        url: &'a str,
        reading: &'a Reading,
        earlier_means: Means,
        report: &'a mut Report,
    ) -> Means {
        let mut series = Self { url, reading, report, earlier_means, means: Means::new() };
        series.add_process();
        series.add_rpc();
        series.add_name_node();
        series.add_data_node();
        series.add_resource_manager();
        series.add_node_manager();
        series.means
    }

    fn add_process(&mut self) {
        let version = self.reading.version.as_deref().map(|version| ("version", version));
        for kind in self.reading.kinds() {
            let labels = Vec::from_iter([("kind", &*kind)].into_iter().chain(version));
            self.gauge("hadoop_daemon_info", "A daemon's kind and version.", &labels, Some(1.0));
        }
        self.add(JVM, self.reading.beans.get("JvmMetrics"), &[]);
    }

    fn add_rpc(&mut self) {
        for (port, bean) in self.reading.starting("RpcActivityForPort") {
            let port = [("port", port)];
            self.add(RPC, Some(bean), &port);
            let stats = ["RpcQueueTime", "RpcProcessingTime"].map(|name| bean.stat(name, 1e3));
            for (stat, (name, help)) in self.sift(bean, stats.into()).iter().zip(RPC_MEANS) {
                self.gauge(name, help, &port, stat.mean);
            }
        }
        for (port, bean) in self.reading.starting("RpcDetailedActivityForPort") {
            // Those two count the same calls again.
            let is_repeat =
                |name: &str| name.starts_with("Overall") || name.starts_with("Deferred");
            let stats = bean.stats(1e3).filter(|stat| !is_repeat(&stat.name)).take(MOST_OPS);
            // A call that throws is counted under the exception's name, in place of its own.
            let (exceptions, ops): (Vec<_>, Vec<_>) = stats
                .partition(|stat| stat.name.ends_with("Exception") || stat.name == "InvalidToken");
            for Stat { name, count, .. } in exceptions {
                let labels = [("daemon", self.url), ("port", port), ("exception", &name)];
                self.report.record(&labels).counter(RPC_EXCEPTIONS.0, RPC_EXCEPTIONS.1, count);
            }
            let ops = ops.into_iter().map(|stat| Stat { name: snake_case(&stat.name), ..stat });
            self.add_timings(&RPC_TIMINGS, bean, ops.collect(), &[("port", port)]);
        }
    }

    fn add_name_node(&mut self) {
        let Reading { beans, .. } = self.reading;
        // An HDFS Router has a copy of the other beans, with the sums of its NameNodes.
        let Some(activity) = beans.get("NameNodeActivity") else { return };
        self.add_ops(&NAMENODE_TIMINGS, NAMENODE_OPS, activity);
        let mode = self.reading.text("FSNamesystemState", "FSState");
        let is_safe = mode.map(|mode| f64::from(mode == "safeMode"));
        self.gauge("hadoop_namenode_safe_mode", "Whether it is in safe mode.", &[], is_safe);

        // `FSNamesystem` is cached, so just after a failover it still has the state from before,
        // and that state's numbers.
        let cached_state = self.reading.text("FSNamesystem", "tag.HAState");
        let state = self.reading.text("NameNodeStatus", "State").or(cached_state);
        let is_active = self.add_state(NAMENODE, &["active", "standby", "observer"], state);
        if is_active && cached_state == state {
            self.add(NAMESPACE, beans.get("FSNamesystem"), &[]);
            self.add(DATANODE_COUNTS, beans.get("FSNamesystemState"), &[]);
        }
    }

    fn add_data_node(&mut self) {
        let Some(activity) = self.reading.first("DataNodeActivity") else { return };
        self.add(DATANODE_ACTIVITY, Some(activity), &[]);
        self.add_ops(&DATANODE_TIMINGS, DATANODE_OPS, activity);
        self.add(DATASET, self.reading.dataset(), &[]);

        // It is JSON within a string.
        let volumes = self.reading.text("DataNodeInfo", "VolumeInfo").unwrap_or_default();
        let volumes = json::parse(volumes.as_bytes(), |_| true).unwrap_or_default();
        for (path, volume) in volumes.as_object().into_iter().flatten() {
            self.add(VOLUME, Some(&Bean::from(volume.clone())), &[("volume", path)]);
        }
    }

    fn add_resource_manager(&mut self) {
        if !self.add_state(RESOURCEMANAGER, &["active", "standby"], self.reading.manager_state()) {
            return;
        }
        self.add(CLUSTER, self.reading.beans.get("ClusterMetrics"), &[]);
        self.add(ROOT_QUEUE, self.reading.beans.get("QueueMetrics,q0=root"), &[]);
        for (path, bean) in self.reading.queues() {
            self.add(QUEUE, Some(bean), &[("queue", &path.join("."))]);
        }
    }

    fn add_node_manager(&mut self) {
        let Some(bean) = self.reading.beans.get("NodeManagerMetrics") else { return };
        self.add(NODE, Some(bean), &[]);
        self.add_ops(&NODE_TIMINGS, NODE_OPS, bean);
    }

    /// Returns whether it is the active one, which alone speaks for its cluster.
    fn add_state(&mut self, kind: &str, states: &[&str], state: Option<&str>) -> bool {
        for &each in states {
            let value = state.map(|state| f64::from(state == each));
            let help = "Whether it is in this state. One without a standby is active.";
            self.gauge("hadoop_ha_state", help, &[("kind", kind), ("state", each)], value);
        }
        state == Some("active")
    }

    fn add_ops(&mut self, timings: &Timings, ops: &[Op], bean: &Bean) {
        let stat = |&(op, start, per_second): &Op| Stat {
            name: op.into(),
            ..bean.stat(start, per_second)
        };
        self.add_timings(timings, bean, ops.iter().map(stat).collect(), &[]);
    }

    /// Each statistic's name is its `op`.
    fn add_timings(&mut self, timings: &Timings, bean: &Bean, stats: Vec<Stat>, labels: Labels) {
        let Timings { count, mean } = timings;
        for stat in self.sift(bean, stats) {
            self.report
                .record(&[&[("daemon", self.url), ("op", &stat.name)], labels].concat())
                .counter(count.0, count.1, stat.count)
                .gauge(mean.0, mean.1, stat.mean);
        }
    }

    fn sift(&mut self, bean: &Bean, stats: Vec<Stat>) -> Vec<Stat> {
        let name = bean.text("name").unwrap_or_default();
        let means = self.earlier_means.remove(name).unwrap_or_default();
        self.means.entry(name.into()).or_insert(means).sift(stats).to_vec()
    }

    fn add(&mut self, table: &[Metric], bean: Option<&Bean>, labels: Labels) {
        if let Some(bean) = bean {
            metric::add(table, bean, &[&[("daemon", self.url)], labels].concat(), self.report);
        }
    }

    fn gauge(&mut self, name: &str, help: &str, labels: Labels, value: Option<f64>) {
        self.report.record(&[&[("daemon", self.url)], labels].concat()).gauge(name, help, value);
    }
}
