//! Accepts connections, and serves each within its time limits.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, header};
use http_body_util::{BodyExt, Full};
use hyper::Response;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::Server;
use super::access::Client;
use super::capacity::Whole;
use super::stream::{Activity, ConnectionState, Reply, Stage, Watched};
use super::transport::{self, Opened};

const MAX_HEADER_BYTES: usize = 64 << 10;
/// Longer than any usual scrape interval, so that a scraper keeps its connection.
const IDLE_TIME: Duration = Duration::from_secs(330);
const REPLY_TIME: Duration = Duration::from_mins(2);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Marks a response that is not sent: the connection is closed instead.
#[derive(Clone)]
pub struct HangUp;

pub async fn accept(listener: TcpListener, routes: Router, server: Arc<Server>) -> io::Result<()> {
    let settings = &server.settings;
    let most = settings.max_connections.min(crate::sys::descriptors::BUDGET.connections);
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
        server.connections.make_room_for_a_connection(most);
        let activity = Activity::new();
        let served = serve(stream, peer, activity.clone(), routes.clone(), server.clone());
        server.connections.add(activity, tokio::spawn(served).abort_handle());
        // So that it is read, and the one that made room is closed, before the next comes.
        tokio::task::yield_now().await;
    }
}

async fn serve(
    stream: TcpStream,
    peer: SocketAddr,
    activity: Arc<Activity>,
    routes: Router,
    server: Arc<Server>,
) {
    let header_time = server.settings.read_timeout;
    let opening = timeout(header_time, transport::open(stream, server.tls.as_deref()));
    // On an error, the client has been told why.
    let Ok(Ok(Opened { stream, transport, tls_config })) = opening.await else { return };
    let stream = Watched { stream, activity: activity.clone() };
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|mut request: hyper::Request<_>| {
        request.extensions_mut().insert(Client { address: peer.ip(), transport });
        let response = routes.call(request);
        // hyper may take a request while it still sends the last reply, but runs this only after.
        async {
            activity.enter(Stage::Handling);
            let Ok(response) = response.await;
            let (mut head, body) = response.into_parts();
            if head.extensions.get::<HangUp>().is_some() {
                return Err(axum::Error::new("there is no true answer"));
            }
            // A scraper keeps its connection for ever, and so would outlast its authority.
            if let (Some(tls), Some(config)) = (&server.tls, &tls_config)
                && tls.has_replaced(config)
            {
                head.headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            // Every body is one piece, so this neither waits nor copies.
            let body = body.collect().await?.to_bytes();
            activity.enter(Stage::Replying(Reply {
                address: body.as_ptr().addr(),
                bytes: body.len(),
                is_whole: head.extensions.get::<Whole>().is_some(),
            }));
            Ok(Response::from_parts(head, Full::new(body)))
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
        let ConnectionState { stage, since, .. } = activity.get();
        let deadline = match stage {
            // Handlers bound their own time.
            Stage::Handling => return Poll::Pending,
            Stage::Headers => since + header_time,
            Stage::Replying(_) => since + REPLY_TIME,
            Stage::Idle => since + IDLE_TIME,
        };
        timer.as_mut().reset(deadline);
        timer.as_mut().poll(context)
    })
    .await;
}
