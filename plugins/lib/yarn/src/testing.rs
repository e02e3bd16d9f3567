//! Daemons on the SDK's fake host, for the plugins' unit tests.

use gaugebox_sdk::testing::FakeHost;
use serde_json::{Value, json};

use crate::beans::BeanName;
use crate::ha::INFO;

/// A daemon's URL, and the host on which it answers.
pub struct FakeDaemon<'a>(pub &'a FakeHost, pub &'a str);

impl FakeDaemon<'_> {
    /// `since` is in Unix seconds.
    pub fn is(&self, state: &str, since: f64) {
        let info = json!({"clusterInfo": {"haState": state, "startedOn": since * 1e3}});
        self.0.respond(&[self.1, INFO].concat(), 200, info.to_string());
    }

    /// Gives it a bean with these attributes, or for null takes the bean away.
    pub fn has(&self, name: BeanName, mut attributes: Value) {
        if attributes.is_object() {
            attributes["name"] = format!("Hadoop:service=Any,{}", name.0).into();
        }
        let reply = json!({"beans": [attributes]}).to_string();
        self.0.respond(&[self.1, &name.target()].concat(), 200, reply);
    }
}
