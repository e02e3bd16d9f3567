//! The `[server]` table.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::table::Table;
use super::{Error, values};

#[derive(Clone, Debug, PartialEq)]
pub struct ServerSettings {
    pub max_connections: usize,
    /// For a request's headers, and again for its body.
    pub read_timeout: Duration,
    pub max_body_bytes: usize,
    pub write_token_file: Option<PathBuf>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            max_connections: 512,
            read_timeout: Duration::from_secs(10),
            max_body_bytes: 1 << 20,
            write_token_file: None,
        }
    }
}

impl ServerSettings {
    pub(super) fn read(&mut self, mut table: Table, base: &Path) -> Result<(), Error> {
        if let Some(count) = table.take("max-connections", |it| values::count(it, 1))? {
            self.max_connections = count;
        }
        let least = Duration::from_millis(1);
        if let Some(time) = table.take("read-timeout", |it| values::duration(it, least))? {
            self.read_timeout = time;
        }
        if let Some(bytes) = table.take("max-body-size", |it| values::size(it, 1 << 10, 1 << 30))? {
            self.max_body_bytes = bytes;
        }
        if let Some(path) = table.take("write-token-file", values::text)? {
            self.write_token_file = Some(base.join(path));
        }
        table.finish()
    }
}
