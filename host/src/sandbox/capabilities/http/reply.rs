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

pub enum ReplyError {
    TooLarge(Size),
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
) -> Result<HttpResponse, ReplyError> {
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
    let undecodable = |error: io::Error| match error.kind() {
        io::ErrorKind::FileTooLarge => ReplyError::TooLarge(Size::AtLeast(most_bytes + 1)),
        _ => AccessError::Other(format!("the reply is not the gzip that it says it is: {error}"))
            .into(),
    };
    let mut body = Vec::new();
    let mut decoder = None;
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
        } else if is_gzip {
            let fresh = || MultiGzDecoder::new(Capped { bytes: Vec::new(), most_bytes });
            decoder.get_or_insert_with(fresh).write_all(&piece).map_err(undecodable)?;
        } else {
            body.extend_from_slice(&piece);
        }
    }
    if let Some(decoder) = decoder {
        body = decoder.finish().map_err(undecodable)?.bytes;
    }

    Ok(HttpResponse { status: head.status.as_u16(), headers: headers_as_text(&head.headers), body })
}

/// Many small servers end a reply by closing, without telling TLS first.
fn is_unannounced_close(error: &hyper::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::UnexpectedEof)
}

pub fn hide_secrets(reply: &mut HttpResponse, secrets: &Secrets) {
    secrets.hide_in(&mut reply.body);
    for secret in secrets.texts() {
        for header in &mut reply.headers {
            header.value = header.value.replace(secret, &"*".repeat(secret.len()));
        }
    }
}

struct Capped {
    bytes: Vec<u8>,
    most_bytes: usize,
}

impl Write for Capped {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        match self.bytes.len() + piece.len() > self.most_bytes {
            true => Err(io::ErrorKind::FileTooLarge.into()),
            false => self.bytes.write(piece),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
