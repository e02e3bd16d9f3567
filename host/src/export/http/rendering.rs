//! Makes replies from the snapshot, a few at a time and only while there is room for them.

use std::sync::{Arc, OnceLock, Weak};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{Mutex as Turns, OnceCell, OwnedMutexGuard};

use super::ApiError;
use super::capacity::OpenConnections;
use super::gzip::Encoding;
use crate::collect::Dispatcher;
use crate::export::formats::Format;
use crate::snapshot::{Registry, Snapshot};

/// With more series than this, merging and rendering take long enough to hold up other requests.
const INLINE_SERIES: usize = 5000;

/// Each queue renders one reply at a time, so no number of requests in one holds up another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Queue {
    /// Replies without a filter.
    Whole,
    /// Replies with a filter.
    Selection,
    /// A regular expression can take seconds over few series, so these never run on the serving
    /// thread.
    Search,
    /// How the sources are doing.
    Status,
}

pub struct Renderer {
    pub dispatcher: Arc<Dispatcher>,
    registry: Arc<Registry>,
    connections: Arc<OpenConnections>,
    turns: Mutex<HashMap<Queue, Arc<Turns<()>>>>,
    /// For each kind of whole reply, the rendering that waits for its turn.
    waiting: Mutex<HashMap<ReplyKind, Weak<OnceCell<Bytes>>>>,
}

type Turn = OwnedMutexGuard<()>;
type ReplyKind = (Format, Encoding);

/// The unfiltered replies that a snapshot keeps.
#[derive(Default)]
struct WholeReplies(Mutex<HashMap<ReplyKind, Arc<OnceLock<Bytes>>>>);

fn whole_reply(snapshot: &Snapshot, kind: ReplyKind) -> Arc<OnceLock<Bytes>> {
    snapshot.renderings.get::<WholeReplies>().0.lock().entry(kind).or_default().clone()
}

impl Renderer {
    pub fn new(
        registry: Arc<Registry>,
        dispatcher: Arc<Dispatcher>,
        connections: Arc<OpenConnections>,
    ) -> Self {
        Self {
            registry,
            dispatcher,
            connections,
            turns: Mutex::default(),
            waiting: Mutex::default(),
        }
    }

    pub async fn render<T: Send + 'static>(
        &self,
        queue: Queue,
        work: impl FnOnce(&Snapshot) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        self.run(queue, self.wait_for_turn(queue).await, work).await
    }

    /// The unfiltered reply, which its snapshot keeps. All who wait for it get the same one, so a
    /// scrape is behind a few renderings at most, however often the snapshot changes.
    pub async fn render_whole(
        &self,
        kind: ReplyKind,
        work: impl FnOnce(&Snapshot) -> Bytes + Send + 'static,
    ) -> Result<Bytes, ApiError> {
        let kept =
            self.registry.merged().and_then(|snapshot| whole_reply(&snapshot, kind).get().cloned());
        if let Some(body) = kept {
            return Ok(body);
        }
        let shared = self.join_waiting(kind);
        let render = async move {
            let turn = self.wait_for_turn(Queue::Whole).await;
            // Whoever comes from here on may be owed a later snapshot.
            self.waiting.lock().remove(&kind);
            self.run(Queue::Whole, turn, move |snapshot| {
                whole_reply(snapshot, kind).get_or_init(|| work(snapshot)).clone()
            })
            .await
        };
        shared.get_or_try_init(|| render).await.cloned()
    }

    fn join_waiting(&self, kind: ReplyKind) -> Arc<OnceCell<Bytes>> {
        let mut all = self.waiting.lock();
        let waiting = all.entry(kind).or_default();
        let shared = waiting.upgrade().unwrap_or_default();
        *waiting = Arc::downgrade(&shared);
        shared
    }

    async fn wait_for_turn(&self, queue: Queue) -> Turn {
        let turns = self.turns.lock().entry(queue).or_default().clone();
        let turn = turns.lock_owned().await;
        self.connections.make_room_for_a_reply().await;
        turn
    }

    async fn run<T: Send + 'static>(
        &self,
        queue: Queue,
        turn: Turn,
        work: impl FnOnce(&Snapshot) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        if queue != Queue::Search && self.registry.weight() <= INLINE_SERIES {
            return Ok(work(&self.registry.snapshot()));
        }
        // The turn goes along, as the work runs on if its connection is closed. It comes back, so
        // that the next in the queue finds this reply counted.
        let registry = self.registry.clone();
        let done = tokio::task::spawn_blocking(move || (work(&registry.snapshot()), turn)).await;
        done.map(|(reply, _turn)| reply).map_err(ApiError::internal)
    }
}
