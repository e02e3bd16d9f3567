//! Compresses replies for clients that accept it. Middleware would do so again for each request,
//! where here the result can be kept with the snapshot.

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use bytes::Bytes;
use flate2::{Compress, Compression, FlushCompress, Status};
use parking_lot::Mutex;

const WINDOW_BITS: u8 = 15;

/// Getting the memory for a new one takes longer than compressing a usual reply.
static SPARE_COMPRESSOR: Mutex<Option<Compress>> = Mutex::new(None);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Encoding {
    Identity,
    Gzip,
}

impl Encoding {
    pub fn accepted(headers: &HeaderMap) -> Self {
        let lists =
            headers.get_all(header::ACCEPT_ENCODING).iter().filter_map(|list| list.to_str().ok());
        let accepts_gzip = lists.flat_map(|list| list.split(',')).any(|item| {
            let mut parts = item.split(';').map(str::trim);
            parts.next().is_some_and(|name| name.eq_ignore_ascii_case("gzip"))
                && !parts.any(|part| {
                    part.strip_prefix(['q', 'Q']).and_then(|q| q.strip_prefix('=')?.parse().ok())
                        == Some(0.0)
                })
        });
        if accepts_gzip { Self::Gzip } else { Self::Identity }
    }

    pub fn encode(self, body: impl Into<Bytes>) -> Bytes {
        match self {
            Self::Identity => body.into(),
            Self::Gzip => compress(&body.into()).into(),
        }
    }

    /// Encodes a body that may be large and held for long. One that grew by doubling would hold up
    /// to twice the memory that it is counted for, and the allocator does not shrink it in place.
    pub fn encode_to_fit(self, body: Vec<u8>) -> Bytes {
        let body = match self {
            Self::Identity => body,
            Self::Gzip => compress(&body),
        };
        let is_loose = body.capacity() - body.len() > body.len() / 8;
        if is_loose { Bytes::copy_from_slice(&body) } else { body.into() }
    }

    /// A reply with a body that is already encoded.
    pub fn reply(self, content_type: &'static str, body: Bytes) -> Response {
        let mut response = Response::new(Body::from(body));
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        // Labels come from plugins, and no browser may take them for a page.
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        headers.insert(header::VARY, HeaderValue::from_static("accept-encoding"));
        if self == Self::Gzip {
            headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        response
    }
}

fn compress(body: &[u8]) -> Vec<u8> {
    let spare = SPARE_COMPRESSOR.lock().take();
    let mut compressor =
        spare.unwrap_or_else(|| Compress::new_gzip(Compression::fast(), WINDOW_BITS));
    let mut out = Vec::new();
    let mut status = Status::Ok;
    while status != Status::StreamEnd {
        let rest = &body[compressor.total_in() as usize..];
        out.reserve(rest.len() / 4 + 64);
        status = compressor
            .compress_vec(rest, &mut out, FlushCompress::Finish)
            .expect("any bytes can be compressed");
    }
    compressor.reset();
    *SPARE_COMPRESSOR.lock() = Some(compressor);
    out
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn one_compressor_serves_bodies_of_any_kind_in_turn() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(300_000).collect();
        for body in [&b"up 1\n".repeat(50_000), &noise, &Vec::new(), &noise[..100].to_vec()] {
            let mut restored = Vec::new();
            flate2::read::GzDecoder::new(&*compress(body)).read_to_end(&mut restored).unwrap();
            assert!(restored == *body);
        }
    }
}
