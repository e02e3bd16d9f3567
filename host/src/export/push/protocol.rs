//! What differs from one way of pushing to another. The buffer, the retries and the search for
//! refused samples are the same for all.

use bytes::Bytes;

use crate::snapshot::Snapshot;

pub trait Protocol: Sync {
    /// The headers that every request carries.
    fn headers(&self) -> &[(&str, &str)];

    /// Gives `add` the requests for one round, each with at most one sample of any series. Returns
    /// the round's series, which are kept until the next.
    fn encode(&self, round: &Round, add: &mut dyn FnMut(Request)) -> SeriesList;

    /// Takes apart a body that [`Self::encode`] made. Any other gives `None`.
    fn unpack(&self, body: Bytes) -> Option<Box<dyn Unpacked>>;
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

pub struct Request {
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
