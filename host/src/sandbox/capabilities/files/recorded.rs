//! How the answers about files are kept in a recording.

use crate::model::text::redactor::Redactor;
use crate::sandbox::bindings::files::{FilePart, LastReading, Lines, RemovedDirectory};
use crate::sandbox::bindings::host::{DirEntry, DiskUsage, FileInfo};
use crate::sandbox::recording::{
    Answer, AnswerLog, Answers, Blob, KeptDirectory, KeptLines, KeptPart, KeptReading,
    numbers_alone,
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

impl Answer for Vec<RemovedDirectory> {
    type Kept = Vec<KeptDirectory>;
    const REPEATS: bool = false;

    fn log(answers: &mut Answers) -> &mut AnswerLog<Self::Kept> {
        &mut answers.watch_directories
    }

    fn keep(&self, redactor: &Redactor) -> Self::Kept {
        let reading = |reading: &LastReading| KeptReading {
            file: redactor.redact(&reading.file),
            bytes: Blob::new(&reading.bytes, redactor),
            read_at: reading.read_at,
        };
        let directory = |removed: &RemovedDirectory| KeptDirectory {
            path: redactor.redact(&removed.path),
            inode: removed.inode,
            appeared_at: removed.appeared_at,
            removed_at: removed.removed_at,
            readings: removed.readings.iter().map(reading).collect(),
        };
        self.iter().map(directory).collect()
    }

    fn restore(kept: Self::Kept) -> Self {
        let reading = |KeptReading { file, bytes, read_at }| LastReading {
            file,
            bytes: bytes.into_bytes(),
            read_at,
        };
        let directory = |KeptDirectory { path, inode, appeared_at, removed_at, readings }| {
            let readings = readings.into_iter().map(reading).collect();
            RemovedDirectory { path, inode, appeared_at, removed_at, readings }
        };
        kept.into_iter().map(directory).collect()
    }

    fn bytes(&self) -> usize {
        let readings = self.iter().flat_map(|removed| &removed.readings);
        self.iter().map(|removed| size_of_val(removed) + removed.path.len()).sum::<usize>()
            + readings.map(|reading| reading.file.len() + reading.bytes.len()).sum::<usize>()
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
