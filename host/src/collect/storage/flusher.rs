//! Answers senders once their batches have reached the disk.
//!
//! The source does not wait for that, so a busy disk slows its senders and not its collections. One
//! flush serves all the batches that were written during the last.

use std::fs::File;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::collect::inbox::Reply;

#[derive(Default)]
pub struct Flusher(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    /// The log as it was last written. Whatever an earlier file held was flushed when it was
    /// replaced or removed.
    log: Option<File>,
    replies: Vec<Reply>,
    is_flushing: bool,
    has_failed: bool,
}

impl Flusher {
    /// Whether a flush has failed since this was last asked.
    pub fn take_failure(&self) -> bool {
        std::mem::take(&mut self.0.lock().has_failed)
    }

    pub fn acknowledge(&self, reply: Reply, unflushed_log: Option<File>) {
        let Some(log) = unflushed_log else { return acknowledge(reply) };
        let mut queue = self.0.lock();
        queue.log = Some(log);
        queue.replies.retain(|reply| !reply.is_closed());
        queue.replies.push(reply);
        if !std::mem::replace(&mut queue.is_flushing, true) {
            let queue = self.0.clone();
            tokio::task::spawn_blocking(move || flush_until_idle(&queue));
        }
    }
}

fn flush_until_idle(queue: &Mutex<Queue>) {
    loop {
        let mut waiting = queue.lock();
        let Some(log) = waiting.log.take() else {
            waiting.is_flushing = false;
            return;
        };
        let replies = std::mem::take(&mut waiting.replies);
        drop(waiting);
        match log.sync_data() {
            Ok(()) => replies.into_iter().for_each(acknowledge),
            // These get no answer: the plugin will count them, unless the power is cut first.
            Err(error) => {
                tracing::warn!(
                    "cannot flush a log of events: {error}; check the data directory's disk"
                );
                queue.lock().has_failed = true;
            }
        }
    }
}

fn acknowledge(reply: Reply) {
    // The sender may have hung up.
    let _ = reply.send(Ok(()));
}
