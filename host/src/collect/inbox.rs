//! Where events, and readers' wishes for a fresh report, wait for their source.
//!
//! Whoever posts a batch learns whether it was applied.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::readers::Readers;
use crate::model::events::Event;
use crate::model::journal::Journal;
use crate::sys::quota::{Lease, Quota};

/// Each request that waits holds a connection, and scrapes need some too.
const MAX_WAITING: usize = 128;

pub struct Inbox {
    queue: Mutex<Queue>,
    arrived: Notify,
    places: Arc<Quota>,
    /// Bytes of the batches that are queued or not yet committed.
    pub backlog: Arc<Quota>,
    /// It is notified when a reader has found the source's report stale.
    pub refresh_wanted: Notify,
    pub(super) readers: Readers,
    journal: Arc<Journal>,
}

#[derive(Default)]
struct Queue {
    deliveries: VecDeque<Delivery>,
    /// What every batch is told, while none can be taken.
    closed: Option<Rejection>,
    /// The source is idle, or is being loaded for its first event. Batches then wait without a
    /// limit, as the compiler may be busy with other plugins.
    is_waking: bool,
}

/// It counts against the backlog for as long as it lives.
pub struct Batch {
    pub events: Vec<Event>,
    room: Lease,
}

impl Batch {
    /// One that was taken before a restart, and so is kept whether or not there is room.
    pub fn recovered(events: Vec<Event>, backlog: &Arc<Quota>) -> Arc<Self> {
        Arc::new(Self { room: backlog.take_regardless(Self::room_for(&events)), events })
    }

    fn room_for(events: &[Event]) -> usize {
        2 * size_of::<Self>() + events.iter().map(Event::bytes).sum::<usize>()
    }

    pub fn bytes(&self) -> usize {
        self.room.amount()
    }
}

pub struct Delivery {
    pub batch: Arc<Batch>,
    pub reply: Reply,
}

/// Where the answer to a batch goes. It is dropped if nobody can say whether the batch will count.
pub type Reply = oneshot::Sender<Result<(), Rejection>>;

#[derive(Debug, PartialEq)]
pub enum Receipt {
    Kept,
    /// The disk failed while the batch was written, so it may or may not count.
    InDoubt,
}

/// In each case, nothing of the batch was applied.
#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    /// The plugin will not take it, for this reason.
    Refused(String),
    /// It alone would take too much of the backlog.
    TooLarge,
    BacklogFull,
    TooManyWaiting,
    Unavailable {
        why: String,
        retry_at: Option<Instant>,
    },
}

impl Rejection {
    pub fn unavailable(why: impl Into<String>) -> Self {
        Self::Unavailable { why: why.into(), retry_at: None }
    }
}

/// Takes a batch out of the queue when its request is given up.
struct Posted<'a>(&'a Inbox, Arc<Batch>);

impl Posted<'_> {
    /// Returns false if the source has already begun on the batch.
    fn withdraw(&self) -> bool {
        let deliveries = &mut self.0.queue.lock().deliveries;
        let index = deliveries.iter().position(|delivery| Arc::ptr_eq(&delivery.batch, &self.1));
        index.and_then(|index| deliveries.remove(index)).is_some()
    }
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        self.withdraw();
    }
}

impl Inbox {
    /// How long a batch waits its turn: through a swap, or a restart at the default interval.
    pub const PATIENCE: Duration = Duration::from_secs(15);

    pub fn new(backlog_bytes: usize, journal: Arc<Journal>) -> Arc<Self> {
        Arc::new(Self {
            queue: Mutex::default(),
            arrived: Notify::new(),
            places: Quota::new(MAX_WAITING),
            backlog: Quota::new(backlog_bytes),
            refresh_wanted: Notify::new(),
            readers: Readers::default(),
            journal,
        })
    }

    pub fn count_rejected_post(&self) {
        self.journal.rejected_posts.fetch_add(1, Relaxed);
    }

    /// With this many bytes uncommitted, the source is collected early. That leaves room for any
    /// batch that is not too large.
    pub fn commit_at(&self) -> usize {
        self.backlog.limit() / 4
    }

    /// A place in the queue, to hold from before a body is read until it is answered.
    pub fn take_place(&self) -> Result<Lease, Rejection> {
        self.places.take(1).ok_or(Rejection::TooManyWaiting)
    }

    pub async fn post(&self, events: Vec<Event>) -> Result<Receipt, Rejection> {
        let (reply, answer) = oneshot::channel();
        let posted = self.enqueue(events, reply)?;
        let mut answer = pin!(answer);
        let answer = loop {
            match tokio::time::timeout(Self::PATIENCE, &mut answer).await {
                Ok(answer) => break answer,
                Err(_) if self.queue.lock().is_waking => {}
                Err(_) if posted.withdraw() => {
                    return Err(Rejection::unavailable("the source is too busy to take events"));
                }
                Err(_) => break answer.await,
            }
        };
        answer.map_or(Ok(Receipt::InDoubt), |reply| reply.map(|()| Receipt::Kept))
    }

    fn enqueue(&self, events: Vec<Event>, reply: Reply) -> Result<Posted<'_>, Rejection> {
        let bytes = Batch::room_for(&events);
        let mut queue = self.queue.lock();
        if let Some(rejection) = &queue.closed {
            return Err(rejection.clone());
        }
        if bytes > self.backlog.limit().saturating_sub(self.commit_at()) {
            return Err(Rejection::TooLarge);
        }
        let room = self.backlog.take(bytes).ok_or(Rejection::BacklogFull)?;
        let batch = Arc::new(Batch { events, room });
        queue.deliveries.push_back(Delivery { batch: batch.clone(), reply });
        self.arrived.notify_one();
        Ok(Posted(self, batch))
    }

    pub async fn next(&self) -> Delivery {
        loop {
            if let Some(delivery) = self.queue.lock().deliveries.pop_front() {
                return delivery;
            }
            self.arrived.notified().await;
        }
    }

    /// Leaves the batch in the queue.
    pub async fn wait_for_a_batch(&self) {
        while self.queue.lock().deliveries.is_empty() {
            self.arrived.notified().await;
        }
    }

    pub fn set_waking(&self, is_waking: bool) {
        self.queue.lock().is_waking = is_waking;
    }

    /// Given a rejection, answers all that waits and all that comes with it, until it is given
    /// none.
    pub fn set_closed(&self, closed: Option<Rejection>) {
        let mut queue = self.queue.lock();
        if let Some(rejection) = &closed {
            for delivery in queue.deliveries.drain(..) {
                let _ = delivery.reply.send(Err(rejection.clone()));
            }
        }
        queue.closed = closed;
    }
}
