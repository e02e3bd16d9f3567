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
use axum::http::{HeaderValue, header};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::access::Client;
use super::stream::{Activity, Phase, Standing, Watched};
use super::{Server, transport};

const MAX_HEADER_BYTES: usize = 64 << 10;
/// Longer than any usual scrape interval, so that a scraper keeps its connection.
const IDLE_TIME: Duration = Duration::from_secs(330);
const REPLY_TIME: Duration = Duration::from_mins(2);
/// Of replies that their clients have stopped reading.
const MAX_UNREAD_BYTES: usize = 128 << 20;
const STALLED_AFTER: Duration = Duration::from_secs(1);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Connections(Mutex<Vec<(Arc<Activity>, AbortHandle)>>);

impl Connections {
    /// Closes the one that has waited longest. Were the newest turned away instead, clients that
    /// only hold connections would lock every scraper out. Requests under way are spared, unless
    /// they are most of all.
    fn make_room(&self, most: usize) {
        let mut open = self.0.lock();
        open.retain(|(_, task)| !task.is_finished());
        if open.len() < most {
            return;
        }
        let standings: Vec<_> = open.iter().map(|(activity, _)| activity.get()).collect();
        let is_busy = |it: &Standing| matches!(it.phase, Phase::Handling | Phase::Replying(_));
        let spares = standings.iter().filter(|it| is_busy(it)).count() * 2 <= open.len();
        let first =
            standings.iter().enumerate().min_by_key(|(_, it)| (spares && is_busy(it), it.since));
        if let Some((index, _)) = first {
            open.swap_remove(index).1.abort();
        }
    }

    fn shed_unread_replies(&self) {
        let (mut unread, now) = (0, Instant::now());
        for (activity, task) in self.0.lock().iter().filter(|(_, task)| !task.is_finished()) {
            if let Standing { phase: Phase::Replying(bytes), moved_at, .. } = activity.get()
                && now - moved_at > STALLED_AFTER
            {
                unread += bytes;
                if unread > MAX_UNREAD_BYTES.max(bytes) {
                    task.abort();
                }
            }
        }
    }
}

pub async fn accept(listener: TcpListener, routes: Router, server: Server) -> io::Result<()> {
    let (settings, server) = (server.settings.clone(), Arc::new(server));
    let connections = Arc::new(Connections::default());
    let most = settings.max_connections.min(crate::resources::descriptors::BUDGET.connections);
    if most < settings.max_connections {
        tracing::warn!("there are descriptors for only {most} connections; raise `ulimit -n`");
    }
    loop {
        // An error is one client's, or a want of descriptors, and either passes.
        let Ok((stream, peer)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        // Without it the end of a reply can wait for an acknowledgement; nothing worse.
        let _ = stream.set_nodelay(true);
        connections.make_room(most);
        let activity = Activity::new();
        let served = serve(
            stream,
            peer,
            activity.clone(),
            routes.clone(),
            connections.clone(),
            server.clone(),
        );
        connections.0.lock().push((activity, tokio::spawn(served).abort_handle()));
        // So that it is read, and the one that made room is closed, before the next comes.
        tokio::task::yield_now().await;
    }
}

async fn serve(
    stream: TcpStream,
    peer: SocketAddr,
    activity: Arc<Activity>,
    routes: Router,
    connections: Arc<Connections>,
    server: Arc<Server>,
) {
    let header_time = server.settings.read_timeout;
    let tls_config = || server.tls.as_ref().map(|tls| tls.config());
    let opened_with = tls_config();
    let (stream, transport) =
        match timeout(header_time, transport::open(stream, opened_with.clone())).await {
            Ok(Ok(opened)) => opened,
            // The client has been told why.
            Ok(Err(_)) | Err(_) => return,
        };
    let stream = Watched { stream, activity: activity.clone() };
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|mut request: hyper::Request<_>| {
        activity.enter(Phase::Handling);
        request.extensions_mut().insert(Client { address: peer.ip(), transport });
        let response = routes.call(request);
        async {
            let mut response = response.await?;
            // A scraper keeps its connection for ever, and so would outlast its authority.
            if opened_with
                .as_ref()
                .zip(tls_config())
                .is_some_and(|(old, new)| !Arc::ptr_eq(old, &new))
            {
                response
                    .headers_mut()
                    .insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            activity.enter(Phase::Replying(response.body().size_hint().lower() as usize));
            connections.shed_unread_replies();
            Ok::<_, Infallible>(response)
        }
    });
    let mut builder = http1::Builder::new();
    // Scripts on `nc` close their side as soon as they have sent.
    builder.half_close(true).max_header_size(MAX_HEADER_BYTES).header_read_timeout(None);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));

    let mut timer = pin!(sleep_until(Instant::now()));
    std::future::poll_fn(|context| {
        if connection.as_mut().poll(context).is_ready() {
            return Poll::Ready(());
        }
        let Standing { phase, since, .. } = activity.get();
        let deadline = match phase {
            // Handlers bound their own time.
            Phase::Handling => return Poll::Pending,
            Phase::Headers => since + header_time,
            Phase::Replying(_) => since + REPLY_TIME,
            Phase::Idle => since + IDLE_TIME,
        };
        timer.as_mut().reset(deadline);
        timer.as_mut().poll(context)
    })
    .await;
}
