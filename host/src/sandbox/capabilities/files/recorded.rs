//! How the answers about files are kept in a recording.

use crate::sandbox::bindings::host::{DirEntry, DiskUsage, FileInfo};
use crate::sandbox::recording::{Answer, AnswerLog, Answers, Blob, Redactor};

impl Answer for Vec<u8> {
    type Kept = Blob;

    fn log(answers: &mut Answers) -> &mut AnswerLog<Blob> {
        &mut answers.read_files
    }

    fn keep(&self, redactor: &Redactor) -> Blob {
        Blob::new(self, redactor)
    }

    fn restore(kept: Blob) -> Self {
        kept.into_bytes()
    }

    fn bytes(&self) -> usize {
        self.len()
    }
}

impl Answer for Vec<DirEntry> {
    type Kept = Self;

    fn log(answers: &mut Answers) -> &mut AnswerLog<Self> {
        &mut answers.list_dir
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

numbers_alone!(FileInfo, stat_files);
numbers_alone!(DiskUsage, get_disk_usage);
