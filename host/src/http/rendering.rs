//! Makes replies from the snapshot, a few at a time and only while there is room for them.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::{Mutex as Turns, OnceCell, OwnedMutexGuard};

use super::ApiError;
use super::capacity::OpenConnections;
use crate::snapshot::{Board, Snapshot};

/// With more series than this, merging and rendering take long enough to hold up other requests.
const INLINE_SERIES: usize = 5000;

/// Each queue renders one reply at a time, so no number of requests in one holds up another.
#[derive(Clone, Copy)]
pub enum Queue {
    /// Replies without a filter.
    Whole,
    /// Filters and searches.
    Selection,
    /// How the sources are doing.
    Status,
}

pub struct Renderer {
    pub board: Arc<Board>,
    connections: Arc<OpenConnections>,
    queues: [Arc<Turns<()>>; 3],
    /// For each of [`Snapshot::replies`], the rendering that waits for its turn.
    waiting: [Mutex<Weak<OnceCell<Bytes>>>; 4],
}

type Turn = OwnedMutexGuard<()>;

impl Renderer {
    pub fn new(board: Arc<Board>, connections: Arc<OpenConnections>) -> Self {
        Self { board, connections, queues: Default::default(), waiting: Default::default() }
    }

    pub async fn render<T: Send + 'static>(
        &self,
        queue: Queue,
        work: impl FnOnce(&Snapshot) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        self.run(self.wait_for_turn(queue).await, work).await
    }

    /// The reply that a snapshot keeps at this index. All who wait for it get the same one, so a
    /// scrape is behind a few renderings at most, however often the snapshot changes.
    pub async fn render_whole(
        &self,
        index: usize,
        work: impl FnOnce(&Snapshot) -> Bytes + Send + 'static,
    ) -> Result<Bytes, ApiError> {
        let kept = self.board.merged().and_then(|snapshot| snapshot.replies[index].get().cloned());
        if let Some(body) = kept {
            return Ok(body);
        }
        let shared = self.join_waiting(index);
        let render = async move {
            let turn = self.wait_for_turn(Queue::Whole).await;
            // Whoever comes from here on may be owed a later snapshot.
            *self.waiting[index].lock() = Weak::new();
            self.run(turn, move |snapshot| {
                snapshot.replies[index].get_or_init(|| work(snapshot)).clone()
            })
            .await
        };
        shared.get_or_try_init(|| render).await.cloned()
    }

    fn join_waiting(&self, index: usize) -> Arc<OnceCell<Bytes>> {
        let mut waiting = self.waiting[index].lock();
        let shared = waiting.upgrade().unwrap_or_default();
        *waiting = Arc::downgrade(&shared);
        shared
    }

    async fn wait_for_turn(&self, queue: Queue) -> Turn {
        let turn = self.queues[queue as usize].clone().lock_owned().await;
        self.connections.make_room_for_a_reply().await;
        turn
    }

    async fn run<T: Send + 'static>(
        &self,
        turn: Turn,
        work: impl FnOnce(&Snapshot) -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        if self.board.weight() <= INLINE_SERIES {
            return Ok(work(&self.board.snapshot()));
        }
        // The turn goes along, as the work runs on if its connection is closed. It comes back, so
        // that the next in the queue finds this reply counted.
        let board = self.board.clone();
        let done = tokio::task::spawn_blocking(move || (work(&board.snapshot()), turn)).await;
        done.map(|(reply, _turn)| reply).map_err(ApiError::internal)
    }
}
