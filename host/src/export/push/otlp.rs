//! OpenTelemetry's protocol, OTLP, over HTTP with protobuf. One sample is one of its data points.

mod body;
mod decode;
mod encode;
mod messages;
mod reply;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use prost::Message;

use super::points::{self, Batch, Point};
use super::protocol::{Protocol, Reply, Request, Round, SeriesList, Unpacked};
use crate::snapshot::Snapshot;

pub struct Otlp;

/// The list of series for each `instance`, which is made once while the names stay the same.
#[derive(Default)]
struct Lists(Mutex<HashMap<String, SeriesList>>);

impl Protocol for Otlp {
    fn headers(&self) -> &[(&str, &str)] {
        &[("content-type", "application/x-protobuf"), ("content-encoding", "gzip")]
    }

    fn encode(&self, round: &Round, add: &mut dyn FnMut(Request)) -> SeriesList {
        let mut points = live_points(round);
        let series = round.snapshot.map(|snapshot| {
            let lists = snapshot.arrangement.renderings.get::<Lists>();
            lists.0.lock().entry(round.instance.into()).or_insert_with(|| list(&points)).clone()
        });
        let series = series.unwrap_or_default();
        if *round.earlier != series {
            points.extend(stale_markers(round.earlier, &points));
        }
        body::requests(&points, round.milliseconds).for_each(add);
        series
    }

    fn encode_ended(&self, round: &Round, add: &mut dyn FnMut(Request)) {
        let markers = stale_markers(round.earlier, &live_points(round));
        body::requests(&markers, round.milliseconds).for_each(add);
    }

    fn unpack(&self, body: Bytes) -> Option<Box<dyn Unpacked>> {
        Some(Box::new(body::ExportBody::unpack(body)?))
    }

    fn to_batch(&self, body: &[u8], _: &Snapshot) -> Option<Batch> {
        body::read(body)
    }

    fn encode_batch(&self, batch: &Batch) -> Option<Request> {
        Some(body::request(&batch.points, batch.milliseconds))
    }

    fn read_reply(&self, is_success: bool, body: Vec<u8>) -> Reply {
        let read = if is_success { reply::partial_success(&body) } else { reply::error(&body) };
        read.unwrap_or(Reply { text: body, rejected: None })
    }
}

fn live_points(round: &Round) -> Vec<Point> {
    round.snapshot.map(|snapshot| points::of_snapshot(snapshot, round.instance)).unwrap_or_default()
}

/// The list is the message that would end every series, so each keeps its kind and its buckets.
fn list(points: &[Point]) -> SeriesList {
    let ended = |point: &Point| Point { is_stale: true, ..point.clone() };
    let markers: Vec<_> = points.iter().map(ended).collect();
    SeriesList(encode::message(&markers, 0).encode_to_vec().into())
}

/// A marker for each of the `earlier` series that is not `live`.
fn stale_markers(earlier: &SeriesList, live: &[Point]) -> Vec<Point> {
    let live: HashSet<_> = live.iter().map(Point::series).collect();
    let mut markers = decode::batch(&earlier.0).unwrap_or_default().points;
    markers.retain(|marker| !live.contains(&marker.series()));
    markers
}

#[cfg(test)]
mod tests;
