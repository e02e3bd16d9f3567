//! The form in which answers are stored. A change here that an older gaugebox would misread is a
//! new version of the recording's format.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::model::text::redactor::Redactor;
use crate::sandbox::bindings::host::{DirEntry, DiskUsage, FileInfo};
use crate::sandbox::bindings::{files, kernel, tls};
use crate::sandbox::error::AccessError;

/// Each answer in turn, by the path or the request that it is for.
pub type AnswerLog<T> = BTreeMap<String, VecDeque<Result<T, AccessError>>>;

/// All that one source got. It has a log for each function that a capability offers.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Answers {
    pub read_files: AnswerLog<Blob>,
    pub stat_files: AnswerLog<FileInfo>,
    pub list_dir: AnswerLog<Vec<DirEntry>>,
    pub get_disk_usage: AnswerLog<DiskUsage>,
    pub send_request: AnswerLog<Reply>,
    pub read_part: AnswerLog<KeptPart>,
    pub read_lines: AnswerLog<KeptLines>,
    pub read_links: AnswerLog<String>,
    pub watch_directories: AnswerLog<Vec<KeptDirectory>>,
    /// What is written to a stream is not kept, only whether that worked.
    pub connect_and_write: AnswerLog<()>,
    pub read_stream: AnswerLog<Blob>,
    pub get_peer: AnswerLog<tls::Peer>,
    /// How long each task took. Its answer is in the log of the function that it stands for.
    pub task_seconds: AnswerLog<f64>,
    pub wait_for_task: AnswerLog<u32>,
    pub get_clock_status: AnswerLog<kernel::ClockStatus>,
    pub page_size: u32,
    /// These three times are in nanoseconds.
    pub wall_clock: VecDeque<u64>,
    pub monotonic_clock: VecDeque<u64>,
    pub collected_at: u64,
    /// It decides the order of a hash map, and so that of a report.
    pub random_seed: u64,
}

impl Answers {
    /// A secret may lie across two reads of a stream. Where one does, the reads that came in a row
    /// are made one, without it. Others stay apart, as they may be of different calls.
    pub(super) fn redact_across_reads(&mut self, redactor: &Redactor) {
        let has_bytes =
            |read: &Result<Blob, _>| read.as_ref().is_ok_and(|blob| !blob.as_bytes().is_empty());
        for reads in self.read_stream.values_mut() {
            let pieces = Vec::from(std::mem::take(reads));
            for run in pieces.chunk_by(|a, b| has_bytes(a) && has_bytes(b)) {
                let joined = run.iter().flatten().map(Blob::as_bytes).collect::<Vec<_>>().concat();
                match Blob::new(&joined, redactor) {
                    redacted if redacted.as_bytes() != joined => reads.push_back(Ok(redacted)),
                    _ => reads.extend(run.iter().cloned()),
                }
            }
        }
    }
}

/// What a capability's function returns, and how that goes into a recording and comes out of one.
pub trait Answer: Sized {
    type Kept: Clone;
    /// Whether the last one is given again to a guest that asks once more.
    const REPEATS: bool = true;

    fn log(answers: &mut Answers) -> &mut AnswerLog<Self::Kept>;
    fn keep(&self, redactor: &Redactor) -> Self::Kept;
    fn restore(kept: Self::Kept) -> Self;
    /// About how much it holds.
    fn bytes(&self) -> usize;
}

/// Implements [`Answer`] for a type that can hold no secret.
macro_rules! numbers_alone {
    ($kind:ty, $log:ident) => {
        impl Answer for $kind {
            type Kept = Self;

            fn log(answers: &mut Answers) -> &mut AnswerLog<Self> {
                &mut answers.$log
            }

            fn keep(&self, _: &Redactor) -> Self {
                *self
            }

            fn restore(kept: Self) -> Self {
                kept
            }

            fn bytes(&self) -> usize {
                size_of::<Self>()
            }
        }
    };
}
pub(in crate::sandbox) use numbers_alone;

/// Text stays text, so that a person can read a recording, and edit it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Blob {
    Text(String),
    Binary {
        #[serde(with = "hex")]
        hex: Vec<u8>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Blob,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeptPart {
    pub bytes: Blob,
    pub size_bytes: f64,
    pub device: u64,
    pub inode: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeptLines {
    pub bytes: Blob,
    pub next: files::Position,
    pub has_more: bool,
    pub size_bytes: f64,
    pub unread_bytes: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeptDirectory {
    pub path: String,
    pub inode: u64,
    pub appeared_at: Option<f64>,
    pub removed_at: f64,
    pub readings: Vec<KeptReading>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeptReading {
    pub file: String,
    pub bytes: Blob,
    pub read_at: f64,
}

impl Blob {
    pub fn new(bytes: &[u8], redactor: &Redactor) -> Self {
        let text = String::from_utf8(redactor.redact_bytes(bytes));
        text.map_or_else(|error| Self::Binary { hex: error.into_bytes() }, Self::Text)
    }

    fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary { hex } => hex,
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Text(text) => text.into(),
            Self::Binary { hex } => hex,
        }
    }
}

pub fn without_secrets(error: &AccessError, redactor: &Redactor) -> AccessError {
    match error {
        AccessError::Denied(why) => AccessError::Denied(redactor.redact(why)),
        AccessError::Unreachable(why) => AccessError::Unreachable(redactor.redact(why)),
        AccessError::Other(why) => AccessError::Other(redactor.redact(why)),
        AccessError::NotFound
        | AccessError::NotADirectory
        | AccessError::TooLarge
        | AccessError::TimedOut => error.clone(),
    }
}

pub fn error_bytes(error: &AccessError) -> usize {
    match error {
        AccessError::Denied(why) | AccessError::Unreachable(why) | AccessError::Other(why) => {
            why.len()
        }
        AccessError::NotFound
        | AccessError::NotADirectory
        | AccessError::TooLarge
        | AccessError::TimedOut => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_are_joined_only_to_take_a_secret_out_of_them() {
        let redactor = Redactor::new(["sesame"]);
        let kept = |pieces: &[&str]| {
            let reads = pieces.iter().map(|piece| Ok(Blob::new(piece.as_bytes(), &redactor)));
            let mut answers = Answers::default();
            answers.read_stream.insert(String::new(), reads.collect());
            answers.redact_across_reads(&redactor);
            let reads = answers.read_stream.into_values().flatten().flatten();
            reads.map(|read| String::from_utf8(read.into_bytes()).unwrap()).collect::<Vec<_>>()
        };
        assert_eq!(kept(&["open se", "sa", "me!", ""]), ["open REDACTED!", ""]);
        assert_eq!(kept(&["one", "sesame", "two"]), ["one", "REDACTED", "two"]);
    }
}
