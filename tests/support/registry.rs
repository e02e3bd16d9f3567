//! A real OCI registry on loopback, with the real tools that publish to it.

use std::path::PathBuf;
use std::process::Stdio;

use super::{Machine, Ran, Server, tool};

/// cosign would otherwise ask a public service, and write to a public log.
const OFFLINE: [&str; 3] = ["--yes", "--use-signing-config=false", "--tlog-upload=false"];

pub struct Registry<'a> {
    pub server: Server,
    machine: &'a Machine,
    oras: PathBuf,
    cosign: PathBuf,
}

impl<'a> Registry<'a> {
    /// It keeps its files in the machine's `registry`. `http` and `top` are further YAML, for that
    /// mapping and for the top one.
    pub fn start(machine: &'a Machine, http: &str, top: &str) -> Option<Self> {
        let [registry, oras, cosign] = ["docker-registry", "oras", "cosign"].map(tool);
        let storage = "storage: {filesystem: {rootdirectory: registry}}";
        let config =
            format!("version: 0.1\n{storage}\nhttp: {{addr: '127.0.0.1:0', {http}}}\n{top}");
        machine.write("registry.yml", config);
        let mut command = machine.program(registry?.to_str().unwrap());
        let server = Server::start(command.args(["serve", "registry.yml"]).stdout(Stdio::null()));
        Some(Self { server, machine, oras: oras?, cosign: cosign? })
    }

    /// Its address for a repository, with any tag.
    pub fn at(&self, name: &str) -> String {
        format!("{}/{name}", self.server.address)
    }

    #[track_caller]
    pub fn oras(&self, args: &[&str]) -> String {
        Ran::of(self.machine.program(self.oras.to_str().unwrap()).args(args)).success()
    }

    #[track_caller]
    pub fn cosign(&self, args: &[&str]) -> String {
        let mut command = self.machine.program(self.cosign.to_str().unwrap());
        // Should it try to leave this machine, the registry is no proxy and turns it away.
        command.env("HTTPS_PROXY", format!("http://{}", self.server.address));
        Ran::of(command.env("COSIGN_PASSWORD", "").env("HOME", self.machine.path("")).args(args))
            .success()
    }

    /// Writes `NAME.key` and `NAME.pub`.
    pub fn make_key(&self, name: &str) {
        self.cosign(&["generate-key-pair", "--output-key-prefix", name]);
    }

    /// Signs the artifact that a tag names, and gives its digest.
    pub fn sign(&self, tagged: &str, key: &str) -> String {
        let digest = self.oras(&["resolve", "--plain-http", tagged]).trim().to_owned();
        let pinned = format!("{}@{digest}", tagged.rsplit_once(':').unwrap().0);
        self.cosign(
            &[&["sign", "--key", key, "--allow-http-registry", &pinned], &OFFLINE[..]].concat(),
        );
        digest
    }

    pub fn sign_file(&self, file: &str, key: &str) {
        let bundle = format!("{file}.sigstore.json");
        self.cosign(
            &[&["sign-blob", "--key", key, "--bundle", &bundle, file], &OFFLINE[..]].concat(),
        );
    }

    /// Changes the last byte of a blob or a manifest in its storage.
    pub fn corrupt(&self, sha256: &str) {
        let path =
            format!("registry/docker/registry/v2/blobs/sha256/{}/{sha256}/data", &sha256[..2]);
        let mut bytes = std::fs::read(self.machine.path(&path)).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        self.machine.write(path, bytes);
    }
}
