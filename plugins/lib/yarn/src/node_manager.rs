//! Polls one NodeManager.

use gaugebox_sdk::{Call, Result};

use crate::health::{DaemonHealth, Health};
use crate::urls::Daemons;
use crate::visit::Deadlines;
use crate::{Failure, Urls, Visit};

pub struct NodeManager {
    plugin: &'static str,
    daemons: Daemons,
}

impl NodeManager {
    /// Takes the settings of a plugin's config. `None` means that the source takes events.
    pub fn new(
        plugin: &'static str,
        urls: Option<Urls>,
        user: Option<String>,
    ) -> Result<Option<Self>> {
        match Daemons::if_any(urls, user)? {
            Some(daemons) if daemons.urls.len() > 1 => {
                Err("config.urls: give one NodeManager, and a source to each other one".into())
            }
            daemons => Ok(daemons.map(|daemons| Self { plugin, daemons })),
        }
    }

    /// Has `read` visit it. It is an error only if it does not answer.
    pub fn poll<T>(
        &self,
        call: &Call,
        read: impl Fn(&Visit) -> Result<T, Failure>,
    ) -> Result<(Option<T>, Health)> {
        let visit = self.daemons.visit(0, Deadlines::of(call).read, 1);
        let (reading, warnings) = match read(&visit) {
            Ok(reading) => (Some(reading), Vec::new()),
            Err(lack @ Failure::Lacking(_)) => (None, vec![lack.explain(visit.url)]),
            Err(failure) => return Err(failure.explain(visit.url).into()),
        };
        let daemons = vec![DaemonHealth { url: visit.url.into(), is_up: true, is_active: None }];
        Ok((reading, Health { plugin: self.plugin, daemons, warnings }))
    }
}
