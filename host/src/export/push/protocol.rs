//! What differs from one way of pushing to another. The buffer, the retries and the search for
//! refused samples are the same for all.

use bytes::Bytes;

use super::points::Batch;
use crate::config::PushProtocol;
use crate::snapshot::Snapshot;

/// Tells a store that a series has ended.
pub const STALE: f64 = f64::from_bits(0x7ff0_0000_0000_0002);
/// A request takes no more samples once it is this large, before compression. Proxies commonly
/// refuse a body of over 1 MiB.
pub const MAX_REQUEST_BYTES: usize = 1_000_000;

pub trait Protocol: Sync {
    /// The headers that every request carries.
    fn headers(&self) -> &[(&str, &str)];

    /// Gives `add` the requests for one round, each with at most one sample of any series. Returns
    /// the round's series, which are kept until the next.
    fn encode(&self, round: &Round, add: &mut dyn FnMut(Request)) -> SeriesList;

    /// Gives `add` only the round's stale markers.
    fn encode_ended(&self, round: &Round, add: &mut dyn FnMut(Request));

    /// Takes apart a body that [`Self::encode`] made. Any other gives `None`.
    fn unpack(&self, body: Bytes) -> Option<Box<dyn Unpacked>>;

    /// Reads such a body for another protocol to send. The snapshot may supply what it lacks.
    fn to_batch(&self, body: &[u8], snapshot: &Snapshot) -> Option<Batch>;

    /// Makes one request of a batch, however large.
    fn encode_batch(&self, batch: &Batch) -> Option<Request>;

    fn read_reply(&self, is_success: bool, body: Vec<u8>) -> Reply;
}

/// What the body of a store's reply says.
pub struct Reply {
    /// It is meant for a person.
    pub text: Vec<u8>,
    /// How many samples the store left out, if it took the request with a remark.
    pub rejected: Option<u64>,
}

/// What is pushed at one moment.
pub struct Round<'a> {
    /// It is absent in the last round of a push that is removed, in which every series ends.
    pub snapshot: Option<&'a Snapshot>,
    /// The series of the round before. Those that this round lacks have ended.
    pub earlier: &'a SeriesList,
    /// The value of the label `instance`, unless the operator has set one.
    pub instance: &'a str,
    /// The time of every sample, since 1970.
    pub milliseconds: u64,
}

/// A list of series, in whatever form their protocol has chosen.
#[derive(Clone, Default, PartialEq)]
pub struct SeriesList(pub Bytes);

#[derive(Clone)]
pub struct Request {
    pub protocol: PushProtocol,
    pub samples: u64,
    /// It is compressed already, as it is sent.
    pub body: Bytes,
}

/// A request whose samples can be sent apart. They go by their indexes.
pub trait Unpacked: Send + Sync {
    fn samples(&self) -> usize;

    /// A sample's size before compression.
    fn sample_bytes(&self, index: usize) -> usize;

    /// Bytes that are the same for all the samples of one series.
    fn labels(&self, index: usize) -> &[u8];

    /// A request of the samples at these indexes, none of which may be repeated.
    fn part(&self, indexes: &[usize]) -> Request;

    /// The body of a write that stores nothing, of about this size.
    fn probe(&self, bytes: usize) -> Bytes;
}

pub fn pushed_value(value: f64, is_stale: bool) -> f64 {
    match value {
        _ if is_stale => STALE,
        // A plugin's NaN may have any bits, even those of the stale marker.
        _ if value.is_nan() => f64::NAN,
        _ => value,
    }
}

/// Fills a probe. Snappy cannot shrink random letters, and no firewall takes them for an attack.
pub fn padding(bytes: usize) -> String {
    (0..bytes).map(|_| fastrand::alphabetic()).collect()
}
