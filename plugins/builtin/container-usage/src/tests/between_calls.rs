//! What one instance keeps from call to call, and when it lets go of that.

use std::rc::Rc;
use std::time::Duration;

use gaugebox_sdk::host::ErrorKind;
use kernel_files::Problems;

use super::*;
use crate::cgroups::Finder;
use crate::identity::Classifier;

const SEEN: &str = "container_last_seen";
const ENDED: &str = "container_finished_timestamp_seconds";

/// Calls it until it has no reason left to walk the tree, and gives the last report.
fn settle(plugin: &mut Running<ContainerUsage>) -> Collected {
    (0..4).map(|_| plugin.collect().unwrap()).collect::<Vec<_>>().remove(3)
}

#[test]
fn a_tree_is_walked_again_only_if_it_has_changed_or_could_not_be_read() {
    let host = FakeHost::new();
    run(&host, "/system.slice/a.service", 1, 1);
    let (mut finder, classifier) = (Finder::default(), Classifier::new(&[]).unwrap());
    let mut find = || finder.find(&classifier, &mut Problems::default());
    find();
    let settled = find();
    run(&host, "/system.slice/a.service", 2, 2);
    assert!(Rc::ptr_eq(&settled, &find()));

    host.fail("/sys/fs/cgroup/system.slice", ErrorKind::Other);
    assert_eq!([find().groups.len(), find().groups.len()], [0, 0]);
    host.fail("/sys/fs/cgroup/system.slice", None);
    assert_eq!(find().groups.len(), 1);
}

#[test]
fn the_very_next_call_has_a_container_that_is_new_or_made_again() {
    let host = FakeHost::new();
    run(&host, "/jobs/a", 1, 1);
    run(&host, "/system.slice/web.service", 1, 1);
    let mut plugin = start(&host);

    let within_a_leaf = format!("/system.slice/web.service/libpod-payload-{}", hex('a'));
    let changes =
        [(Some("/jobs/a"), "/jobs/b"), (Some("/jobs/b"), "/jobs/b"), (None, &within_a_leaf)];
    for (removed, made) in changes {
        settle(&mut plugin);
        removed.inspect(|id| host.remove(&format!("/sys/fs/cgroup{id}")));
        run(&host, made, 1, 1);
        let collected = plugin.collect().unwrap();
        let samples = collected.value("container_memory_observed_bytes_count", &[("id", made)]);
        assert_eq!(samples, Some(1.0), "{made}");
        assert!(removed.is_none_or(|id| collected.finished_value(ENDED, &[("id", id)]).is_some()));
    }
}

#[test]
fn the_very_next_call_has_a_hierarchy_that_is_new() {
    let host = FakeHost::new();
    write(&host, "/memory/jobs/a", &[("memory.usage_in_bytes", "1\n")]);
    let mut plugin = start(&host);
    assert_eq!(settle(&mut plugin).count(SEEN, &[]), 1);
    write(&host, "/pids/jobs/a", &[("pids.current", "3\n")]);
    assert_eq!(plugin.collect().unwrap().value("container_threads", &[]), Some(3.0));
}

#[test]
fn the_root_follows_a_change_of_io_scheduler_and_of_a_disks_name() {
    let host = FakeHost::new();
    let mut plugin = start(&host);
    for (prefix, disk, reads) in [("throttle.", "sda", 1), ("bfq.", "sdb", 2)] {
        host.write("/proc/diskstats", format!("8 0 {disk} 0\n"));
        for (file, count) in [("io_service_bytes", 512), ("io_serviced", reads)] {
            let name = format!("blkio.{prefix}{file}_recursive");
            write(&host, "/blkio", &[(&name, &format!("8:0 Read {count}\n"))]);
        }
        for _ in ["the call that finds the files", "one that expects them"] {
            let device = [("device", &*format!("/dev/{disk}"))];
            let served = plugin.collect().unwrap().value("container_fs_reads_total", &device);
            assert_eq!(served, Some(f64::from(reads)));
        }
    }
}

#[test]
fn with_no_container_left_the_state_is_saved_only_when_a_parent_goes() {
    let host = FakeHost::new();
    run(&host, "/jobs/a", 1, 1);
    write(&host, "/jobs", &[("memory.events", "oom_kill 0\n")]);
    let mut plugin = start(&host);
    let mut state_after_a_call = || {
        host.advance(Duration::from_secs(10));
        plugin.collect().unwrap();
        host.state()
    };
    assert_ne!(state_after_a_call(), state_after_a_call());
    host.remove("/sys/fs/cgroup/jobs/a");
    let idle = state_after_a_call();
    assert_eq!(state_after_a_call(), idle);
    host.remove("/sys/fs/cgroup/jobs");
    assert_ne!(state_after_a_call(), idle);
}

#[test]
fn a_process_that_leaves_the_machines_network_is_noticed_however_late() {
    for (stays_for, noticed_within) in [(1, 1), (50, 150)] {
        let host = FakeHost::new();
        let id = format!("/docker/{}", hex('a'));
        write(&host, &id, &[("cgroup.procs", "1\n")]);
        host.write("/proc/1/net/dev", NET_DEV);
        let mut plugin = start(&host);
        let mut has_traffic = |_| {
            host.advance(Duration::from_secs(1));
            let collected = plugin.collect().unwrap();
            collected.count("container_network_receive_bytes_total", &[("id", &id)]) > 0
        };
        assert!(!(0..stays_for).any(&mut has_traffic));
        // A file with a new inode is another namespace's.
        host.remove("/proc/1/net/dev");
        host.write("/proc/1/net/dev", NET_DEV);
        assert!((0..noticed_within).any(has_traffic));
    }
}
