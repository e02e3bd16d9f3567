//! The real Hadoop cluster of `tests/yarn`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;
use tempfile::TempDir;

use super::server::client;
use super::{PATIENCE, repository, tool};

pub struct Cluster {
    child: Child,
    replies: Receiver<String>,
    directory: TempDir,
    /// Their URLs. The first is the active one at the start.
    pub managers: Vec<String>,
    pub node_manager: String,
    pub local_dir: String,
    /// With `--hdfs`, the URLs of the NameNode and the DataNode.
    pub hdfs: Vec<String>,
    manager_pids: Vec<Pid>,
}

/// Whether the cluster can be built here.
pub fn has_java() -> bool {
    tool("javac").and_then(|_| tool("mvn")).is_some()
}

impl Cluster {
    /// Takes the arguments that `Main.java` describes.
    pub fn start(arguments: &[&str]) -> Option<Self> {
        let directory = has_java().then(|| TempDir::new().unwrap())?;
        let mut child = Command::new(repository().join("tests/yarn/cluster.sh"))
            .args(arguments)
            .current_dir(&directory)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(directory.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        let (sender, replies) = mpsc::channel();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let mut cluster = Self {
            replies,
            child,
            directory,
            managers: Vec::new(),
            node_manager: String::new(),
            local_dir: String::new(),
            hdfs: Vec::new(),
            manager_pids: Vec::new(),
        };
        let greeting = cluster.reply();
        let fields: Vec<&str> = greeting.split('\t').collect();
        cluster.managers = fields[0].split(' ').map(String::from).collect();
        cluster.node_manager = fields[1].into();
        cluster.local_dir = fields[2].into();
        let pid = |text: &str| Pid::from_raw(text.parse().unwrap()).unwrap();
        cluster.manager_pids = fields[3].split_whitespace().map(pid).collect();
        cluster.hdfs = fields[4].split_whitespace().map(String::from).collect();
        Some(cluster)
    }

    /// Gives it one of `Main.java`'s commands, and waits for the reply.
    pub fn command(&mut self, line: &str) -> String {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
        self.reply()
    }

    fn reply(&self) -> String {
        // The first may wait for Maven too.
        self.replies.recv_timeout(2 * PATIENCE).expect("the cluster gave no reply")
    }

    pub fn signal_manager(&self, index: usize, signal: Signal) {
        kill_process(self.manager_pids[index], signal).unwrap();
    }

    /// What the first ResourceManager itself says.
    pub fn get(&self, target: &str) -> Value {
        let request = client().get([&self.managers[0], target].concat());
        let request = request.config().timeout_global(Some(PATIENCE)).build();
        let mut reply = request.header("Accept", "application/json").call().unwrap();
        serde_json::from_slice(&reply.body_mut().read_to_vec().unwrap()).unwrap()
    }

    /// Null if there is none yet. Without `--ha`, the NodeManager's beans are there too.
    pub fn bean(&self, name: &str) -> Value {
        self.get(&format!("/jmx?qry=Hadoop:service=*,name={name}"))["beans"][0].clone()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Containers are in groups of their own, and end when they see that the cluster has.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = fs::read_to_string(self.directory.path().join("log")).unwrap_or_default();
            eprintln!("--- Hadoop's log ---\n{log}");
        }
    }
}
