//! The ResourceManager and the NodeManager.

use crate::metric::Attributes::{By, One};
use crate::metric::Unit::{Base, GiB, MiB};
use crate::metric::{Metric, Op, Timings};

/// Of the active ResourceManager's `ClusterMetrics`.
pub const CLUSTER: &[Metric] = &[
    Metric("hadoop_yarn_nodemanagers", By("state", &[
        ("active", "NumActiveNMs"),
        ("unhealthy", "NumUnhealthyNMs"),
        ("lost", "NumLostNMs"),
        ("decommissioning", "NumDecommissioningNMs"),
        ("decommissioned", "NumDecommissionedNMs"),
        ("rebooted", "NumRebootedNMs"),
        ("shutdown", "NumShutdownNMs"),
    ]), Base, "NodeManagers in this state."),
    Metric("hadoop_yarn_capacity_bytes", One("CapabilityMB"), MiB,
        "Memory that the nodes offer to containers."),
    Metric("hadoop_yarn_capacity_vcores", One("CapabilityVirtualCores"), Base,
        "Virtual cores that the nodes offer to containers."),
    Metric("hadoop_yarn_queued_events", By("dispatcher", &[
        ("resourcemanager", "RmDispatcherEventQueueSize"),
        ("scheduler", "SchedulerDispatcherEventQueueSize"),
    ]), Base, "Events that the ResourceManager is yet to handle."),
];

/// Of each `QueueMetrics` of the active ResourceManager.
pub const QUEUE: &[Metric] = &[
    Metric("hadoop_yarn_queue_applications", By("state", &[
        ("pending", "AppsPending"),
        ("running", "AppsRunning"),
    ]), Base, "Applications in this state, in the queue and those below it."),
    Metric("hadoop_yarn_queue_applications_submitted_total", One("AppsSubmitted"), Base,
        "Applications that were submitted to the queue and those below it."),
    Metric("hadoop_yarn_queue_applications_finished_total", By("result", &[
        ("completed", "AppsCompleted"),
        ("failed", "AppsFailed"),
        ("killed", "AppsKilled"),
    ]), Base, "Applications that ended so, in the queue and those below it."),
    Metric("hadoop_yarn_queue_containers", By("state", &[
        ("allocated", "AllocatedContainers"),
        ("pending", "PendingContainers"),
        ("reserved", "ReservedContainers"),
    ]), Base, "Containers in this state, in the queue and those below it."),
    Metric("hadoop_yarn_queue_containers_allocated_total", One("AggregateContainersAllocated"),
        Base, "Containers that were allocated to the queue and those below it."),
    Metric("hadoop_yarn_queue_containers_preempted_total", One("AggregateContainersPreempted"),
        Base, "Containers that were taken from the queue and those below it."),
    Metric("hadoop_yarn_queue_memory_bytes", By("state", &[
        ("allocated", "AllocatedMB"),
        ("pending", "PendingMB"),
        ("reserved", "ReservedMB"),
    ]), MiB, "Memory of the containers in this state."),
    Metric("hadoop_yarn_queue_vcores", By("state", &[
        ("allocated", "AllocatedVCores"),
        ("pending", "PendingVCores"),
        ("reserved", "ReservedVCores"),
    ]), Base, "Virtual cores of the containers in this state."),
    Metric("hadoop_yarn_queue_fair_share_bytes", One("FairShareMB"), MiB,
        "Memory that is the queue's due under the FairScheduler."),
    Metric("hadoop_yarn_queue_guaranteed_bytes", One("GuaranteedMB"), MiB,
        "Memory that is the queue's due under the CapacityScheduler."),
];

/// Of the root queue. The FairScheduler leaves these at 0 in all others.
pub const ROOT_QUEUE: &[Metric] = &[
    Metric("hadoop_yarn_available_bytes", One("AvailableMB"), MiB,
        "Memory that is free for containers."),
    Metric("hadoop_yarn_available_vcores", One("AvailableVCores"), Base,
        "Virtual cores that are free for containers."),
];

/// Of `NodeManagerMetrics`.
pub const NODE: &[Metric] = &[
    Metric("hadoop_nodemanager_containers", By("state", &[
        ("initializing", "ContainersIniting"),
        ("running", "ContainersRunning"),
    ]), Base, "Containers in this state."),
    Metric("hadoop_nodemanager_containers_launched_total", One("ContainersLaunched"), Base,
        "Containers that it was asked to start."),
    Metric("hadoop_nodemanager_containers_finished_total", By("result", &[
        ("completed", "ContainersCompleted"),
        ("failed", "ContainersFailed"),
        ("killed", "ContainersKilled"),
    ]), Base, "Containers that ended so."),
    Metric("hadoop_nodemanager_memory_bytes", By("state", &[
        ("allocated", "AllocatedGB"),
        ("available", "AvailableGB"),
    ]), GiB, "Memory for containers, which Hadoop rounds to whole GiB."),
    Metric("hadoop_nodemanager_vcores", By("state", &[
        ("allocated", "AllocatedVCores"),
        ("available", "AvailableVCores"),
    ]), Base, "Virtual cores for containers."),
    Metric("hadoop_nodemanager_bad_directories", By("use", &[
        ("local", "BadLocalDirs"),
        ("log", "BadLogDirs"),
    ]), Base, "Directories that are full or have failed."),
];

pub const NODE_TIMINGS: Timings = Timings {
    count: ("hadoop_nodemanager_ops_total", "Times that the NodeManager did this."),
    mean: ("hadoop_nodemanager_op_mean_seconds",
        "Mean time that it took, over the daemon's last interval."),
};

pub const NODE_OPS: &[Op] = &[("launch_container", "ContainerLaunchDuration", 1e3)];
