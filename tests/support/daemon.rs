//! A running `gaugebox run`.

use std::ops::{Deref, DerefMut};

use serde_json::Value;

use super::{Exposition, Reply, Server, wait_for};

pub struct Daemon(pub Server);

impl Deref for Daemon {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}

impl DerefMut for Daemon {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.0
    }
}

impl Daemon {
    pub fn wait_until_ready(&self) {
        wait_for(|| {
            (self.request("GET", "/readyz", &[]).status == 200)
                .then_some(())
                .ok_or("not ready".into())
        });
    }

    pub fn metrics(&self) -> Exposition {
        Exposition::parse(self.get("/metrics").text())
    }

    /// Its entry in `/v1/sources`, or null.
    pub fn source(&self, name: &str) -> Value {
        let reply = self.request("GET", &format!("/v1/sources/{name}"), &[]);
        if reply.status == 404 { Value::Null } else { reply.json() }
    }

    pub fn post(&self, source: &str, events: impl AsRef<[u8]>) -> Reply {
        self.send("POST", &format!("/v1/sources/{source}/events"), &[], events.as_ref())
    }

    /// The config lines that it offers for the source's refused accesses.
    pub fn remedies(&self, source: &str) -> Vec<String> {
        let refused = self.source(source)["refused"].take();
        refused
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|refusal| Some(refusal["allow"].as_str()?.into()))
            .collect()
    }

    /// Its records in `/v1/snapshot`.
    pub fn records(&self, source: &str) -> Vec<Value> {
        let snapshot = self.get(&format!("/v1/snapshot?source={source}")).json();
        snapshot["sources"][0]["records"].as_array().unwrap().clone()
    }

    /// `more` is the rest of the query, such as `limit=5`.
    pub fn search(&self, question: &str, more: &str) -> Value {
        let question: String = url::form_urlencoded::byte_serialize(question.as_bytes()).collect();
        self.request("GET", &format!("/v1/search?q={question}&{more}"), &[]).json()
    }

    #[track_caller]
    pub fn wait_for_source(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(|| {
            let source = self.source(name);
            if holds(&source) { Ok(source) } else { Err(source.to_string()) }
        })
    }

    #[track_caller]
    pub fn wait_for_status(&self, name: &str, status: &str) -> Value {
        self.wait_for_source(name, |source| source["status"] == status)
    }

    #[track_caller]
    pub fn wait_for_metrics(&self, holds: impl Fn(&Exposition) -> bool) -> Exposition {
        wait_for(|| {
            let metrics = self.metrics();
            if holds(&metrics) { Ok(metrics) } else { Err(metrics.text) }
        })
    }

    /// Waits until a call has both started and ended from now on.
    pub fn wait_for_a_call(&self, name: &str) {
        let calls = |source: &Value| source["cost"]["collections"].as_u64().unwrap();
        let before = calls(&self.source(name));
        self.wait_for_source(name, |source| calls(source) >= before + 2);
    }
}
