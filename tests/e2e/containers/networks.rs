//! Containers in real network namespaces.

use std::io::Read;
use std::process::{Child, Command, Stdio};

use super::{CONFIG, V2_FILES, write_group};
use support::*;

/// Starts a process through this command. It ends when its input does.
fn process(command: &str) -> Child {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("exec {command} sh -c 'echo && exec cat'")]);
    let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    child
}

#[test]
fn traffic_is_counted_once_for_each_network_namespace() {
    let machine = Machine::new(&format!("root = 'root'\n{CONFIG}"));
    let Some(namespace) = machine.namespace() else { return };
    if tool("ip").is_none() {
        return;
    }
    let mut processes = vec![process("unshare --net"), process("unshare --net")];
    for owner in &processes {
        let add_link = "ip link add eth0 type veth peer name veth0";
        namespace.run(&format!("nsenter --net --target {} {add_link}", owner.id()));
    }
    processes.push(process(&format!("nsenter --net --target {}", processes[0].id())));
    processes.push(process("nsenter --net --target $PPID"));
    for (number, process) in processes.iter().enumerate() {
        let files = [V2_FILES[0], ("cgroup.procs", &process.id().to_string())];
        write_group(&machine, format!("docker/{number:064}"), &files);
    }
    // The test's own namespace stands for the machine's.
    let own = std::process::id();
    namespace.run(&format!(
        "mkdir root/proc && mount -t proc proc root/proc && mount --bind /proc/{own} root/proc/1"
    ));

    let daemon = namespace.launch();
    daemon.wait_until_ready();
    let metrics = daemon.metrics();
    let has_counters = [0, 1, 2, 3].map(|number| {
        let id = format!("{number:064}");
        !metrics
            .select("container_network_receive_bytes_total", &[("container_id", &id)])
            .is_empty()
    });
    // A fixture's inodes do not tell which of the two that share a namespace is older.
    assert!(matches!(has_counters, [true, true, false, false] | [false, true, true, false]));
    for mut process in processes {
        drop(process.stdin.take());
        process.wait().unwrap();
    }
}
