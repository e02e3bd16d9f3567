//! The file that `once --record` writes: all that is needed to collect some sources again, but for
//! their plugins.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::sandbox::{MAX_TAPE_BYTES, Tracks};

/// Raise it for any change that an older gaugebox would misread, and go on reading every older one.
const FORMAT: u64 = 1;
/// JSON takes up to six bytes for one.
const MAX_FILE_BYTES: u64 = 8 * MAX_TAPE_BYTES as u64;

#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// The format's version.
    gaugebox_recording: u64,
    recorded_by: String,
    pub sources: Vec<RecordedSource>,
}

#[derive(Serialize, Deserialize)]
pub struct RecordedSource {
    pub name: String,
    /// Where its plugin was, unless that was built in.
    pub plugin_file: Option<PathBuf>,
    pub plugin_sha256: String,
    pub settings: Vec<String>,
    pub config: Json,
    pub answers: Tracks,
}

impl Recording {
    pub fn new(sources: Vec<RecordedSource>) -> Self {
        let recorded_by = concat!("gaugebox ", env!("CARGO_PKG_VERSION")).into();
        Self { gaugebox_recording: FORMAT, recorded_by, sources }
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            gaugebox_recording: u64,
        }

        let read = || {
            let bytes = crate::disk::read_regular(path, MAX_FILE_BYTES)?;
            // It may have been through an editor, or the attachments of a bug tracker.
            let text = crate::encoding::decode(bytes).map_err(|why| anyhow!("{why}"))?;
            let damaged = |error| anyhow!("{error}; give a whole file that `once --record` wrote");
            match serde_json::from_str::<Version>(&text).map_err(damaged)?.gaugebox_recording {
                FORMAT => serde_json::from_str(&text).map_err(damaged),
                other => {
                    bail!("its format is {other}, and this gaugebox reads {FORMAT}; upgrade it")
                }
            }
        };
        read().with_context(|| format!("cannot replay {}", path.display()))
    }

    /// Only its owner may read the file, as it holds whatever the plugins read.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let write = || {
            // Renaming would put it in the place of a device, such as /dev/stdout.
            if path.metadata().is_ok_and(|it| !it.is_file()) {
                bail!("it is not a regular file");
            }
            let directory = path.parent().unwrap_or(path);
            let file =
                tempfile::NamedTempFile::new_in(directory).map_err(|it| anyhow!(it.kind()))?;
            let mut writer = BufWriter::new(file);
            serde_json::to_writer_pretty(&mut writer, self)?;
            writeln!(writer)?;
            writer.into_inner()?.persist(path)?;
            Ok(())
        };
        write().map_err(|error| {
            anyhow!("cannot record to {}: {error}; name a file that can be written", path.display())
        })
    }
}
