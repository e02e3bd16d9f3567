//! How the answers about files are kept in a recording.

use crate::model::text::redactor::Redactor;
use crate::sandbox::bindings::files::{FilePart, Lines};
use crate::sandbox::bindings::host::{DirEntry, DiskUsage, FileInfo};
use crate::sandbox::recording::{
    Answer, AnswerLog, Answers, Blob, KeptLines, KeptPart, numbers_alone,
};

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

impl Answer for FilePart {
    type Kept = KeptPart;

    fn log(answers: &mut Answers) -> &mut AnswerLog<KeptPart> {
        &mut answers.read_part
    }

    fn keep(&self, redactor: &Redactor) -> KeptPart {
        let Self { size_bytes, device, inode, .. } = *self;
        KeptPart { bytes: Blob::new(&self.bytes, redactor), size_bytes, device, inode }
    }

    fn restore(KeptPart { bytes, size_bytes, device, inode }: KeptPart) -> Self {
        Self { bytes: bytes.into_bytes(), size_bytes, device, inode }
    }

    fn bytes(&self) -> usize {
        self.bytes.len()
    }
}

impl Answer for Lines {
    type Kept = KeptLines;

    fn log(answers: &mut Answers) -> &mut AnswerLog<KeptLines> {
        &mut answers.read_lines
    }

    fn keep(&self, redactor: &Redactor) -> KeptLines {
        let Self { has_more, size_bytes, unread_bytes, .. } = *self;
        let bytes = Blob::new(&self.bytes, redactor);
        KeptLines { bytes, next: self.next.clone(), has_more, size_bytes, unread_bytes }
    }

    fn restore(KeptLines { bytes, next, has_more, size_bytes, unread_bytes }: KeptLines) -> Self {
        Self { bytes: bytes.into_bytes(), next, has_more, size_bytes, unread_bytes }
    }

    fn bytes(&self) -> usize {
        self.bytes.len() + self.next.mark.len()
    }
}

/// What a link says.
impl Answer for String {
    type Kept = Self;

    fn log(answers: &mut Answers) -> &mut AnswerLog<Self> {
        &mut answers.read_links
    }

    fn keep(&self, redactor: &Redactor) -> Self {
        redactor.redact(self)
    }

    fn restore(kept: Self) -> Self {
        kept
    }

    fn bytes(&self) -> usize {
        self.len()
    }
}

numbers_alone!(FileInfo, stat_files);
numbers_alone!(DiskUsage, get_disk_usage);
