//! A gaugebox that runs in the guest, as the packaged service or in a container.

use std::time::Duration;

use serde_json::Value;
use support::{Exposition, wait_for, wait_up_to};

use crate::guest::{Guest, PATIENCE};

pub struct Gaugebox<'a> {
    guest: &'a Guest,
    /// The command that fetches a path, which is appended to it.
    curl: String,
}

impl<'a> Gaugebox<'a> {
    /// Waits until the one that this `curl` reaches is ready.
    pub fn reached_by(guest: &'a Guest, curl_arguments: &str) -> Self {
        let curl = format!("curl -gsS --fail-with-body {curl_arguments}");
        guest.wait_for(&format!("{curl}/readyz"));
        Self { guest, curl }
    }

    pub fn on_loopback(guest: &'a Guest) -> Self {
        Self::reached_by(guest, "http://127.0.0.1:9780")
    }

    /// Installs a package, which must start the service, and restarts that with `config` added.
    pub fn install(guest: &'a Guest, package: &str, config: &str) -> Self {
        guest.run(&format!("dpkg -i {package}; systemctl is-active gaugebox"));
        guest.add_compiled_plugins("/var/lib/gaugebox", "gaugebox");
        guest.write("/etc/gaugebox/conf.d/test.toml", config);
        guest.run("systemctl restart gaugebox");
        Self::on_loopback(guest)
    }

    #[track_caller]
    fn get(&self, path: &str) -> String {
        self.guest.run(&format!("{}{path}", self.curl))
    }

    pub fn post(&self, source: &str, event: &str) {
        self.guest.run(&format!("{}/v1/sources/{source}/events -d '{event}'", self.curl));
    }

    /// The metrics, once no source is down. Under emulation, a first call can run out of time.
    pub fn metrics(&self) -> Exposition {
        wait_for(|| {
            let metrics = Exposition::parse(&self.get("/metrics"));
            let up = metrics.select("gaugebox_source_up", &[]);
            if up.iter().all(|&(_, up)| up == 1.0) { Ok(metrics) } else { Err(format!("{up:?}")) }
        })
    }

    /// The metrics, once a call of this source has both started and ended from now on.
    pub fn next_metrics(&self, source: &str) -> Exposition {
        let calls = || self.source(source)["cost"]["collections"].as_u64().unwrap();
        let before = calls();
        wait_up_to(PATIENCE, || (calls() >= before + 2).then_some(()).ok_or("no call".into()));
        self.metrics()
    }

    pub fn source(&self, name: &str) -> Value {
        serde_json::from_str(&self.get(&format!("/v1/sources/{name}"))).unwrap()
    }

    /// Every source that is not disabled must become `ok`, with no warning and nothing refused.
    #[track_caller]
    pub fn assert_healthy(&self) {
        let is_empty = |list: &Value| list.as_array().unwrap().is_empty();
        let is_healthy = |source: &Value| {
            let is_quiet = is_empty(&source["warnings"]) && is_empty(&source["refused"]);
            source["status"] == "disabled" || (source["status"] == "ok" && is_quiet)
        };
        wait_up_to(Duration::from_mins(1), || {
            let reply: Value = self.get("/v1/sources").parse().unwrap();
            let ill = reply["sources"].as_array().unwrap().iter().find(|one| !is_healthy(one));
            ill.map_or(Ok(()), |source| Err(source.to_string()))
        });
    }

    /// It must report the guest, and not what a container or a unit's hardening shows of it.
    #[track_caller]
    pub fn assert_reports_the_machine(&self) {
        let metrics = self.metrics();
        let number = |script| Some(self.guest.run(script).parse().unwrap());
        let memory = number("echo $(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE)))");
        assert_eq!(metrics.get("node_memory_MemTotal_bytes", &[]), memory);
        let root = [("mountpoint", "/"), ("device", "/dev/vda")];
        let size = number("df -B1 --output=size / | tail -1");
        assert_eq!(metrics.get("node_filesystem_size_bytes", &root), size);
        assert_eq!(metrics.get("node_filesystem_readonly", &root), Some(0.0));
        assert_eq!(metrics.get("node_uname_info", &[("nodename", "guest")]), Some(1.0));
        let docker = [("id", "/system.slice/docker.service")];
        assert!(metrics.get("container_processes", &docker) >= Some(1.0));
    }
}
