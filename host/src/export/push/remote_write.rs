//! Prometheus remote write 1.0.

mod series;
pub(super) mod wire;

use bytes::Bytes;
use series::Samples;

use super::protocol::{Protocol, Request, Round, SeriesList, Unpacked};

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
        let samples = round.snapshot.map(|snapshot| Samples::new(snapshot, round.instance));
        let samples = samples.unwrap_or_default();
        wire::requests(samples.with_stale_markers(round.earlier), round.milliseconds).for_each(add);
        samples.series().clone()
    }

    fn unpack(&self, body: Bytes) -> Option<Box<dyn Unpacked>> {
        Some(Box::new(wire::WriteRequest::unpack(body)?))
    }
}
