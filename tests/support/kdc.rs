//! MIT's real KDC on loopback, with a realm of its own.

use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Daemon, Machine, Ran, Server, free_address, tool, with_its_libraries};

pub struct Kdc {
    files: Machine,
    programs: PathBuf,
    address: String,
    server: Option<Server>,
}

impl Kdc {
    /// No ticket lasts longer than this.
    pub const TICKET_SECONDS: u64 = 6;
    /// The lines of a credential that work with [`Self::client_keytab`] in the file `keytab`.
    pub const KEYS: &str = "keytab-file = 'keytab', principal = 'gaugebox@TEST.INVALID'";

    /// It knows `gaugebox` and `HTTP/localhost`.
    pub fn start() -> Option<Self> {
        let programs = tool("krb5kdc")?.parent()?.to_owned();
        let mut kdc =
            Self { files: Machine::bare(), programs, address: free_address(), server: None };
        kdc.configure("");
        Ran::of(kdc.program("kdb5_util").args(["create", "-s", "-P", "master"])).success();
        for (principal, keytab) in
            [("gaugebox", "client.keytab"), ("HTTP/localhost", "server.keytab")]
        {
            kdc.admin(&format!("addprinc -randkey +requires_preauth {principal}"));
            kdc.admin(&format!("ktadd -k {keytab} {principal}"));
        }
        kdc.restart();
        Some(kdc)
    }

    /// Writes the one file that the KDC and its clients read. No name server is asked.
    pub fn configure(&self, more_defaults: &str) {
        let Self { address, .. } = self;
        let text = format!(
            "[libdefaults]
             default_realm = TEST.INVALID
             dns_lookup_kdc = false
             dns_canonicalize_hostname = false
             qualify_shortname = \"\"
             {more_defaults}
             [realms]
             TEST.INVALID = {{
                 kdc = {address}
                 kdc_listen = {address}
                 kdc_tcp_listen = {address}
                 database_name = $HERE/database
                 key_stash_file = $HERE/stash
                 max_life = {}s
             }}
             [dbmodules]
             db_module_dir = {}/krb5/plugins/kdb
             [logging]
             kdc = STDERR
             ",
            Self::TICKET_SECONDS,
            self.libraries().display(),
        );
        let lines: Vec<_> = text.lines().map(str::trim).collect();
        self.files.write("krb5.conf", self.files.expand(&lines.join("\n")));
    }

    pub fn let_tickets_last_a_day(&mut self) {
        let short = format!("max_life = {}s", Self::TICKET_SECONDS);
        self.files
            .write("krb5.conf", self.files.read("krb5.conf").replace(&short, "max_life = 1d"));
        for principal in ["krbtgt/TEST.INVALID", "gaugebox", "HTTP/localhost"] {
            self.admin(&format!("modprinc -maxlife 1d {principal}"));
        }
        self.restart();
    }

    pub fn admin(&self, query: &str) {
        Ran::of(self.program("kadmin.local").args(query.split(' '))).success();
    }

    pub fn restart(&mut self) {
        self.run(self.program("krb5kdc"));
    }

    pub fn restart_an_hour_ahead(&mut self) {
        let library = super::faketime_library().expect("the KDC's clock cannot be set without it");
        let mut command = self.program("krb5kdc");
        command.env("LD_PRELOAD", library).env("FAKETIME", "+1h");
        self.run(command);
    }

    fn run(&mut self, mut command: Command) {
        self.stop();
        self.server =
            Some(Server::start_at(command.arg("-n"), &self.address, "commencing operation"));
    }

    pub fn stop(&mut self) {
        self.server = None;
    }

    /// While the socket is held, requests get no answer at all.
    pub fn fall_silent(&mut self) -> UdpSocket {
        self.stop();
        UdpSocket::bind(&self.address).unwrap()
    }

    /// How often it has given out a first ticket since it last started.
    pub fn logins(&self) -> usize {
        let log = self.server.as_ref().unwrap().log();
        log.lines().filter(|line| line.contains("AS_REQ") && line.contains("ISSUE")).count()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.files.path(name)
    }

    pub fn client_keytab(&self) -> Vec<u8> {
        std::fs::read(self.path("client.keytab")).unwrap()
    }

    /// gaugebox on `machine`, in this realm.
    pub fn command(&self, machine: &Machine, args: &[&str]) -> Command {
        let mut command = machine.command(args);
        command.env("KRB5_CONFIG", self.path("krb5.conf"));
        command
    }

    pub fn launch(&self, machine: &Machine) -> Daemon {
        Daemon(Server::start(&mut self.command(machine, &["run", "--listen=127.0.0.1:0"])))
    }

    fn program(&self, name: &str) -> Command {
        let mut command = with_its_libraries(&self.programs.join(name));
        command
            .env("KRB5_CONFIG", self.path("krb5.conf"))
            .env("KRB5_KDC_PROFILE", "/dev/null")
            .current_dir(self.path(""));
        command
    }

    fn libraries(&self) -> PathBuf {
        self.programs
            .join(Path::new("../lib").join(format!("{}-linux-gnu", std::env::consts::ARCH)))
    }
}
