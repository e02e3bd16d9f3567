//! The form in which answers are stored. A change here that an older gaugebox would misread is a
//! new version of the recording's format.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::redactor::Redactor;
use crate::sandbox::bindings::host::{DirEntry, DiskUsage, FileInfo};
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
    pub page_size: u32,
    /// These three times are in nanoseconds.
    pub wall_clock: VecDeque<u64>,
    pub monotonic_clock: VecDeque<u64>,
    pub collected_at: u64,
    /// It decides the order of a hash map, and so that of a report.
    pub random_seed: u64,
}

/// What a capability's function returns, and how that goes into a recording and comes out of one.
pub trait Answer: Sized {
    type Kept: Clone;

    fn log(answers: &mut Answers) -> &mut AnswerLog<Self::Kept>;
    fn keep(&self, redactor: &Redactor) -> Self::Kept;
    fn restore(kept: Self::Kept) -> Self;
    /// About how much it holds.
    fn bytes(&self) -> usize;
}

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

impl Blob {
    pub fn new(bytes: &[u8], redactor: &Redactor) -> Self {
        let text = String::from_utf8(redactor.redact_bytes(bytes));
        text.map_or_else(|error| Self::Binary { hex: error.into_bytes() }, Self::Text)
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
        AccessError::NotFound | AccessError::TooLarge | AccessError::TimedOut => error.clone(),
    }
}

pub fn error_bytes(error: &AccessError) -> usize {
    match error {
        AccessError::Denied(why) | AccessError::Unreachable(why) | AccessError::Other(why) => {
            why.len()
        }
        AccessError::NotFound | AccessError::TooLarge | AccessError::TimedOut => 0,
    }
}
