use gaugebox_sdk::Report;

/// How each daemon fared in a poll.
pub struct Health {
    pub(crate) plugin: &'static str,
    pub(crate) daemons: Vec<DaemonHealth>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct DaemonHealth {
    pub url: String,
    pub is_up: bool,
    /// It is known only of a ResourceManager that is up.
    pub is_active: Option<bool>,
}

impl Health {
    pub fn has_active(&self) -> bool {
        self.daemons.iter().any(|daemon| daemon.is_active == Some(true))
    }

    pub fn report(&self, report: &mut Report) {
        for daemon in &self.daemons {
            report
                .record(&[("plugin", self.plugin), ("daemon", &daemon.url)])
                .gauge(
                    "yarn_daemon_up",
                    "Whether the daemon answered the last poll.",
                    f64::from(daemon.is_up),
                )
                .gauge(
                    "yarn_resourcemanager_active",
                    "Whether the ResourceManager is the active one.",
                    daemon.is_active.map(f64::from),
                );
        }
        for warning in &self.warnings {
            report.warn(warning);
        }
    }
}
