//! A child process that serves HTTP on a loopback port of its own choosing.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::wait_for;

pub struct Server {
    child: Child,
    log: NamedTempFile,
    client: ureq::Agent,
    pub address: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|error| panic!("{error}: {}", self.text()))
    }
}

pub fn client() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into()
}

/// For a program that cannot choose its own port, or say in time which it chose.
pub fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

/// A loopback address of a server's own, so that no other test takes its port while it is down.
pub fn own_address(port: u16) -> String {
    let [a, b, c] = [(); 3].map(|()| fastrand::u8(1..255));
    format!("127.{a}.{b}.{c}:{port}")
}

impl Server {
    pub fn spawn(command: &mut Command, address: &str) -> Self {
        let log = NamedTempFile::new().unwrap();
        let child = command.stderr(File::create(log.path()).unwrap()).spawn().unwrap();
        Self { child, log, client: client(), address: address.into() }
    }

    /// For a command that is told its address, and logs `ready` once it listens there.
    pub fn start_at(command: &mut Command, address: &str, ready: &str) -> Self {
        let server = Self::spawn(command, address);
        server.wait_for_log(ready);
        wait_for(|| TcpStream::connect(address).map_err(|error| error.to_string()));
        server
    }

    /// The command must listen on `127.0.0.1:0`, and log the address that it got.
    pub fn start(command: &mut Command) -> Self {
        let mut server = Self::spawn(command, "");
        server.address = wait_for(|| {
            let log = server.log();
            assert!(server.child.try_wait().unwrap().is_none(), "it exited:\n{log}");
            let mut ports = log
                .split("127.0.0.1:")
                .skip(1)
                .filter_map(|rest| rest.split_once(|c: char| !c.is_ascii_digit()));
            ports
                .find(|(port, _)| *port != "0")
                .map(|(port, _)| format!("127.0.0.1:{port}"))
                .ok_or(log.clone())
        });
        server
    }

    /// Drops the connections that it keeps between requests.
    pub fn reconnect(&mut self) {
        self.client = client();
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    #[track_caller]
    pub fn wait_for_log(&self, part: &str) {
        wait_for(|| {
            let log = self.log();
            if log.contains(part) { Ok(()) } else { Err(log) }
        });
    }

    pub fn request(&self, method: &str, path: &str, headers: &[(&str, &str)]) -> Reply {
        self.send(method, path, headers, ())
    }

    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl ureq::AsSendBody,
    ) -> Reply {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address));
        let request =
            headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let (head, body) = self.client.run(request.body(body).unwrap()).unwrap().into_parts();
        let body = body.into_with_config().read_to_vec().unwrap();
        Reply { status: head.status.as_u16(), headers: head.headers, body }
    }

    /// A GET that must succeed.
    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        let reply = self.request("GET", path, &[]);
        assert_eq!(reply.status, 200, "{path}: {}", reply.text());
        reply
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        wait_for(|| self.child.try_wait().unwrap().ok_or("it still runs".into()))
    }

    /// A path in its `/proc` directory.
    pub fn proc(&self, name: &str) -> String {
        format!("/proc/{}/{name}", self.child.id())
    }

    /// Where each of its descriptors leads.
    pub fn open_files(&self) -> Vec<String> {
        let links = fs::read_dir(self.proc("fd"))
            .unwrap()
            .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
        links.map(|target| target.display().to_string()).collect()
    }

    pub fn threads(&self) -> usize {
        fs::read_dir(self.proc("task")).unwrap().count()
    }

    /// A field of its `smaps_rollup`, such as `Rss`.
    pub fn memory_kib(&self, field: &str) -> u64 {
        let rollup = fs::read_to_string(self.proc("smaps_rollup")).unwrap();
        let line =
            rollup.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
        line.trim_end_matches("kB").trim().parse().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("--- the server's log ---\n{}", self.log());
        }
    }
}
