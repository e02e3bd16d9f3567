//! Prometheus remote write 1.0.

mod convert;
mod series;
pub(super) mod wire;

use bytes::Bytes;
use series::Samples;

use super::points::Batch;
use super::protocol::{Protocol, Reply, Request, Round, SeriesList, Unpacked};
use crate::snapshot::Snapshot;

pub struct RemoteWrite;

impl Protocol for RemoteWrite {
    fn headers(&self) -> &[(&str, &str)] {
        &[
            ("content-type", "application/x-protobuf"),
            ("content-encoding", "snappy"),
            ("x-prometheus-remote-write-version", "0.1.0"),
        ]
    }

    fn encode(&self, round: &Round, add: &mut dyn FnMut(Request)) -> SeriesList {
        let samples = samples_of(round);
        let all = samples.live().chain(samples.stale_markers(round.earlier));
        wire::requests(all, round.milliseconds).for_each(add);
        samples.series().clone()
    }

    fn encode_ended(&self, round: &Round, add: &mut dyn FnMut(Request)) {
        let markers = samples_of(round).stale_markers(round.earlier);
        wire::requests(markers.into_iter(), round.milliseconds).for_each(add);
    }

    fn unpack(&self, body: Bytes) -> Option<Box<dyn Unpacked>> {
        Some(Box::new(wire::WriteRequest::unpack(body)?))
    }

    fn to_batch(&self, body: &[u8], snapshot: &Snapshot) -> Option<Batch> {
        convert::to_batch(body, snapshot)
    }

    fn encode_batch(&self, batch: &Batch) -> Option<Request> {
        convert::to_request(batch)
    }

    fn read_reply(&self, _: bool, body: Vec<u8>) -> Reply {
        Reply { text: body, rejected: None }
    }
}

fn samples_of(round: &Round) -> Samples {
    round.snapshot.map(|snapshot| Samples::new(snapshot, round.instance)).unwrap_or_default()
}
