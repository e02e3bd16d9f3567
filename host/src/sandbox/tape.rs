//! What a guest got from the host: kept as it happens, or played back in the host's place.
//!
//! Answers are filed under what was asked, so a plugin that is changed to ask in another order
//! still gets them. The shape of [`Tracks`] is part of a recording's format.

mod answers;
mod clocks;
mod redactor;
mod secrets;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use answers::Answer;
use answers::{Blob, Reply};
use parking_lot::Mutex;
pub use redactor::Redactor;
use serde::{Deserialize, Serialize};

use super::bindings::host::{DirEntry, DiskUsage, FileInfo, IoError};
use super::sizes::SizeLimit;
use super::tenant::Scope;

/// A plugin may read without end, for as long as its call lasts.
pub const MAX_TAPE_BYTES: usize = 256 << 20;

/// Each answer in turn, by the path or the request that it is for.
pub type Track<T> = BTreeMap<String, VecDeque<Result<T, IoError>>>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tracks {
    read_files: Track<Blob>,
    stat_files: Track<FileInfo>,
    list_dir: Track<Vec<DirEntry>>,
    get_disk_usage: Track<DiskUsage>,
    send_request: Track<Reply>,
    page_size: u32,
    /// In nanoseconds, as are the next two.
    wall_clock: VecDeque<u64>,
    monotonic_clock: VecDeque<u64>,
    collected_at: u64,
    /// It decides the order of a hash map, and so that of a report.
    random_seed: u64,
}

pub struct Tape {
    /// What to leave out, if it is recording.
    redactor: Option<Redactor>,
    reel: Mutex<Reel>,
}

#[derive(Default)]
struct Reel {
    tracks: Tracks,
    bytes: usize,
    unrecorded: BTreeSet<&'static str>,
}

impl Tape {
    pub fn recording(redactor: Redactor) -> Self {
        let page_size = rustix::param::page_size() as u32;
        let random_seed = wasmtime_wasi::Rng::next_u64(&mut wasmtime_wasi::thread_rng());
        let tracks = Tracks { page_size, random_seed, ..Tracks::default() };
        Self { redactor: Some(redactor), reel: Mutex::new(Reel { tracks, ..Reel::default() }) }
    }

    pub fn playing(tracks: Tracks) -> Self {
        Self { redactor: None, reel: Mutex::new(Reel { tracks, ..Reel::default() }) }
    }

    /// What was recorded, unless it came to over [`MAX_TAPE_BYTES`].
    pub fn take_tracks(&self) -> Option<Tracks> {
        let mut reel = self.reel.lock();
        (reel.bytes <= MAX_TAPE_BYTES).then(|| std::mem::take(&mut reel.tracks))
    }

    /// The kinds of thing that the guest got through WASI, which a replay will lack.
    pub fn unrecorded(&self) -> Vec<&'static str> {
        self.reel.lock().unrecorded.iter().copied().collect()
    }

    pub fn redactor(&self) -> Option<&Redactor> {
        self.redactor.as_ref()
    }

    pub fn collected_at(&self, now: SystemTime) -> SystemTime {
        let tracks = &mut self.reel.lock().tracks;
        if self.redactor.is_some() {
            tracks.collected_at =
                now.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
        }
        UNIX_EPOCH + Duration::from_nanos(tracks.collected_at)
    }

    pub(super) fn page_size(&self) -> u32 {
        self.reel.lock().tracks.page_size
    }

    fn record<T: Answer>(&self, redactor: &Redactor, asked: &str, answer: &Result<T, IoError>) {
        let mut reel = self.reel.lock();
        if reel.has_room_for(asked.len() + 64 + answer.as_ref().map_or(0, T::bytes)) {
            let kept = match answer {
                Ok(answer) => Ok(answer.keep(redactor)),
                Err(error) => Err(answers::without_secrets(error, redactor)),
            };
            T::track(&mut reel.tracks).entry(redactor.redact(asked)).or_default().push_back(kept);
        }
    }

    fn play<T: Answer>(&self, scope: &Scope, asked: &[String]) -> Vec<Result<T, IoError>> {
        let (mut reel, mut room) = (self.reel.lock(), SizeLimit::of_batch(&scope.limits).bytes());
        let track = T::track(&mut reel.tracks);
        let mut play = |asked: &String| {
            // Were the last answer given again and again, a small recording could fill memory.
            if room == 0 {
                return Err(IoError::TooLarge);
            }
            let Some(kept) = track.get_mut(asked).and_then(next_or_last) else {
                return Err(scope.refuse_for_good(asked, "it is not in the recording"));
            };
            if let Err(IoError::Denied(_)) = kept {
                scope.refuse_for_good(asked, "it was refused when it was recorded");
            }
            let answer = kept.map(T::restore);
            room = room.saturating_sub(answer.as_ref().map_or_else(answers::error_bytes, T::bytes));
            answer
        };
        asked.iter().map(&mut play).collect()
    }
}

impl Reel {
    fn has_room_for(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        self.bytes <= MAX_TAPE_BYTES
    }
}

fn next_or_last<T: Clone>(answers: &mut VecDeque<T>) -> Option<T> {
    if answers.len() > 1 { answers.pop_front() } else { answers.front().cloned() }
}

impl Scope {
    /// One answer for each thing asked: from `live`, unless a tape is playing.
    pub async fn answer_each<T: Answer, F: Future<Output = Vec<Result<T, IoError>>>>(
        &self,
        asked: Vec<String>,
        live: impl FnOnce(Vec<String>) -> F,
    ) -> Vec<Result<T, IoError>> {
        let Some(tape) = &self.tenant.tape else { return live(asked).await };
        let Some(redactor) = &tape.redactor else { return tape.play(self, &asked) };
        let answers = live(asked.clone()).await;
        asked.iter().zip(&answers).for_each(|(asked, answer)| tape.record(redactor, asked, answer));
        answers
    }

    pub async fn answer<T: Answer, F: Future<Output = Result<T, IoError>>>(
        &self,
        asked: String,
        live: impl FnOnce(String) -> F,
    ) -> Result<T, IoError> {
        let live = |mut asked: Vec<String>| async move { vec![live(asked.remove(0)).await] };
        self.answer_each(vec![asked], live).await.remove(0)
    }

    pub fn note_unrecorded(&self, what: &'static str) {
        if let Some(tape) = &self.tenant.tape {
            tape.reel.lock().unrecorded.insert(what);
        }
    }
}
