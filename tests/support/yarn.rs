//! Names that the YARN tests and the benchmark share.

pub const PLUGINS: [&str; 4] = ["fs-perf", "localization", "cluster-rate", "cluster-utilization"];
pub const ASSIGNED: &str = "yarn_containers_assigned_total";
pub const RATE: &str = "yarn_containers_assigned_per_second";
