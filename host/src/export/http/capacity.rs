//! Bounds the number of open connections, and the memory that their replies hold.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep};

use super::stream::{Activity, ConnectionState, Reply};

const MAX_REPLY_BYTES: usize = 128 << 20;
/// The part of that which is kept free for rendering, as a reply's size is known only afterwards.
const RENDERING_BYTES: usize = 32 << 20;
/// A client has this long to take its reply before it can be closed to make room.
const GRACE: Duration = Duration::from_secs(1);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(10);

/// Marks a response that holds every series.
#[derive(Clone)]
pub struct Whole;

#[derive(Default)]
pub struct OpenConnections(Mutex<Vec<Connection>>);

struct Connection {
    activity: Arc<Activity>,
    task: AbortHandle,
}

#[derive(Debug, PartialEq)]
enum Room {
    Enough,
    /// The connection with this index must go.
    Close(usize),
    /// The connections that could be closed are still within their grace.
    Wait,
}

impl OpenConnections {
    pub fn add(&self, activity: Arc<Activity>, task: AbortHandle) {
        self.0.lock().push(Connection { activity, task });
    }

    /// Closes the one that has waited longest. Were the newest turned away instead, clients that
    /// only hold connections would lock every scraper out. Requests under way are spared, unless
    /// they are most of all.
    pub fn make_room_for_a_connection(&self, most: usize) {
        let mut open = self.0.lock();
        let states = states(&mut open);
        if open.len() < most {
            return;
        }
        let spares = states.iter().filter(|one| one.is_busy()).count() * 2 <= open.len();
        let rank = |state: &ConnectionState| (spares && state.is_busy(), state.since);
        if let Some(index) = (0..open.len()).min_by_key(|&index| rank(&states[index])) {
            open.swap_remove(index).task.abort();
        }
    }

    /// Waits for clients to take their replies, and closes the slowest of those that do not.
    pub async fn make_room_for_a_reply(&self) {
        // A reply that is kept with the snapshot can get new readers without end.
        let deadline = Instant::now() + GRACE;
        loop {
            let now = Instant::now();
            match self.close_one_if_full(now) {
                // Its memory is freed when its task next runs.
                Room::Close(_) => tokio::task::yield_now().await,
                Room::Wait if now < deadline => sleep(LOOK_AGAIN_AFTER).await,
                Room::Wait | Room::Enough => return,
            }
        }
    }

    fn close_one_if_full(&self, now: Instant) -> Room {
        let mut open = self.0.lock();
        let room = room_for_a_reply(&states(&mut open), now);
        if let Room::Close(index) = room {
            open.swap_remove(index).task.abort();
        }
        room
    }
}

/// Forgets the connections that have ended, and says how each other one stands.
fn states(open: &mut Vec<Connection>) -> Vec<ConnectionState> {
    open.retain(|connection| !connection.task.is_finished());
    open.iter().map(|connection| connection.activity.get()).collect()
}

fn room_for_a_reply(states: &[ConnectionState], now: Instant) -> Room {
    let bodies: HashMap<usize, Reply> = states
        .iter()
        .filter_map(ConnectionState::reply)
        .map(|reply| (reply.address, reply))
        .collect();
    let sizes = bodies.values().map(|reply| reply.bytes);
    let held: usize = sizes.clone().sum();
    let most = MAX_REPLY_BYTES - RENDERING_BYTES;
    // A single reply that is over the limit by itself must still be served.
    let oversized = sizes.max().filter(|&bytes| bytes > most).unwrap_or(0);
    if held - oversized <= most {
        return Room::Enough;
    }
    // The kind that holds more gives way, so that no crowd of other readers cuts a scrape short.
    let whole = bodies.values().filter(|reply| reply.is_whole).map(|reply| reply.bytes);
    let closes_whole = whole.sum::<usize>() > held / 2;
    let may_go = |state: &ConnectionState| {
        state.reply().is_some_and(|reply| reply.is_whole == closes_whole)
            && now - state.since >= GRACE
    };
    let speed = |state: &ConnectionState| state.sent as u128 / (now - state.since).as_millis();
    let candidates = (0..states.len()).filter(|&index| may_go(&states[index]));
    candidates.min_by_key(|&index| speed(&states[index])).map_or(Room::Wait, Room::Close)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::export::http::stream::Stage;

    const WHOLE: usize = 0;

    /// Each reply is its address, its MiB, the MiB that are sent, and its age in seconds.
    fn room(replies: &[[usize; 4]]) -> Room {
        let now = Instant::now() + Duration::from_hours(1);
        let state = |&[address, size, sent, age]: &[usize; 4]| ConnectionState {
            stage: Stage::Replying(Reply {
                address,
                bytes: size << 20,
                is_whole: address == WHOLE,
            }),
            since: now - Duration::from_secs(age as u64),
            sent: sent << 20,
        };
        room_for_a_reply(&replies.iter().map(state).collect::<Vec<_>>(), now)
    }

    #[test]
    fn the_slowest_reader_makes_room_once_its_grace_is_over() {
        assert_eq!(room(&[[1, 40, 30, 9], [2, 40, 4, 3], [3, 40, 0, 0]]), Room::Close(1));
        assert_eq!(room(&[[1, 40, 0, 0], [2, 40, 0, 0], [3, 40, 0, 0]]), Room::Wait);
        assert_eq!(room(&[[1, 40, 0, 9], [2, 40, 0, 9]]), Room::Enough);
    }

    #[test]
    fn a_slow_scrape_outlasts_other_readers_that_hold_more() {
        assert_eq!(room(&[[WHOLE, 40, 1, 9], [1, 40, 0, 0], [2, 40, 0, 0]]), Room::Wait);
        assert_eq!(room(&[[WHOLE, 40, 1, 9], [1, 40, 9, 1], [2, 40, 0, 0]]), Room::Close(1));
        assert_eq!(room(&[[WHOLE, 90, 9, 1], [1, 20, 1, 9]]), Room::Close(0));
    }

    #[test]
    fn a_shared_reply_counts_once_and_a_huge_one_is_served() {
        assert_eq!(room(&[[1, 40, 0, 9]; 100]), Room::Enough);
        assert_eq!(room(&[[1, 500, 50, 9], [2, 1, 0, 9]]), Room::Enough);
        assert_eq!(room(&[[1, 500, 50, 9], [2, 500, 4, 9]]), Room::Close(1));
    }
}
