//! Asks many servers at once, so that slow ones do not use up one another's time.
//!
//! ```
//! use gaugebox_sdk::{http::Request, tasks::Tasks};
//!
//! let fake = gaugebox_sdk::testing::FakeHost::new();
//! fake.respond("http://a/health", 200, "");
//!
//! let mut tasks = Tasks::new();
//! for url in ["http://a/health", "http://b/health"] {
//!     tasks.send(&Request::get(url), move |reply| (url, reply.is_ok()));
//! }
//! let mut up: Vec<_> = tasks.map(|(result, _took)| result).collect();
//! up.sort();
//! assert_eq!(up, [("http://a/health", true), ("http://b/health", false)]);
//! ```

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::host::{DEFAULT_TIMEOUT, Error, imports, timeout_ms};
use crate::http::{Request, Response};
use crate::tls::Peer;
use crate::wit::host::IoError;
use crate::wit::tasks::{Answer, TaskId};

/// Work that the host does side by side. Each way to start some takes a function, which makes a `T`
/// of its result. As an iterator it gives each `T` as soon as it can, with how long that task took,
/// and more can be started in between.
///
/// Each task counts against the source's `max-open-files` until it is given. One past that fails
/// at once, as [`Denied`](crate::host::ErrorKind::Denied). All end with the call.
#[must_use]
pub struct Tasks<'a, T> {
    started: BTreeMap<TaskId, Then<'a, T>>,
    refused: VecDeque<T>,
}

type Then<'a, T> = Box<dyn FnOnce(Result<Answer, IoError>) -> T + 'a>;

impl<T> Default for Tasks<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, T> Tasks<'a, T> {
    /// With nothing under way.
    pub fn new() -> Self {
        Self { started: BTreeMap::new(), refused: VecDeque::new() }
    }

    /// Starts what [`Request::send`] does.
    pub fn send(
        &mut self,
        request: &Request,
        then: impl FnOnce(Result<Response, Error>) -> T + 'a,
    ) {
        let started = imports::start_request(request.to_wit());
        self.keep(started, request.to_wit().url, then, |answer| match answer {
            Answer::Response(response) => Some(Response(response)),
            _ => None,
        });
    }

    /// Starts what [`Stream::connect`](crate::stream::Stream::connect) does, to see whether it
    /// works. The connection is closed at once.
    pub fn connect(
        &mut self,
        address: &str,
        timeout: impl Into<Option<Duration>>,
        then: impl FnOnce(Result<(), Error>) -> T + 'a,
    ) {
        let timeout = timeout.into().map_or(DEFAULT_TIMEOUT, timeout_ms);
        self.keep(imports::start_connect(address, timeout), address, then, |_| Some(()));
    }

    /// Starts what [`tls::peer`](crate::tls::peer) does.
    pub fn peer(
        &mut self,
        address: &str,
        timeout: impl Into<Option<Duration>>,
        then: impl FnOnce(Result<Peer, Error>) -> T + 'a,
    ) {
        let timeout = timeout.into().map_or(DEFAULT_TIMEOUT, timeout_ms);
        self.keep(
            imports::start_get_peer(address, timeout),
            address,
            then,
            |answer| match answer {
                Answer::Peer(peer) => Some(peer),
                _ => None,
            },
        );
    }

    fn keep<A: 'a>(
        &mut self,
        started: Result<TaskId, IoError>,
        subject: &str,
        then: impl FnOnce(Result<A, Error>) -> T + 'a,
        pick: fn(Answer) -> Option<A>,
    ) {
        let subject = subject.to_owned();
        let finish = move |outcome: Result<Answer, IoError>| {
            let picked =
                outcome.map(|answer| pick(answer).expect("an answer is of its task's kind"));
            then(picked.map_err(|cause| Error::without_secrets(&subject, cause)))
        };
        match started {
            Ok(id) => drop(self.started.insert(id, Box::new(finish))),
            Err(cause) => self.refused.push_back(finish(Err(cause))),
        }
    }
}

impl<T> Iterator for Tasks<'_, T> {
    type Item = (T, Duration);

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(refused) = self.refused.pop_front() {
            return Some((refused, Duration::ZERO));
        }
        let ids: Vec<_> = self.started.keys().copied().collect();
        let finished = imports::wait_for_task(&ids)?;
        let then = self.started.remove(&finished.id)?;
        let took = Duration::try_from_secs_f64(finished.seconds).unwrap_or_default();
        Some((then(finished.outcome), took))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::FakeHost;

    #[test]
    fn two_sets_of_tasks_each_get_their_own_and_can_grow() {
        let fake = FakeHost::new();
        fake.respond("http://a/", 204, "");
        fake.accept("db:1", &[("", "")]);
        let (mut outer, mut inner) = (Tasks::new(), Tasks::new());
        outer.connect("db:1", None, |connected| format!("{connected:?}"));
        inner.send(&Request::get("http://a/"), |reply| reply.unwrap().status());

        assert_eq!(outer.next().unwrap().0, "Ok(())");
        outer.peer("db:2", None, |peer| peer.unwrap_err().to_string());
        assert_eq!(outer.next().unwrap().0, "db:2: connection refused");
        assert_eq!((outer.next(), fake.open_streams()), (None, 0));
        assert_eq!(inner.map(|(status, _)| status).collect::<Vec<_>>(), [204]);
    }
}
