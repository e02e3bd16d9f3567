//! Remote write's `WriteRequest`. It is written by hand so that a series' labels, once encoded,
//! can stand for the series: they are compared, stored, and copied into requests.
//!
//! ```text
//! WriteRequest { 1: repeated TimeSeries }
//! TimeSeries   { 1: repeated Label, 2: repeated Sample }
//! Label        { 1: string name, 2: string value }
//! Sample       { 1: double value, 2: int64 milliseconds }
//! ```

use std::ops::Range;

use bytes::Bytes;

use crate::config::PushProtocol;
use crate::export::push::protocol::{MAX_REQUEST_BYTES, Request, Unpacked, padding};

/// A field's number, and how it is written.
const FIRST_AS_BYTES: u8 = 1 << 3 | 2;
const SECOND_AS_BYTES: u8 = 2 << 3 | 2;
const FIRST_AS_DOUBLE: u8 = 1 << 3 | 1;
const SECOND_AS_VARINT: u8 = 2 << 3;
/// No version of `WriteRequest` has this field, and protobuf's readers pass over such a one.
const UNKNOWN_AS_BYTES: u8 = 15 << 3 | 2;
/// Room for what protobuf and Snappy put around padding.
const PADDING_OVERHEAD_BYTES: usize = 16;

pub struct WriteRequest {
    body: Bytes,
    message: Vec<u8>,
    samples: Vec<Position>,
}

/// Where a sample is in its message.
struct Position {
    whole: Range<usize>,
    labels: Range<usize>,
}

impl WriteRequest {
    /// Reads a body that [`requests`] made, and no other.
    pub fn unpack(body: Bytes) -> Option<Self> {
        let message = snap::raw::Decoder::new().decompress_vec(&body).ok()?;
        let mut samples = Vec::new();
        let mut start = 0;
        while start < message.len() {
            let series = first_field_at(&message, start)?;
            let mut labels = series.start..series.start;
            while let Some(label) = first_field_at(&message[..series.end], labels.end) {
                labels.end = label.end;
            }
            samples.push(Position { whole: start..series.end, labels });
            start = series.end;
        }
        Some(Self { body, message, samples })
    }
}

impl Unpacked for WriteRequest {
    fn samples(&self) -> usize {
        self.samples.len()
    }

    fn sample_bytes(&self, index: usize) -> usize {
        self.samples[index].whole.len()
    }

    fn labels(&self, index: usize) -> &[u8] {
        &self.message[self.samples[index].labels.clone()]
    }

    fn part(&self, indexes: &[usize]) -> Request {
        let body = if indexes.len() == self.samples.len() {
            self.body.clone()
        } else {
            let sample = |&index: &usize| &self.message[self.samples[index].whole.clone()];
            compress(&indexes.iter().map(sample).collect::<Vec<_>>().concat())
        };
        Request { protocol: PushProtocol::RemoteWrite, samples: indexes.len() as u64, body }
    }

    fn probe(&self, bytes: usize) -> Bytes {
        let mut message = Vec::new();
        if let Some(length) = bytes.checked_sub(PADDING_OVERHEAD_BYTES) {
            write_field(&mut message, UNKNOWN_AS_BYTES, padding(length).as_bytes());
        }
        compress(&message)
    }
}

pub fn write_label(out: &mut Vec<u8>, name: &str, value: &str) {
    write_head(out, FIRST_AS_BYTES, field_bytes(name.len()) + field_bytes(value.len()));
    write_field(out, FIRST_AS_BYTES, name.as_bytes());
    write_field(out, SECOND_AS_BYTES, value.as_bytes());
}

/// Each series has one sample in a request, so a store that gets a request twice finds only its
/// latest samples repeated, which Prometheus passes over.
pub fn requests<'a>(
    samples: impl Iterator<Item = (&'a [u8], f64)>,
    milliseconds: u64,
) -> impl Iterator<Item = Request> {
    requests_up_to(MAX_REQUEST_BYTES, samples, milliseconds)
}

pub fn requests_up_to<'a>(
    max_bytes: usize,
    mut samples: impl Iterator<Item = (&'a [u8], f64)>,
    milliseconds: u64,
) -> impl Iterator<Item = Request> {
    let mut time = vec![SECOND_AS_VARINT];
    write_varint(&mut time, milliseconds);
    let sample_bytes = 1 + size_of::<f64>() + time.len();
    let mut message = Vec::new();
    std::iter::from_fn(move || {
        let mut count = 0;
        message.clear();
        while message.len() < max_bytes
            && let Some((labels, value)) = samples.next()
        {
            write_head(&mut message, FIRST_AS_BYTES, labels.len() + field_bytes(sample_bytes));
            message.extend_from_slice(labels);
            write_head(&mut message, SECOND_AS_BYTES, sample_bytes);
            message.push(FIRST_AS_DOUBLE);
            message.extend_from_slice(&value.to_le_bytes());
            message.extend_from_slice(&time);
            count += 1;
        }
        (count > 0).then(|| Request {
            protocol: PushProtocol::RemoteWrite,
            samples: count,
            body: compress(&message),
        })
    })
}

fn compress(message: &[u8]) -> Bytes {
    // It fails only past 4 GiB, which no plugin's memory holds.
    let mut body = snap::raw::Encoder::new().compress_vec(message).unwrap_or_default();
    body.shrink_to_fit();
    body.into()
}

/// Where the contents are, if a field numbered 1 begins at `start` and ends within the message.
fn first_field_at(message: &[u8], start: usize) -> Option<Range<usize>> {
    let after_tag = message.get(start..)?.strip_prefix(&[FIRST_AS_BYTES])?;
    // Four bytes of a varint hold any length below 256 MiB.
    let digits = &after_tag[..=after_tag.iter().take(4).position(|&byte| byte < 0x80)?];
    let length = digits.iter().rfold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
    let contents = start + 1 + digits.len();
    (length <= message.len() - contents).then_some(contents..contents + length)
}

fn write_field(out: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    write_head(out, tag, bytes.len());
    out.extend_from_slice(bytes);
}

fn write_head(out: &mut Vec<u8>, tag: u8, length: usize) {
    out.push(tag);
    write_varint(out, length as u64);
}

fn field_bytes(length: usize) -> usize {
    2 + length.max(1).ilog2() as usize / 7 + length
}

fn write_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_as_long_as_foreseen() {
        for length in [0, 1, 127, 128, 16_383, 16_384, 2_097_151, 2_097_152] {
            let mut out = Vec::new();
            write_field(&mut out, FIRST_AS_BYTES, &vec![0; length]);
            assert_eq!(out.len(), field_bytes(length));
        }
    }

    #[test]
    fn a_message_that_is_cut_short_is_not_unpacked() {
        let mut labels = Vec::new();
        write_label(&mut labels, "name", &"v".repeat(200));
        let body = requests([(&*labels, 1.0)].into_iter(), 1).next().unwrap().body;
        let whole = WriteRequest::unpack(body).unwrap();
        assert_eq!((whole.samples(), whole.labels(0)), (1, &*labels));
        for length in 1..whole.message.len() {
            assert!(WriteRequest::unpack(compress(&whole.message[..length])).is_none());
        }
    }
}
