//! The file that `once --record` writes: all that is needed to collect some sources again, but for
//! their plugins.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::sandbox::{Answers, MAX_RECORDED_BYTES};

/// Raise it for any change that an older gaugebox would misread, and go on reading every older one.
const FORMAT: u64 = 2;
/// JSON takes up to six bytes for one.
const MAX_FILE_BYTES: u64 = 8 * MAX_RECORDED_BYTES as u64;

#[derive(Serialize, Deserialize)]
pub struct Recording {
    /// The format's version.
    gaugebox_recording: u64,
    recorded_by: String,
    /// How often each source was called. Format 1 has neither this nor `events`.
    pub calls: Option<u32>,
    /// The text of the file that `--events` named.
    pub events: Option<String>,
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
    pub answers: Answers,
}

impl Recording {
    pub fn new(calls: u32, events: Option<String>, sources: Vec<RecordedSource>) -> Self {
        let recorded_by = concat!("gaugebox ", env!("CARGO_PKG_VERSION")).into();
        Self { gaugebox_recording: FORMAT, recorded_by, calls: Some(calls), events, sources }
    }

    pub fn read(path: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            gaugebox_recording: u64,
        }

        let read = || {
            let bytes = crate::sys::disk::read_regular(path, MAX_FILE_BYTES)?;
            // It may have been through an editor, or the attachments of a bug tracker.
            let text = crate::model::text::encoding::decode(&bytes)?;
            let damaged = |error| anyhow!("{error}; give a whole file that `once --record` wrote");
            match serde_json::from_str::<Version>(&text).map_err(damaged)?.gaugebox_recording {
                1..=FORMAT => serde_json::from_str(&text).map_err(damaged),
                other => {
                    bail!(
                        "its format is {other}, and this gaugebox reads up to {FORMAT}; upgrade it"
                    )
                }
            }
        };
        let recording: Self =
            read().with_context(|| format!("cannot replay {}", path.display()))?;
        ensure!(!recording.sources.is_empty(), "{} holds no source; record again", path.display());
        Ok(recording)
    }

    /// Only another recording or an empty file may be replaced: `--record` before a file's name is
    /// an easy slip.
    pub fn check_place(path: &Path) -> anyhow::Result<()> {
        let Ok(found) = path.metadata() else { return Ok(()) };
        let mut start = String::new();
        let is_replaceable = found.is_file()
            && File::open(path).and_then(|file| file.take(32).read_to_string(&mut start)).is_ok()
            && (start.is_empty() || start.contains("\"gaugebox_recording\""));
        ensure!(
            is_replaceable,
            "{} is there, and is no recording; record to a new file",
            path.display()
        );
        Ok(())
    }

    /// Only its owner may read the file, as it holds whatever the plugins read.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let write = || -> anyhow::Result<()> {
            let directory = path.parent().unwrap_or(path);
            let file = tempfile::NamedTempFile::new_in(directory)
                .map_err(|error| anyhow!(error.kind()))?;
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
