//! The NFS client's and the NFS server's counts of calls.

use gaugebox_sdk::Report;

use super::columns::{counts, named};
use super::{Collector, Scrape};

/// It comes with the module that both need, and is then in every network namespace.
pub const DIRECTORY: &str = "/proc/net/rpc";
const CLIENT: &str = "/proc/1/net/rpc/nfs";
const SERVER: &str = "/proc/1/net/rpc/nfsd";

// A line of methods starts with their number. node_exporter spells them so.
const VERSION_2: &str = "- Null GetAttr SetAttr Root Lookup ReadLink Read WrCache Write Create \
    Remove Rename Link SymLink MkDir RmDir ReadDir FsStat";
const VERSION_3: &str = "- Null GetAttr SetAttr Lookup Access ReadLink Read Write Create MkDir \
    SymLink MkNod Remove RmDir Rename Link ReadDir ReadDirPlus FsStat FsInfo PathConf Commit";
const CLIENT_VERSION_4: &str = "- Null Read Write Commit Open OpenConfirm OpenNoattr \
    OpenDowngrade Close Setattr FsInfo Renew SetClientID SetClientIDConfirm Lock Lockt Locku \
    Access Getattr Lookup LookupRoot Remove Rename Link Symlink Create Pathconf StatFs ReadLink \
    ReadDir ServerCaps DelegReturn GetACL SetACL FsLocations ReleaseLockowner Secinfo FsidPresent \
    ExchangeID CreateSession DestroySession Sequence GetLeaseTime ReclaimComplete LayoutGet \
    GetDeviceInfo LayoutCommit LayoutReturn SecinfoNoName TestStateID FreeStateID GetDeviceList \
    BindConnToSession DestroyClientID Seek Allocate DeAllocate LayoutStats Clone";
const SERVER_VERSION_4: &str = "- - - - Access Close Commit Create DelegPurge DelegReturn GetAttr \
    GetFH Link Lock Lockt Locku Lookup LookupRoot Nverify Open OpenAttr OpenConfirm OpenDgrd PutFH \
    - - Read ReadDir ReadLink Remove Rename Renew RestoreFH SaveFH SecInfo SetAttr SetClientID \
    SetClientIDConfirm Verify Write RelLockOwner";

/// A line's key, a column on it, and that column's metric and help.
type Column = (&'static str, usize, &'static str, &'static str);

#[rustfmt::skip]
const OF_CLIENT: [Column; 4] = [
    ("net", 3, "node_nfs_connections_total", "TCP connections that the client made."),
    ("rpc", 0, "node_nfs_rpcs_total", "Calls that the client made."),
    ("rpc", 1, "node_nfs_rpc_retransmissions_total", "Calls that were sent again."),
    ("rpc", 2, "node_nfs_rpc_authentication_refreshes_total", "Times that credentials were renewed."),
];

#[rustfmt::skip]
const OF_SERVER: [Column; 11] = [
    ("rc", 0, "node_nfsd_reply_cache_hits_total", "Repeated calls that were answered from the cache."),
    ("rc", 1, "node_nfsd_reply_cache_misses_total", "Calls whose replies were new to the cache."),
    ("rc", 2, "node_nfsd_reply_cache_nocache_total", "Calls whose replies need no cache."),
    ("fh", 0, "node_nfsd_file_handles_stale_total", "Calls for a file that was gone."),
    ("io", 0, "node_nfsd_disk_bytes_read_total", "Bytes read for clients."),
    ("io", 1, "node_nfsd_disk_bytes_written_total", "Bytes written for clients."),
    ("th", 0, "node_nfsd_server_threads", "The server's threads."),
    ("ra", 0, "node_nfsd_read_ahead_cache_size_blocks", "The size of the read-ahead cache."),
    ("ra", 11, "node_nfsd_read_ahead_cache_not_found_total", "Reads that missed that cache."),
    ("net", 3, "node_nfsd_connections_total", "TCP connections that the server took."),
    ("rpc", 0, "node_nfsd_server_rpcs_total", "Calls that the server took."),
];

pub struct Client;

impl Collector for Client {
    fn paths(&self) -> &'static [&'static str] {
        &[CLIENT]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let text = scrape.files.text(CLIENT);
        add_columns(text, &OF_CLIENT, scrape.report);
        for (protocol, count) in named(text, "net", "- udp tcp") {
            let mut record = scrape.report.record(&[("protocol", protocol)]);
            record.counter("node_nfs_packets_total", "The client's packets.", count);
        }
        for (key, version, methods) in
            [("proc2", "2", VERSION_2), ("proc3", "3", VERSION_3), ("proc4", "4", CLIENT_VERSION_4)]
        {
            for (method, count) in named(text, key, methods) {
                let mut record = scrape.report.record(&[("proto", version), ("method", method)]);
                record.counter("node_nfs_requests_total", "The client's calls of a method.", count);
            }
        }
    }
}

pub struct Server;

impl Collector for Server {
    fn paths(&self) -> &'static [&'static str] {
        &[SERVER]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let text = scrape.files.text(SERVER);
        add_columns(text, &OF_SERVER, scrape.report);
        for (protocol, count) in named(text, "net", "- udp tcp") {
            let mut record = scrape.report.record(&[("proto", protocol)]);
            record.counter("node_nfsd_packets_total", "The server's packets.", count);
        }
        for (error, count) in named(text, "rpc", "- - fmt auth cInt") {
            let mut record = scrape.report.record(&[("error", error)]);
            record.counter("node_nfsd_rpc_errors_total", "Calls that the server refused.", count);
        }
        for (key, version, methods) in [
            ("proc2", "2", VERSION_2),
            ("proc3", "3", VERSION_3),
            ("proc4ops", "4", SERVER_VERSION_4),
            ("wdeleg_getattr", "4", "WdelegGetattr"),
        ] {
            for (method, count) in named(text, key, methods).filter(|pair| pair.0 != "Null") {
                let mut record = scrape.report.record(&[("proto", version), ("method", method)]);
                record.counter("node_nfsd_requests_total", "Clients' calls of a method.", count);
            }
        }
    }
}

fn add_columns(text: &str, columns: &[Column], report: &mut Report) {
    let mut record = report.record(&[]);
    for &(key, column, name, help) in columns {
        let value = counts(text, key).nth(column).flatten();
        match name.ends_with("_total") {
            true => record.counter(name, help, value),
            false => record.gauge(name, help, value),
        };
    }
}
