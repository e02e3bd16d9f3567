//! A real HTTP proxy, which demands a password.

use std::net::TcpStream;

use super::server::own_address;
use super::{Machine, Server, tool, wait_for};

pub struct Tinyproxy {
    server: Server,
    machine: Machine,
}

impl Tinyproxy {
    pub fn start() -> Option<Self> {
        let program = tool("tinyproxy")?;
        let machine = Machine::bare();
        let address = own_address(18888);
        let (host, port) = address.split_once(':').unwrap();
        let log = machine.path("log");
        let config = format!("Listen {host}\nPort {port}\nBasicAuth me s3cr3t\nLogFile {log:?}\n");
        machine.write("tinyproxy.conf", config);
        let mut command = machine.program(program.to_str().unwrap());
        let server = Server::spawn(command.args(["-d", "-c", "tinyproxy.conf"]), &address);
        wait_for(|| TcpStream::connect(&address).map_err(|error| error.to_string()));
        Some(Self { server, machine })
    }

    pub fn url(&self) -> String {
        format!("http://me:s3cr3t@{}", self.server.address)
    }

    /// Waits until it has logged a request whose first line begins this way.
    #[track_caller]
    pub fn wait_for_request(&self, start: &str) {
        wait_for(|| {
            let log = self.machine.read("log");
            if log.contains(&format!("): {start} ")) { Ok(()) } else { Err(log) }
        });
    }
}
