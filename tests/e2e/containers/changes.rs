//! What the plugin and the host keep between calls gives way to a change on the machine.

use std::fs;
use std::process::{Command, Stdio};

use super::{CONFIG, TREE, V2_FILES, write_group};
use support::*;

const SOURCE: &str = "container-usage";

/// After these the plugin has no reason left to walk the tree.
fn wait_for_calls(daemon: &Daemon) {
    (0..3).for_each(|_| daemon.wait_for_a_call(SOURCE));
}

#[test]
fn a_real_group_that_takes_anothers_place_is_found_in_a_hierarchy_that_is_not_watched() {
    let Some(folders) = CgroupFolder::create("swap", &["pids"]) else { return };
    let folder = &folders[0];
    fs::create_dir(folder.path.join("a")).unwrap();
    let config = format!("{CONFIG}\ninterval = '20ms'\nconfig.cgroups = ['{}/*']", folder.id);
    let machine = Machine::new(&config);
    let daemon = machine.start();
    wait_for_calls(&daemon);

    folder.remove("a");
    fs::create_dir(folder.path.join("b")).unwrap();
    let [a, b] = ["a", "b"].map(|name| format!("{}/{name}", folder.id));
    daemon.wait_for_metrics(|metrics| {
        metrics.get("container_finished_timestamp_seconds", &[("id", &a)]).is_some()
            && metrics.get("container_threads", &[("id", &b)]).is_some()
    });
}

#[test]
fn a_tree_that_is_mounted_later_is_found() {
    let machine = Machine::new(&format!("root = 'root'\n{CONFIG}\ninterval = '20ms'"));
    let Some(namespace) = machine.namespace() else { return };
    fs::create_dir_all(machine.path(TREE)).unwrap();
    write_group(&machine, "../later/web.service", &V2_FILES[..1]);
    let daemon = namespace.launch();
    daemon.wait_until_ready();
    wait_for_calls(&daemon);

    namespace.run(&format!("mount --bind {TREE}/../later {TREE}"));
    daemon.wait_for_metrics(|metrics| metrics.get("container_last_seen", &[]).is_some());
}

#[test]
fn a_list_of_processes_is_fresh_and_stays_open_only_on_v2() {
    ["unified", "memory"].into_iter().for_each(check_list_of_processes);
}

fn check_list_of_processes(hierarchy: &str) {
    let Some(folders) = CgroupFolder::create(&format!("{hierarchy}-lists"), &[hierarchy]) else {
        return;
    };
    let (group, id) = (folders[0].path.join("job"), format!("{}/job", folders[0].id));
    fs::create_dir(&group).unwrap();
    let machine = Machine::new(&format!("{CONFIG}\ninterval = '20ms'\nconfig.cgroups = ['{id}']"));
    let daemon = machine.start();
    let wait_for_count = |count: usize| {
        daemon.wait_for_metrics(|metrics| {
            metrics.get("container_processes", &[("id", &id)]) == Some(count as f64)
        });
    };
    let mut processes = Vec::new();
    for count in 1..=2 {
        let process = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        fs::write(group.join("cgroup.procs"), process.id().to_string()).unwrap();
        processes.push(process);
        wait_for_count(count);
    }
    let list = format!("{id}/cgroup.procs");
    let is_v2 = group.join("cgroup.events").exists();
    wait_for(|| {
        let is_open = daemon.open_files().iter().any(|file| file.ends_with(&list));
        (is_open == is_v2).then_some(()).ok_or(format!("on {hierarchy}, open is {is_open}"))
    });
    while let Some(mut process) = processes.pop() {
        drop(process.stdin.take());
        process.wait().unwrap();
        wait_for_count(processes.len());
    }
}

#[test]
fn kept_files_borrow_the_signals_descriptors_and_give_them_back() {
    // Of 400 descriptors, kept files have 75 and the built-ins' signals 19.
    const KEPT: usize = 75;
    const SIGNALS: usize = 19;
    const FIRST: usize = 6;
    let Some(folders) = CgroupFolder::create("loans", &["memory", "unified"]) else { return };
    let machine = Machine::new(&format!("{CONFIG}\ninterval = '20ms'"));
    let make = |number: usize| {
        for folder in &folders {
            fs::create_dir(folder.path.join(format!("docker-{number:064}.scope"))).unwrap();
        }
    };
    (0..FIRST).for_each(make);
    let mut script = String::from("ulimit -n 400");
    for folder in &folders {
        script += &format!(" && mount --bind {:?} {:?}", folder.path, folder.mount);
    }
    let gaugebox = machine.command(["run", "--listen=127.0.0.1:0"]);
    let mut command = machine.program("unshare");
    command.args(["--mount", "sh", "-c", &format!("{script} && exec \"$@\""), "sh"]);
    let daemon =
        Daemon(Server::start(command.arg(gaugebox.get_program()).args(gaugebox.get_args())));

    // v2's memory controller gives each group a second signal.
    let signals_each = if folders[0].path.join("memory.events").exists() { 2 } else { 1 };
    for groups in [FIRST, SIGNALS / signals_each] {
        (FIRST..groups).for_each(make);
        wait_for(|| {
            let files = daemon.open_files();
            let count = |part: &str| files.iter().filter(|file| file.contains(part)).count();
            let signals = count("/cgroup.events") * signals_each;
            let kept = count("/sys/fs/cgroup/") + count("/net/dev") + count("/diskstats") - signals;
            let is_right = signals == groups * signals_each && (groups > FIRST || kept > KEPT + 3);
            is_right.then_some(()).ok_or(format!("{signals} signals and {kept} kept files"))
        });
    }
    daemon.wait_for_status(SOURCE, "ok");
}
