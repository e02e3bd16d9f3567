//! Debian's real nginx and Redis, on loopback.

use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use rustix::process::Signal;

use super::{Machine, Ran, Server, free_address, tool};

/// Debian's settings, without its limit on a connection's requests.
const NGINX_CONFIG: &str = "
    daemon off; master_process on; worker_processes auto; pid nginx.pid; error_log stderr notice;
    events {}
    http {
        sendfile on; tcp_nopush on; access_log LOG; keepalive_requests 1000000000;
        client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
        uwsgi_temp_path tmp; scgi_temp_path tmp;
        server { listen ADDRESS; root site; location = /stub_status { stub_status; } }
    }";

/// A program that `tests/fetch-tools.sh` has unpacked finds its libraries beside it.
pub fn with_its_libraries(program: &Path) -> Command {
    let libraries = format!("../lib/{}-linux-gnu", std::env::consts::ARCH);
    let mut command = Command::new(program);
    command.env("LD_LIBRARY_PATH", program.with_file_name(libraries));
    command
}

/// It serves the machine's folder `site`, and `/stub_status`.
pub struct Nginx(Server);

impl Nginx {
    pub fn start(machine: &Machine, address: &str) -> Option<Self> {
        Self::start_logging(machine, address, "off")
    }

    /// With an access log, at this path in the machine.
    pub fn start_logging(machine: &Machine, address: &str, access_log: &str) -> Option<Self> {
        let mut command = Command::new(tool("nginx")?);
        machine.write(
            "nginx.conf",
            NGINX_CONFIG.replace("ADDRESS", address).replace("LOG", access_log),
        );
        // Under root, its workers run as another user.
        fs::set_permissions(machine.path(""), Permissions::from_mode(0o755)).unwrap();
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(machine.path(""));
        Some(Self(Server::start_at(&mut command, address, "start worker process")))
    }
}

impl Deref for Nginx {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}

/// Its workers would outlive a kill.
impl Drop for Nginx {
    fn drop(&mut self) {
        self.0.stop(Signal::TERM);
    }
}

/// It listens on the machine's `redis.sock` too, and stores nothing.
pub struct Redis {
    server: Server,
    client: Box<dyn Fn() -> Command>,
}

impl Redis {
    pub fn start(machine: &Machine) -> Option<Self> {
        Self::start_at(machine, &free_address(), "")
    }

    /// An empty password is none.
    pub fn start_at(machine: &Machine, address: &str, password: &str) -> Option<Self> {
        let (program, cli) = tool("redis-server").zip(tool("redis-cli"))?;
        let port = address.rsplit(':').next().unwrap();
        let socket = machine.path("redis.sock");
        let mut command = with_its_libraries(&program);
        command.current_dir(machine.path("")).arg("--unixsocket").arg(&socket);
        command.args(["--bind", "127.0.0.1", "--port", port, "--requirepass", password]);
        command.args(["--save", "", "--maxmemory", "64mb", "--logfile", "/dev/stderr"]);
        let server = Server::start_at(&mut command, address, "Ready to accept");

        let password = Some(password.to_owned()).filter(|text| !text.is_empty());
        let client = move || {
            let mut command = with_its_libraries(&cli);
            command
                .arg("-s")
                .arg(&socket)
                .envs(password.iter().map(|text| ("REDISCLI_AUTH", text)));
            command
        };
        Some(Self { server, client: Box::new(client) })
    }

    pub fn address(&self) -> &str {
        &self.server.address
    }

    /// Sends one command, whose words are split at spaces.
    pub fn ask(&self, words: &str) -> String {
        Ran::of((self.client)().args(words.split(' '))).success()
    }
}
