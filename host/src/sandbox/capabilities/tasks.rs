//! Requests, connections and handshakes that run side by side, while the guest goes on.
//!
//! Each is a task of its own, so that it is timed truly and makes progress while the guest is busy
//! with another's answer.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use wasmtime::component::LinkerInstance;

use super::http::{self, Http};
use super::peers::Peers;
use super::streams::Opener;
use crate::model::text::redactor::Redactor;
use crate::sandbox::bindings::host::{HttpRequest, IoError};
use crate::sandbox::bindings::tasks::{self as wit, FinishedTask};
use crate::sandbox::error::AccessError;
use crate::sandbox::recording::{Answer, AnswerLog, Answers, Recorder, numbers_alone};
use crate::sandbox::scope::Scope;
use crate::sys::quota::Lease;

/// What a recording files the ids under, in the order that the guest was given them.
const ORDER: &str = "ids";

pub struct Tasks {
    scope: Arc<Scope>,
    http: Http,
    opener: Opener,
    peers: Peers,
    /// Those that the guest has not yet been given.
    started: BTreeMap<u32, Task>,
    last_id: u32,
}

struct Task {
    /// What a recording calls it.
    name: String,
    work: AbortOnDropHandle<Done>,
    _place: [Lease; 2],
}

struct Done {
    seconds: f64,
    outcome: Result<wit::Answer, AccessError>,
    /// The answer counts against the source's buffers until the guest has it.
    _room: Lease,
}

numbers_alone!(f64, task_seconds);
numbers_alone!(u32, wait_for_task);

impl Tasks {
    pub(super) fn new(scope: Arc<Scope>, http: Http, opener: Opener, peers: Peers) -> Self {
        Self { scope, http, opener, peers, started: BTreeMap::new(), last_id: 0 }
    }

    pub fn end_call(&mut self) {
        self.started.clear();
    }

    fn start_request(&mut self, request: HttpRequest) -> Result<u32, AccessError> {
        let headers = request.headers.iter();
        let header_bytes: usize = headers
            .map(|header| size_of_val(header) + header.name.len() + header.value.len())
            .sum();
        let http = self.http.clone();
        let name = http::name(&request);
        self.start(name, header_bytes + request.body.len(), |mut room| async move {
            (http.send_within(request, &mut room).await.map(wit::Answer::Response), room)
        })
    }

    fn start_connect(&mut self, address: String, timeout_ms: u32) -> Result<u32, AccessError> {
        let opener = self.opener.clone();
        self.start(format!("connect {address}"), 0, |room| async move {
            (opener.open(&address, timeout_ms).await.map(|_| wit::Answer::Connected), room)
        })
    }

    fn start_get_peer(&mut self, address: String, timeout_ms: u32) -> Result<u32, AccessError> {
        let peers = self.peers.clone();
        self.start(format!("get-peer {address}"), 0, |room| async move {
            (peers.get(address, timeout_ms).await.map(wit::Answer::Peer), room)
        })
    }

    /// `name` is what a recording calls it, and `bytes` what else it holds from the start.
    fn start<F>(
        &mut self,
        name: String,
        bytes: usize,
        work: impl FnOnce(Lease) -> F,
    ) -> Result<u32, AccessError>
    where
        F: Future<Output = (Result<wit::Answer, AccessError>, Lease)> + Send + 'static,
    {
        let id = self.last_id.checked_add(1).ok_or(AccessError::TooLarge)?;
        let _place = self.scope.take_place(1)?;
        let work = work(self.http.take_room(name.len() + bytes)?);
        let scope = self.scope.clone();
        let timed = async move {
            let started_at = Instant::now();
            let mut work = pin!(work);
            let charged =
                poll_fn(|context| scope.source.journal.charge(|| work.as_mut().poll(context)).0);
            let (outcome, _room) = charged.await;
            Done { seconds: started_at.elapsed().as_secs_f64(), outcome, _room }
        };
        let work = AbortOnDropHandle::new(tokio::spawn(timed));
        self.started.insert(id, Task { name, work, _place });
        self.last_id = id;
        Ok(id)
    }

    async fn wait(&mut self, mut ids: Vec<u32>) -> Option<FinishedTask> {
        ids.retain(|id| self.started.contains_key(id));
        ids.sort_unstable();
        ids.dedup();
        if ids.is_empty() {
            return None;
        }
        // A replay keeps the recorded order, so that two tasks of one name each get their own time.
        let is_playing = self.scope.source.recorder.as_deref().is_some_and(Recorder::is_playing);
        if is_playing {
            let recorded = self.replayable(ORDER.into(), 0).await;
            ids = vec![if ids.contains(&recorded) { recorded } else { ids[0] }];
        }
        let first_done = poll_fn(|context| {
            let poll =
                |&id: &u32| match Pin::new(&mut self.started.get_mut(&id)?.work).poll(context) {
                    Poll::Ready(done) => Some((id, done)),
                    Poll::Pending => None,
                };
            ids.iter().find_map(poll).map_or(Poll::Pending, Poll::Ready)
        });
        let (id, done) = first_done.await;
        let Task { name, .. } = self.started.remove(&id)?;
        if !is_playing {
            self.replayable(ORDER.into(), id).await;
        }
        let (seconds, outcome) = match done {
            Ok(done) => (done.seconds, done.outcome),
            Err(fault) => (0.0, Err(AccessError::Other(fault.to_string()))),
        };
        let seconds = self.replayable(name, seconds).await;
        Some(FinishedTask { id, seconds, outcome: outcome.map_err(IoError::from) })
    }

    /// Gives `live`, which a recording keeps, or in a replay the number that was kept.
    async fn replayable<T: Answer + Default>(&self, name: String, live: T) -> T {
        self.scope.answer(name, async |_| Ok(live)).await.unwrap_or_default()
    }
}

pub fn link<T: Send>(
    tasks: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Tasks,
) -> wasmtime::Result<()> {
    tasks.func_wrap("start-request", move |mut store, (request,)| {
        Ok((get(store.data_mut()).start_request(request).map_err(IoError::from),))
    })?;
    tasks.func_wrap("start-connect", move |mut store, (address, timeout_ms)| {
        Ok((get(store.data_mut()).start_connect(address, timeout_ms).map_err(IoError::from),))
    })?;
    tasks.func_wrap("start-get-peer", move |mut store, (address, timeout_ms)| {
        Ok((get(store.data_mut()).start_get_peer(address, timeout_ms).map_err(IoError::from),))
    })?;
    tasks.func_wrap_async("wait-for-task", move |mut store, (ids,)| {
        Box::new(async move { Ok((get(store.data_mut()).wait(ids).await,)) })
    })
}
