//! What every daemon has.

use crate::metric::Attributes::{By, One};
use crate::metric::Unit::{Base, MiB, Millis};
use crate::metric::{Metric, Timings};

/// Of `JvmMetrics`. It has no figures by collector here, as `/jmx` drops names with a space.
pub const JVM: &[Metric] = &[
    Metric("hadoop_jvm_heap_used_bytes", One("MemHeapUsedM"), MiB,
        "Heap in use, with what is not yet collected."),
    Metric("hadoop_jvm_heap_committed_bytes", One("MemHeapCommittedM"), MiB,
        "Heap that the JVM has taken from the system."),
    Metric("hadoop_jvm_heap_max_bytes", One("MemHeapMaxM"), MiB,
        "The most that the heap may grow to."),
    Metric("hadoop_jvm_nonheap_used_bytes", One("MemNonHeapUsedM"), MiB,
        "Memory in use for classes and compiled code."),
    Metric("hadoop_jvm_gc_collections_total", One("GcCount"), Base,
        "Garbage collections."),
    Metric("hadoop_jvm_gc_seconds_total", One("GcTimeMillis"), Millis,
        "Time spent on garbage collections."),
    Metric("hadoop_jvm_threads", By("state", &[
        ("runnable", "ThreadsRunnable"),
        ("blocked", "ThreadsBlocked"),
        ("waiting", "ThreadsWaiting"),
        ("timed_waiting", "ThreadsTimedWaiting"),
    ]), Base, "Threads in this state."),
];

/// Of `RpcActivityForPortPORT`.
pub const RPC: &[Metric] = &[
    Metric("hadoop_rpc_calls_total", One("RpcProcessingTimeNumOps"), Base,
        "Calls that were handled."),
    Metric("hadoop_rpc_queued_calls", One("CallQueueLength"), Base,
        "Calls that wait for a handler."),
    Metric("hadoop_rpc_backoffs_total", One("RpcClientBackoff"), Base,
        "Calls that were turned away, to be tried later."),
    Metric("hadoop_rpc_connections", One("NumOpenConnections"), Base,
        "Open connections."),
    Metric("hadoop_rpc_received_bytes_total", One("ReceivedBytes"), Base,
        "Bytes of calls."),
    Metric("hadoop_rpc_sent_bytes_total", One("SentBytes"), Base,
        "Bytes of replies."),
    Metric("hadoop_rpc_authentication_failures_total", One("RpcAuthenticationFailures"), Base,
        "Clients that failed to prove who they are."),
    Metric("hadoop_rpc_authorization_failures_total", One("RpcAuthorizationFailures"), Base,
        "Clients that may not use the protocol."),
];

/// Of `RpcQueueTime` and `RpcProcessingTime`.
pub const RPC_MEANS: [(&str, &str); 2] = [
    ("hadoop_rpc_queue_mean_seconds",
        "Mean time that a call waited for a handler, over the daemon's last interval."),
    ("hadoop_rpc_processing_mean_seconds",
        "Mean time that a handler took for a call, over the daemon's last interval."),
];

pub const RPC_TIMINGS: Timings = Timings {
    count: ("hadoop_rpc_ops_total", "Calls of this method that threw no exception."),
    mean: ("hadoop_rpc_op_mean_seconds",
        "Mean time that a handler took for this method, over the daemon's last interval."),
};

pub const RPC_EXCEPTIONS: (&str, &str) =
    ("hadoop_rpc_exceptions_total", "Calls that threw this exception.");
