//! The bodies of OTLP's requests, which are messages in gzip.

use std::io::Read;
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::{GzDecoder, GzEncoder};
use prost::Message;

use super::messages::{ExportRequest, belongs_to_resource};
use super::{decode, encode};
use crate::config::PushProtocol;
use crate::export::push::points::{Batch, Point};
use crate::export::push::protocol::{MAX_REQUEST_BYTES, Request, Unpacked, padding};
use crate::model::report::Value;

const PROBE_NAME: &str = "gaugebox_push_probe";
/// Higher levels take much longer, and save little.
const LEVEL: Compression = Compression::new(2);
/// Room for what protobuf and gzip put around padding.
const PADDING_OVERHEAD_BYTES: usize = 32;
/// Bounds on what protobuf adds to the text of a metric and of a label, and on what a data point
/// and each series within it take.
const METRIC_BYTES: usize = 56;
const LABEL_BYTES: usize = 12;
const POINT_BYTES: usize = 16;
const SERIES_BYTES: usize = 20;

pub struct ExportBody {
    body: Bytes,
    batch: Batch,
    /// For each point, its name and labels.
    series: Vec<String>,
}

impl ExportBody {
    pub fn unpack(body: Bytes) -> Option<Self> {
        let batch = read(&body)?;
        let series = batch.points.iter().map(|point| {
            let labels = point.labels.iter().flat_map(|(name, value)| ["\0", name, "\0", value]);
            [&*point.name].into_iter().chain(labels).collect()
        });
        Some(Self { body, series: series.collect(), batch })
    }
}

impl Unpacked for ExportBody {
    fn samples(&self) -> usize {
        self.batch.points.len()
    }

    fn sample_bytes(&self, index: usize) -> usize {
        point_bytes(&self.batch.points, index)
    }

    fn labels(&self, index: usize) -> &[u8] {
        self.series[index].as_bytes()
    }

    fn part(&self, indexes: &[usize]) -> Request {
        let body = if indexes.len() == self.samples() {
            self.body.clone()
        } else {
            let points = indexes.iter().map(|&index| &self.batch.points[index]);
            compress(&encode::message(points, self.batch.milliseconds), LEVEL)
        };
        Request { protocol: PushProtocol::Otlp, samples: indexes.len() as u64, body }
    }

    /// A collector takes an empty request without asking its pipeline. So this one has a point,
    /// which ends a series that never began.
    fn probe(&self, bytes: usize) -> Bytes {
        let labels = self.batch.points.iter().take(1).flat_map(|point| point.labels.iter());
        let marker = Point {
            name: PROBE_NAME.into(),
            help: None,
            labels: labels.filter(|(name, _)| belongs_to_resource(name)).cloned().collect(),
            value: Value::Gauge(0.0),
            is_stale: true,
        };
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut message = encode::message([&marker], now.as_millis() as u64);
        message.padding =
            padding(bytes.saturating_sub(message.encoded_len() + PADDING_OVERHEAD_BYTES));
        compress(&message, Compression::none())
    }
}

pub fn requests(mut points: &[Point], milliseconds: u64) -> impl Iterator<Item = Request> {
    std::iter::from_fn(move || {
        let mut count = 0;
        let mut bytes = 0;
        while count < points.len() && bytes < MAX_REQUEST_BYTES {
            bytes += point_bytes(points, count);
            count += 1;
        }
        let first = points.split_off(..count).filter(|first| !first.is_empty())?;
        Some(request(first, milliseconds))
    })
}

pub fn request(points: &[Point], milliseconds: u64) -> Request {
    let body = compress(&encode::message(points, milliseconds), LEVEL);
    Request { protocol: PushProtocol::Otlp, samples: points.len() as u64, body }
}

pub fn read(body: &[u8]) -> Option<Batch> {
    let mut message = Vec::new();
    GzDecoder::new(body).read_to_end(&mut message).ok()?;
    decode::batch(&message)
}

/// About what a point adds to a message. The first point of a metric bears its name and help.
fn point_bytes(points: &[Point], index: usize) -> usize {
    let point = &points[index];
    let labels = point.labels.iter().map(|(name, value)| LABEL_BYTES + name.len() + value.len());
    let own = POINT_BYTES + SERIES_BYTES * point.value.series() + labels.sum::<usize>();
    if points[..index].last().is_some_and(|before| before.name == point.name) {
        return own;
    }
    own + METRIC_BYTES + point.name.len() + point.help.as_deref().map_or(0, str::len)
}

fn compress(message: &ExportRequest, level: Compression) -> Bytes {
    let mut body = Vec::new();
    // Reading from memory cannot fail.
    let _ = GzEncoder::new(&*message.encode_to_vec(), level).read_to_end(&mut body);
    body.shrink_to_fit();
    body.into()
}
