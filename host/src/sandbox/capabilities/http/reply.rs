//! An HTTP reply as the guest gets it: whole, decompressed, bounded, and without credentials.

use std::error::Error;
use std::io::{self, Write};

use flate2::write::MultiGzDecoder;
use http_body_util::BodyExt;
use hyper::Response;
use hyper::body::{Body, Incoming};
use hyper::header;

use crate::config::grants::credentials::Secrets;
use crate::sandbox::bindings::headers_as_text;
use crate::sandbox::bindings::host::HttpResponse;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Size;
use crate::sys::quota::Lease;

pub enum ReplyError {
    TooLarge(Size),
    /// It does not fit beside the others that are under way.
    NoRoom,
    Other(AccessError),
}

impl From<AccessError> for ReplyError {
    fn from(error: AccessError) -> Self {
        Self::Other(error)
    }
}

pub async fn read(
    response: Response<Incoming>,
    most_bytes: usize,
    room: &mut Lease,
) -> Result<Response<Vec<u8>>, ReplyError> {
    let (mut head, mut incoming) = response.into_parts();
    let encoding = head.headers.get(header::CONTENT_ENCODING);
    let is_gzip = encoding.is_some_and(|value| {
        matches!(&*value.as_bytes().to_ascii_lowercase(), b"gzip" | b"x-gzip")
    });
    let states_its_end = [header::CONTENT_LENGTH, header::TRANSFER_ENCODING]
        .iter()
        .any(|name| head.headers.contains_key(name));
    if is_gzip {
        head.headers.remove(header::CONTENT_ENCODING);
        head.headers.remove(header::CONTENT_LENGTH);
    }

    let stated = incoming.size_hint().exact().and_then(|length| usize::try_from(length).ok());
    let explain = |error: io::Error| match error.kind() {
        io::ErrorKind::FileTooLarge => ReplyError::TooLarge(Size::AtLeast(most_bytes + 1)),
        io::ErrorKind::OutOfMemory => ReplyError::NoRoom,
        _ => AccessError::Other(format!("the reply is not the gzip that it says it is: {error}"))
            .into(),
    };
    let mut body = Capped { bytes: Vec::new(), most_bytes, room };
    let mut decoder = None;
    let mut writer: &mut (dyn Write + Send) = &mut body;
    if is_gzip {
        writer = decoder.insert(MultiGzDecoder::new(&mut body));
    }
    let mut received = 0;
    while let Some(frame) = incoming.frame().await {
        if !states_its_end && frame.as_ref().is_err_and(is_unannounced_close) {
            break;
        }
        let Ok(piece) = frame.map_err(AccessError::unreachable)?.into_data() else { continue };
        received += piece.len();
        if received > most_bytes {
            return Err(ReplyError::TooLarge(
                stated.map_or(Size::AtLeast(received), Size::Exactly),
            ));
        }
        writer.write_all(&piece).map_err(explain)?;
    }
    // The reply to a HEAD names its encoding, and has no body.
    if let Some(decoder) = decoder.filter(|_| received > 0) {
        let length = decoder.finish().map_err(explain)?.bytes.len();
        // gzip has vouched for the body's end, as a stated length would.
        head.headers.remove(header::TRANSFER_ENCODING);
        head.headers.insert(header::CONTENT_LENGTH, length.into());
    }

    let header_bytes =
        head.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    match body.room.grow(header_bytes) {
        true => Ok(Response::from_parts(head, body.bytes)),
        false => Err(ReplyError::NoRoom),
    }
}

/// Many small servers end a reply by closing, without telling TLS first.
fn is_unannounced_close(error: &hyper::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::UnexpectedEof)
}

pub fn without_secrets(reply: Response<Vec<u8>>, secrets: &Secrets) -> HttpResponse {
    let (head, mut body) = reply.into_parts();
    let mut headers = headers_as_text(&head.headers);
    secrets.hide_in(&mut body);
    for secret in secrets.texts() {
        for header in &mut headers {
            header.value = header.value.replace(secret, &"*".repeat(secret.len()));
        }
    }
    HttpResponse { status: head.status.as_u16(), headers, body }
}

struct Capped<'a> {
    bytes: Vec<u8>,
    most_bytes: usize,
    room: &'a mut Lease,
}

impl Write for Capped<'_> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + piece.len() > self.most_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        match self.room.grow(piece.len()) {
            true => self.bytes.write(piece),
            false => Err(io::ErrorKind::OutOfMemory.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
