//! The form in which a tape keeps each kind of answer.

use serde::{Deserialize, Serialize};

use super::redactor::{REDACTED, Redactor};
use super::secrets::is_secret_name;
use super::{Track, Tracks};
use crate::sandbox::bindings::host::{
    DirEntry, DiskUsage, FileInfo, Header, HttpResponse, IoError,
};

pub trait Answer: Sized {
    type Kept: Clone;

    fn track(tracks: &mut Tracks) -> &mut Track<Self::Kept>;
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
    status: u16,
    headers: Vec<(String, String)>,
    body: Blob,
}

impl Answer for Vec<u8> {
    type Kept = Blob;

    fn track(tracks: &mut Tracks) -> &mut Track<Blob> {
        &mut tracks.read_files
    }

    fn keep(&self, redactor: &Redactor) -> Blob {
        let text = String::from_utf8(redactor.redact_bytes(self));
        text.map_or_else(|error| Blob::Binary { hex: error.into_bytes() }, Blob::Text)
    }

    fn restore(kept: Blob) -> Self {
        match kept {
            Blob::Text(text) => text.into(),
            Blob::Binary { hex } => hex,
        }
    }

    fn bytes(&self) -> usize {
        self.len()
    }
}

impl Answer for HttpResponse {
    type Kept = Reply;

    fn track(tracks: &mut Tracks) -> &mut Track<Reply> {
        &mut tracks.send_request
    }

    fn keep(&self, redactor: &Redactor) -> Reply {
        let header = |Header { name, value }: &Header| match is_secret_name(name) {
            true => (name.clone(), REDACTED.into()),
            false => (name.clone(), redactor.redact(value)),
        };
        let headers = self.headers.iter().map(header).collect();
        Reply { status: self.status, headers, body: self.body.keep(redactor) }
    }

    fn restore(Reply { status, headers, body }: Reply) -> Self {
        let headers = headers.into_iter().map(|(name, value)| Header { name, value }).collect();
        Self { status, headers, body: Answer::restore(body) }
    }

    fn bytes(&self) -> usize {
        self.body.len()
            + self.headers.iter().map(|it| it.name.len() + it.value.len()).sum::<usize>()
    }
}

impl Answer for Vec<DirEntry> {
    type Kept = Self;

    fn track(tracks: &mut Tracks) -> &mut Track<Self> {
        &mut tracks.list_dir
    }

    fn keep(&self, redactor: &Redactor) -> Self {
        self.iter().map(|entry| DirEntry { name: redactor.redact(&entry.name), ..*entry }).collect()
    }

    fn restore(kept: Self) -> Self {
        kept
    }

    fn bytes(&self) -> usize {
        self.iter().map(|entry| size_of_val(entry) + entry.name.len()).sum()
    }
}

macro_rules! numbers_alone {
    ($kind:ty, $track:ident) => {
        impl Answer for $kind {
            type Kept = Self;

            fn track(tracks: &mut Tracks) -> &mut Track<Self> {
                &mut tracks.$track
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

numbers_alone!(FileInfo, stat_files);
numbers_alone!(DiskUsage, get_disk_usage);

pub fn without_secrets(error: &IoError, redactor: &Redactor) -> IoError {
    match error {
        IoError::Denied(why) => IoError::Denied(redactor.redact(why)),
        IoError::Unreachable(why) => IoError::Unreachable(redactor.redact(why)),
        IoError::Other(why) => IoError::Other(redactor.redact(why)),
        IoError::NotFound | IoError::TooLarge | IoError::TimedOut => error.clone(),
    }
}

pub fn error_bytes(error: &IoError) -> usize {
    match error {
        IoError::Denied(why) | IoError::Unreachable(why) | IoError::Other(why) => why.len(),
        IoError::NotFound | IoError::TooLarge | IoError::TimedOut => 0,
    }
}
