//! The NameNode and the DataNode.

use crate::metric::Attributes::{By, One};
use crate::metric::Unit::{Base, Timestamp};
use crate::metric::{Metric, Op, Timings};

/// Of the active NameNode's `FSNamesystem`.
pub const NAMESPACE: &[Metric] = &[
    Metric("hadoop_hdfs_capacity_bytes", One("CapacityTotal"), Base,
        "Space of the live DataNodes."),
    Metric("hadoop_hdfs_used_bytes", One("CapacityUsed"), Base,
        "Space that blocks take, with all their replicas."),
    Metric("hadoop_hdfs_remaining_bytes", One("CapacityRemaining"), Base,
        "Space that is left for blocks."),
    Metric("hadoop_hdfs_inodes", One("FilesTotal"), Base,
        "Files and directories."),
    Metric("hadoop_hdfs_blocks", One("BlocksTotal"), Base,
        "Blocks, each counted once however many replicas it has."),
    Metric("hadoop_hdfs_missing_blocks", One("MissingBlocks"), Base,
        "Blocks that cannot be read, as no live DataNode has a good replica."),
    Metric("hadoop_hdfs_corrupt_blocks", One("CorruptBlocks"), Base,
        "Blocks that have a corrupt replica."),
    Metric("hadoop_hdfs_under_replicated_blocks", One("UnderReplicatedBlocks"), Base,
        "Blocks that have too few replicas, the missing ones among them."),
    Metric("hadoop_hdfs_pending_replication_blocks", One("PendingReplicationBlocks"), Base,
        "Blocks that are being copied."),
    Metric("hadoop_hdfs_pending_deletion_blocks", One("PendingDeletionBlocks"), Base,
        "Replicas that DataNodes are yet to delete."),
    Metric("hadoop_hdfs_last_checkpoint_timestamp_seconds", One("LastCheckpointTime"), Timestamp,
        "When the last checkpoint was made, in Unix time."),
    Metric("hadoop_hdfs_transactions_since_checkpoint", One("TransactionsSinceLastCheckpoint"),
        Base, "Edits that a restart would have to replay."),
];

/// Of the active NameNode's `FSNamesystemState`, which alone has them in every version.
pub const DATANODE_COUNTS: &[Metric] = &[
    Metric("hadoop_hdfs_datanodes", By("state", &[
        ("live", "NumLiveDataNodes"),
        ("dead", "NumDeadDataNodes"),
    ]), Base, "DataNodes, with those that are out of service."),
    Metric("hadoop_hdfs_decommissioned_datanodes", By("state", &[
        ("live", "NumDecomLiveDataNodes"),
        ("dead", "NumDecomDeadDataNodes"),
    ]), Base, "DataNodes that are decommissioned."),
    Metric("hadoop_hdfs_maintenance_datanodes", By("state", &[
        ("live", "NumInMaintenanceLiveDataNodes"),
        ("dead", "NumInMaintenanceDeadDataNodes"),
    ]), Base, "DataNodes that are in maintenance."),
    Metric("hadoop_hdfs_decommissioning_datanodes", One("NumDecommissioningDataNodes"), Base,
        "DataNodes whose blocks are being copied away."),
    Metric("hadoop_hdfs_stale_datanodes", One("NumStaleDataNodes"), Base,
        "DataNodes whose heartbeats are late."),
    Metric("hadoop_hdfs_failed_volumes", One("VolumeFailuresTotal"), Base,
        "Failed volumes of the live DataNodes."),
];

pub const NAMENODE_TIMINGS: Timings = Timings {
    count: ("hadoop_namenode_ops_total", "Times that the NameNode did this."),
    mean: ("hadoop_namenode_op_mean_seconds",
        "Mean time that it took, over the daemon's last interval."),
};

/// Of `NameNodeActivity`. What clients ask of it is among the RPC methods.
pub const NAMENODE_OPS: &[Op] = &[
    ("journal_transaction", "Transactions", 1e3),
    ("journal_sync", "Syncs", 1e3),
    ("storage_block_report", "StorageBlockReport", 1e3),
];

/// Of `FSDatasetState`.
pub const DATASET: &[Metric] = &[
    Metric("hadoop_datanode_capacity_bytes", One("Capacity"), Base,
        "Space of its working volumes."),
    Metric("hadoop_datanode_used_bytes", One("DfsUsed"), Base,
        "Space that its replicas take."),
    Metric("hadoop_datanode_remaining_bytes", One("Remaining"), Base,
        "Space that is left for replicas."),
    Metric("hadoop_datanode_failed_volumes", One("NumFailedVolumes"), Base,
        "Volumes that have failed."),
];

/// Of each entry in the `VolumeInfo` of `DataNodeInfo`.
pub const VOLUME: &[Metric] = &[
    Metric("hadoop_datanode_volume_used_bytes", One("usedSpace"), Base,
        "Space that the volume's replicas take."),
    Metric("hadoop_datanode_volume_remaining_bytes", One("freeSpace"), Base,
        "Space that is left for replicas on the volume."),
    Metric("hadoop_datanode_volume_blocks", One("numBlocks"), Base,
        "Replicas on the volume."),
];

/// Of `DataNodeActivity-HOST-PORT`.
pub const DATANODE_ACTIVITY: &[Metric] = &[
    Metric("hadoop_datanode_read_bytes_total", One("BytesRead"), Base,
        "Bytes of blocks that it has sent."),
    Metric("hadoop_datanode_written_bytes_total", One("BytesWritten"), Base,
        "Bytes of blocks that it has received."),
    Metric("hadoop_datanode_blocks_total", By("op", &[
        ("read", "BlocksRead"),
        ("write", "BlocksWritten"),
        ("replicate", "BlocksReplicated"),
        ("remove", "BlocksRemoved"),
    ]), Base, "Blocks that it has done this with."),
    Metric("hadoop_datanode_verification_failures_total", One("BlockVerificationFailures"), Base,
        "Replicas that failed a check."),
    Metric("hadoop_datanode_network_errors_total", One("DatanodeNetworkErrors"), Base,
        "Network errors in transfers."),
    Metric("hadoop_datanode_transfers", One("DataNodeActiveXceiversCount"), Base,
        "Threads that serve a read or a write."),
];

pub const DATANODE_TIMINGS: Timings = Timings {
    count: ("hadoop_datanode_ops_total", "Times that the DataNode did this."),
    mean: ("hadoop_datanode_op_mean_seconds",
        "Mean time that it took, over the daemon's last interval."),
};

pub const DATANODE_OPS: &[Op] = &[
    ("read_block", "ReadBlockOp", 1e3),
    ("write_block", "WriteBlockOp", 1e3),
    ("copy_block", "CopyBlockOp", 1e3),
    ("replace_block", "ReplaceBlockOp", 1e3),
    ("heartbeat", "Heartbeats", 1e3),
    ("block_report", "BlockReports", 1e3),
    ("flush", "FlushNanos", 1e9),
    ("fsync", "FsyncNanos", 1e9),
];
