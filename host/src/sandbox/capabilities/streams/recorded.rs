//! How streams are kept in a recording.

use crate::model::text::redactor::Redactor;
use crate::sandbox::recording::{Answer, AnswerLog, Answers, Blob, numbers_alone};

/// What one read gave.
pub struct Received(pub Vec<u8>);

impl Answer for Received {
    type Kept = Blob;
    const REPEATS: bool = false;

    fn log(answers: &mut Answers) -> &mut AnswerLog<Blob> {
        &mut answers.read_stream
    }

    fn keep(&self, redactor: &Redactor) -> Blob {
        Blob::new(&self.0, redactor)
    }

    fn restore(kept: Blob) -> Self {
        Self(kept.into_bytes())
    }

    fn bytes(&self) -> usize {
        self.0.len()
    }
}

numbers_alone!((), connect_and_write);
