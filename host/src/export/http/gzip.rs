//! Compresses replies for clients that accept it. Middleware would do so again for each request,
//! where here the result can be kept with the snapshot.

mod deflater;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use bytes::Bytes;
use deflater::Deflater;

/// RFC 1952's, for deflate with no name and no time.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// An empty block that is marked as the last.
const LAST_BLOCK: [u8; 2] = [3, 0];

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
            Self::Gzip => compress(&body.into()),
        }
    }

    /// Encodes a body that may be large and held for long.
    pub fn encode_to_fit(self, body: Vec<u8>) -> Bytes {
        match self {
            Self::Identity => fitted(body),
            Self::Gzip => compress(&body),
        }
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

/// A body that is encoded piece by piece. No piece refers to another, so each can go into a later
/// body as it is. Gzip lets whole files be joined too, but some clients then read only the first.
pub struct Assembly {
    encoding: Encoding,
    bytes: Vec<u8>,
    /// Where a piece waits to be compressed.
    plain: Vec<u8>,
    deflater: Option<Deflater>,
    checksum: Checksum,
}

/// What gzip's trailer needs to know of a piece's plain text.
#[derive(Default)]
pub struct Checksum {
    crc: crc32fast::Hasher,
    length: usize,
}

impl Assembly {
    pub fn new(encoding: Encoding, expected_plain_bytes: usize) -> Self {
        let room = Vec::with_capacity(expected_plain_bytes);
        let (bytes, plain) = match encoding {
            Encoding::Identity => (room, Vec::new()),
            Encoding::Gzip => (HEADER.into(), room),
        };
        Self { encoding, bytes, plain, deflater: None, checksum: Checksum::default() }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Adds the plain text that `write` appends to a buffer.
    pub fn add(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Checksum {
        if self.encoding == Encoding::Identity {
            write(&mut self.bytes);
            return Checksum::default();
        }
        let mut plain = std::mem::take(&mut self.plain);
        plain.clear();
        write(&mut plain);
        let checksum = self.add_compressed(&plain);
        self.plain = plain;
        checksum
    }

    fn add_compressed(&mut self, plain: &[u8]) -> Checksum {
        let mut checksum = Checksum { length: plain.len(), ..Checksum::default() };
        if !plain.is_empty() {
            checksum.crc.update(plain);
            self.deflater.get_or_insert_with(Deflater::borrow).deflate(plain, &mut self.bytes);
        }
        self.count(checksum)
    }

    /// Adds a piece of an earlier body in the same encoding.
    pub fn add_again(&mut self, encoded: &[u8], checksum: Checksum) -> Checksum {
        self.bytes.extend_from_slice(encoded);
        self.count(checksum)
    }

    fn count(&mut self, checksum: Checksum) -> Checksum {
        self.checksum.crc.combine(&checksum.crc);
        self.checksum.length += checksum.length;
        checksum
    }

    pub fn finish(mut self) -> Bytes {
        if self.encoding == Encoding::Gzip {
            self.bytes.extend(LAST_BLOCK);
            self.bytes.extend(self.checksum.crc.finalize().to_le_bytes());
            self.bytes.extend((self.checksum.length as u32).to_le_bytes());
        }
        let body = fitted(self.bytes);
        drop(self.plain);
        if let Some(deflater) = self.deflater {
            deflater.give_back();
        }
        body
    }
}

fn compress(body: &[u8]) -> Bytes {
    let mut assembly = Assembly::new(Encoding::Gzip, 0);
    assembly.add_compressed(body);
    assembly.finish()
}

/// A body that grew by doubling would hold up to twice the memory that it is counted for, and the
/// allocator does not shrink it in place.
fn fitted(body: Vec<u8>) -> Bytes {
    let is_loose = body.capacity() - body.len() > body.len() / 8;
    if is_loose { Bytes::copy_from_slice(&body) } else { body.into() }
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
