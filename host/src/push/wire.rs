//! Remote write's `WriteRequest`. It is written by hand so that a series' labels, once encoded,
//! can stand for the series: they are compared, stored, and copied into requests.
//!
//! ```text
//! WriteRequest { 1: repeated TimeSeries }
//! TimeSeries   { 1: repeated Label, 2: repeated Sample }
//! Label        { 1: string name, 2: string value }
//! Sample       { 1: double value, 2: int64 milliseconds }
//! ```

use bytes::Bytes;

/// Tells a store that a series has ended.
pub const STALE: f64 = f64::from_bits(0x7ff0_0000_0000_0002);
/// Before compression, but for its last series. Proxies commonly refuse a body of over 1 MiB.
const MAX_REQUEST_BYTES: usize = 1_000_000;

/// A field's number, and how it is written.
const FIRST_AS_BYTES: u8 = 1 << 3 | 2;
const SECOND_AS_BYTES: u8 = 2 << 3 | 2;
const FIRST_AS_DOUBLE: u8 = 1 << 3 | 1;
const SECOND_AS_VARINT: u8 = 2 << 3;

pub struct Request {
    pub samples: u64,
    /// Compressed with Snappy, as it is sent.
    pub body: Bytes,
}

pub fn write_label(out: &mut Vec<u8>, name: &str, value: &str) {
    write_head(out, FIRST_AS_BYTES, field_bytes(name.len()) + field_bytes(value.len()));
    write_field(out, FIRST_AS_BYTES, name.as_bytes());
    write_field(out, SECOND_AS_BYTES, value.as_bytes());
}

/// Each series has one sample in a request, so a store that gets a request twice finds only its
/// latest samples repeated, which Prometheus passes over.
pub fn requests<'a>(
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
        while message.len() < MAX_REQUEST_BYTES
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
        if count == 0 {
            return None;
        }
        // It fails only past 4 GiB, which no plugin's memory holds.
        let mut body = snap::raw::Encoder::new().compress_vec(&message).ok()?;
        body.shrink_to_fit();
        Some(Request { samples: count, body: body.into() })
    })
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
}
