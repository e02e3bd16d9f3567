//! LXC's guests, Kata's sandboxes, and pods with long names.

use super::{CONFIG, V2_FILES, write_group};
use support::*;

const MEMORY: &str = "container_memory_usage_bytes";
const UID: &str = "11111111-2222-3333-4444-555555555555";

fn with_groups(paths: &[&str]) -> Machine {
    let machine = Machine::new(&format!("root = 'root'\n{CONFIG}"));
    machine.write("root/proc/7/net/dev", format!("eth0: {}\n", ["1"; 16].join(" ")));
    for path in paths {
        write_group(&machine, path, &V2_FILES[..3]);
    }
    machine
}

#[test]
fn an_lxc_guest_is_one_container_with_nothing_inside_or_beside_it() {
    for (guest, inside, monitor, name) in [
        ("lxc.payload.web", "lxc.payload.web", "lxc.monitor.web", "web"),
        ("lxc/101", "lxc/101/ns", "lxc.monitor/101", "101"),
    ] {
        let unit = format!("{inside}/system.slice/ssh.service");
        let machine = with_groups(&[guest, inside, &unit, monitor, "lxc.pivot"]);
        write_group(&machine, guest, &[("cgroup.procs", "")]);
        write_group(&machine, format!("{inside}/init.scope"), &[("cgroup.procs", "7\n")]);
        let metrics = machine.once(&[]);
        let labels = format!(
            r#"container_id="{name}",id="/{guest}",image="unknown",name="{name}",runtime="lxc""#
        );
        assert_eq!(metrics.lines(MEMORY), [format!("{MEMORY}{{{labels}}} 1000")]);
        assert_eq!(metrics.get("container_network_receive_bytes_total", &[]), Some(1.0));
        assert_eq!(metrics.get("container_processes", &[]), None);
    }
}

#[test]
fn a_kata_sandbox_is_a_container_with_its_pods_labels() {
    let sandbox = format!("kubepods/pod{UID}/kata_{:064}", 1);
    let machine = with_groups(&[&sandbox]);
    write_group(&machine, &sandbox, &[("cgroup.procs", "7\n")]);
    // The container that has a log is inside the virtual machine, and has no group here.
    machine.write(format!("root/var/log/containers/web-0_shop_app-{:064}.log", 2), "");
    machine.write(format!("root/var/log/pods/shop_web-0_{UID}/app/0.log"), "");
    let metrics = machine.once(&[]);
    let pod = [("pod_uid", UID), ("pod", "web-0"), ("namespace", "shop")];
    assert_eq!(metrics.get(MEMORY, &pod), Some(1000.0));
    assert_eq!(metrics.lines("container_network"), [""; 0], "its first process is the host's");
}

#[test]
fn a_log_name_that_the_kubelet_has_cut_still_names_its_container() {
    let id = "0123456789abcdef".repeat(4);
    let pod = "p".repeat(220);
    let machine = with_groups(&[&format!("kubepods/pod{UID}/{id}")]);
    let name = format!("{pod}_shop_app-{id}");
    machine.write(format!("root/var/log/containers/{}.log", &name[..251]), "");
    let labels = [("pod", &*pod), ("namespace", "shop"), ("container", "app")];
    assert_eq!(machine.once(&[]).get(MEMORY, &labels), Some(1000.0));
}
