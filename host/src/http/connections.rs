//! Accepts connections, and bounds their number, their time and the memory that they hold.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::Router;
use axum::body::HttpBody;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::stream::{Activity, Phase, Watched};
use crate::config::ServerSettings;

const MAX_HEADER_BYTES: usize = 64 << 10;
/// Longer than any usual scrape interval, so that a scraper keeps its connection.
const IDLE_TIME: Duration = Duration::from_secs(330);
const REPLY_TIME: Duration = Duration::from_mins(2);
/// Of replies that their clients are slow to read.
const MAX_UNREAD_BYTES: usize = 128 << 20;
const SLOW_REPLY: Duration = Duration::from_secs(1);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Connections(Mutex<Vec<(Arc<Activity>, AbortHandle)>>);

impl Connections {
    /// Closes the one that has waited longest. Were the newest turned away instead, clients that
    /// only hold connections would lock every scraper out.
    fn make_room(&self, most: usize) {
        let mut open = self.0.lock();
        open.retain(|(_, task)| !task.is_finished());
        if open.len() >= most
            && let Some(oldest) = (0..open.len()).min_by_key(|&index| open[index].0.get().1)
        {
            open.swap_remove(oldest).1.abort();
        }
    }

    fn shed_unread_replies(&self) {
        let (mut unread, now) = (0, Instant::now());
        for (activity, task) in self.0.lock().iter().filter(|(_, task)| !task.is_finished()) {
            if let (Phase::Replying(bytes), since) = activity.get()
                && now - since > SLOW_REPLY
            {
                unread += bytes;
                if unread > MAX_UNREAD_BYTES.max(bytes) {
                    task.abort();
                }
            }
        }
    }
}

pub async fn accept(
    listener: TcpListener,
    settings: &ServerSettings,
    routes: Router,
) -> io::Result<()> {
    let connections = Arc::new(Connections::default());
    loop {
        // An error is one client's, or a want of descriptors, and either passes.
        let Ok((stream, peer)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        // Without it the end of a reply can wait for an acknowledgement; nothing worse.
        let _ = stream.set_nodelay(true);
        connections.make_room(settings.max_connections);
        let activity = Activity::new();
        let stream = Watched { stream, activity: activity.clone() };
        let served =
            serve(stream, peer, routes.clone(), connections.clone(), settings.read_timeout);
        connections.0.lock().push((activity, tokio::spawn(served).abort_handle()));
        // So that it is read, and the one that made room is closed, before the next comes.
        tokio::task::yield_now().await;
    }
}

async fn serve(
    stream: Watched,
    peer: SocketAddr,
    routes: Router,
    connections: Arc<Connections>,
    header_time: Duration,
) {
    let (activity, routes) = (stream.activity.clone(), TowerToHyperService::new(routes));
    let service = service_fn(|mut request: hyper::Request<_>| {
        activity.enter(Phase::Handling);
        request.extensions_mut().insert(peer);
        let response = routes.call(request);
        async {
            let response = response.await?;
            activity.enter(Phase::Replying(response.body().size_hint().lower() as usize));
            connections.shed_unread_replies();
            Ok::<_, Infallible>(response)
        }
    });
    let mut builder = http1::Builder::new();
    builder.max_header_size(MAX_HEADER_BYTES).header_read_timeout(None);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));

    let mut timer = pin!(sleep_until(Instant::now()));
    std::future::poll_fn(|context| {
        if connection.as_mut().poll(context).is_ready() {
            return Poll::Ready(());
        }
        let deadline = match activity.get() {
            // Handlers bound their own time.
            (Phase::Handling, _) => return Poll::Pending,
            (Phase::Headers, since) => since + header_time,
            (Phase::Replying(_), since) => since + REPLY_TIME,
            (Phase::Idle, since) => since + IDLE_TIME,
        };
        timer.as_mut().reset(deadline);
        timer.as_mut().poll(context)
    })
    .await;
}
