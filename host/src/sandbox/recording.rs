//! What a guest got from the host: kept as it happens, or played back in the host's place.
//!
//! Answers are filed under what was asked, so a plugin that is changed to ask in another order
//! still gets them. Each capability says how its answers are kept, by implementing [`Answer`].

mod answers;
mod clocks;
mod secrets;

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(super) use answers::numbers_alone;
pub use answers::{
    Answer, AnswerLog, Answers, Blob, KeptDirectory, KeptLines, KeptPart, KeptReading, Reply,
};
use parking_lot::Mutex;
pub use secrets::holds_a_secret;

use super::error::AccessError;
use crate::config::{Manifest, SourceSpec};
use crate::model::text::redactor::Redactor;

/// A plugin may read without end, for as long as its call lasts.
pub const MAX_RECORDED_BYTES: usize = 256 << 20;

pub const NOT_RECORDED: &str = "it is not in the recording";

pub struct Recorder {
    /// It is absent while a recording is played.
    redactor: Option<Redactor>,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    answers: Answers,
    bytes: usize,
    unrecorded: BTreeSet<&'static str>,
}

impl Recorder {
    pub fn recording(spec: &SourceSpec, manifest: Option<&Manifest>) -> Self {
        let page_size = rustix::param::page_size() as u32;
        let random_seed = wasmtime_wasi::Rng::next_u64(&mut wasmtime_wasi::thread_rng());
        let answers = Answers { page_size, random_seed, ..Answers::default() };
        Self {
            redactor: Some(Redactor::new(secrets::all(spec, manifest))),
            contents: Mutex::new(Contents { answers, ..Contents::default() }),
        }
    }

    pub fn playing(answers: Answers) -> Self {
        Self { redactor: None, contents: Mutex::new(Contents { answers, ..Contents::default() }) }
    }

    /// What was recorded, unless it came to over [`MAX_RECORDED_BYTES`].
    pub fn take_answers(&self) -> Option<Answers> {
        let mut contents = self.contents.lock();
        let mut answers = std::mem::take(&mut contents.answers);
        answers.redact_across_reads(self.redactor.as_ref()?);
        (contents.bytes <= MAX_RECORDED_BYTES).then_some(answers)
    }

    /// The kinds of thing that the guest got through WASI, which a replay will lack.
    pub fn unrecorded(&self) -> Vec<&'static str> {
        self.contents.lock().unrecorded.iter().copied().collect()
    }

    pub fn redactor(&self) -> Option<&Redactor> {
        self.redactor.as_ref()
    }

    pub fn collected_at(&self, now: SystemTime) -> SystemTime {
        let answers = &mut self.contents.lock().answers;
        if self.redactor.is_some() {
            answers.collected_at =
                now.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        }
        UNIX_EPOCH + Duration::from_nanos(answers.collected_at)
    }

    pub fn page_size(&self) -> u32 {
        self.contents.lock().answers.page_size
    }

    pub fn note_unrecorded(&self, what: &'static str) {
        self.contents.lock().unrecorded.insert(what);
    }

    pub fn is_playing(&self) -> bool {
        self.redactor.is_none()
    }

    pub fn record<T: Answer>(&self, asked: &str, answer: &Result<T, AccessError>) {
        let Some(redactor) = &self.redactor else { return };
        let mut contents = self.contents.lock();
        if contents.has_room_for(asked.len() + 64 + answer.as_ref().map_or(0, T::bytes)) {
            let kept = match answer {
                Ok(answer) => Ok(answer.keep(redactor)),
                Err(error) => Err(answers::without_secrets(error, redactor)),
            };
            let log = T::log(&mut contents.answers);
            log.entry(redactor.redact(asked)).or_default().push_back(kept);
        }
    }

    /// Gives at most about `room` bytes of answers. `refuse` gets each request that has no answer
    /// or was denied, with the reason.
    pub fn play<T: Answer>(
        &self,
        asked: &[String],
        mut room: usize,
        refuse: impl Fn(&str, &'static str) -> AccessError,
    ) -> Vec<Result<T, AccessError>> {
        let mut contents = self.contents.lock();
        let log = T::log(&mut contents.answers);
        let mut play = |asked: &String| {
            // Were the last answer given again and again, a small recording could fill memory.
            if room == 0 {
                return Err(AccessError::TooLarge);
            }
            let Some(kept) = log.get_mut(asked).and_then(next::<T>) else {
                return Err(refuse(asked, NOT_RECORDED));
            };
            if let Err(AccessError::Denied(_)) = kept {
                refuse(asked, "it was refused when it was recorded");
            }
            let answer = kept.map(T::restore);
            room = room.saturating_sub(answer.as_ref().map_or_else(answers::error_bytes, T::bytes));
            answer
        };
        asked.iter().map(&mut play).collect()
    }
}

impl Contents {
    fn has_room_for(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        self.bytes <= MAX_RECORDED_BYTES
    }
}

fn next<T: Answer>(
    answers: &mut VecDeque<Result<T::Kept, AccessError>>,
) -> Option<Result<T::Kept, AccessError>> {
    if answers.len() == 1 && T::REPEATS { answers.front().cloned() } else { answers.pop_front() }
}
