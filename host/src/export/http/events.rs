//! `POST /v1/sources/NAME/events`

use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, HttpBody};
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytesize::ByteSize;
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout_at};

use super::access::{Access, Client};
use super::connections::HangUp;
use super::error::{ApiError, ErrorReply};
use crate::collect::{Dispatcher, Inbox, Receipt, Rejection};
use crate::config::ServerSettings;
use crate::model::events::{self, Posted};

/// Hands events to a source's plugin
///
/// The body may also be JSON lines, and its content type is not looked at. A batch is taken whole
/// or not at all.
#[utoipa::path(
    post,
    path = "/v1/sources/{name}/events",
    operation_id = "events",
    params(("name" = String, Path)),
    request_body = Posted,
    security(("write-token" = [])),
    responses(
        (status = NO_CONTENT, description = "The plugin has taken the batch"),
        (status = BAD_REQUEST, description = "The host or the plugin refuses it", body = ErrorReply),
        (status = FORBIDDEN, description = "This client may not post", body = ErrorReply),
        (status = NOT_FOUND, description = "There is no such source", body = ErrorReply),
        (status = REQUEST_TIMEOUT, description = "The body came too slowly", body = ErrorReply),
        (status = PAYLOAD_TOO_LARGE, description = "The batch is too large", body = ErrorReply),
        (status = UNSUPPORTED_MEDIA_TYPE, description = "It is compressed", body = ErrorReply),
        (status = TOO_MANY_REQUESTS, description = "The source's queue is full", body = ErrorReply),
        (status = SERVICE_UNAVAILABLE, description = "It was not applied", body = ErrorReply),
    ),
)]
pub async fn post(
    State((dispatcher, settings, access)): State<(
        Arc<Dispatcher>,
        Arc<ServerSettings>,
        Arc<Access>,
    )>,
    Extension(client): Extension<Client>,
    name: Result<Path<String>, PathRejection>,
    headers: HeaderMap,
    mut body: Body,
) -> Result<Response, ApiError> {
    let deadline = Instant::now() + settings.read_timeout;
    let outcome = async {
        access.check_writer(client, &headers).await?;
        let Path(name) = name?;
        let inbox = dispatcher.inbox(&name).ok_or_else(|| ApiError::no_source(&name))?;
        let posted = deliver(&inbox, &headers, &mut body, &settings, deadline).await;
        posted.inspect_err(|_| inbox.count_rejected_post())
    }
    .await;
    if outcome.is_err() {
        super::discard_body(&headers, body, deadline).await;
    }
    outcome.map(|receipt| match receipt {
        Receipt::Kept => StatusCode::NO_CONTENT.into_response(),
        // Any error would tell the sender that nothing was applied.
        Receipt::InDoubt => Extension(HangUp).into_response(),
    })
}

async fn deliver(
    inbox: &Inbox,
    headers: &HeaderMap,
    body: &mut Body,
    settings: &ServerSettings,
    deadline: Instant,
) -> Result<Receipt, ApiError> {
    if headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        let why = "the body is compressed; send it as it is";
        return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
    }
    let _place = inbox.take_place()?;
    let bytes =
        timeout_at(deadline, read(body, settings.max_body_bytes)).await.map_err(|_| {
            let why =
                "the body came too slowly; send it faster, or raise `read-timeout` under [server]";
            ApiError::new(StatusCode::REQUEST_TIMEOUT, why)
        })??;
    let events =
        events::parse(&bytes).map_err(|why| ApiError::new(StatusCode::BAD_REQUEST, why))?;
    Ok(inbox.post(events).await?)
}

async fn read(body: &mut Body, most_bytes: usize) -> Result<Vec<u8>, ApiError> {
    let mut bytes = Vec::new();
    // The hint is what is left of any stated length.
    while (bytes.len() as u64).saturating_add(body.size_hint().lower()) <= most_bytes as u64 {
        let Some(frame) = body.frame().await else { return Ok(bytes) };
        let broken =
            |why| ApiError::new(StatusCode::BAD_REQUEST, format!("the body is cut short: {why}"));
        bytes.extend_from_slice(&frame.map_err(broken)?.into_data().unwrap_or_default());
    }
    let most = ByteSize(most_bytes as u64);
    let why = format!("the body is over {most}; split it, or raise `max-body-size` under [server]");
    Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, why))
}

impl From<Rejection> for ApiError {
    fn from(rejection: Rejection) -> Self {
        let full = |fix| {
            let why = format!("the source's queue is full; send the batch again later, or {fix}");
            Self::new(StatusCode::TOO_MANY_REQUESTS, why).with_header(header::RETRY_AFTER, 1.into())
        };
        match rejection {
            Rejection::Refused(why) => Self::new(StatusCode::BAD_REQUEST, why),
            Rejection::TooLarge => Self::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the batch is too large for the source's `max-event-backlog`; split it, or raise that",
            ),
            Rejection::BacklogFull => full("raise its `max-event-backlog`"),
            Rejection::TooManyWaiting => full("send fewer and larger batches"),
            Rejection::Unavailable { why, retry_at } => {
                let wait =
                    retry_at.map_or(0, |at| at.saturating_duration_since(Instant::now()).as_secs());
                Self::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    format!("the batch was not applied: {why}"),
                )
                .with_header(header::RETRY_AFTER, (wait + 1).into())
            }
        }
    }
}
