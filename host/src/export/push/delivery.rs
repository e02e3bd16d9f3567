//! Gets one buffered request into the store, and drops only the samples that the store refuses.
//!
//! A status does not say who gave it or why: a proxy answers 400 just as a store does to a sample
//! that is out of order. So each refusal is checked with a probe, which is a write of the same size
//! that holds no samples. Only if that is taken can the samples be at fault.
//!
//! A request has one sample of each series, so its parts may arrive in any order.

mod part_size;
mod search;

use bytes::Bytes;
use part_size::PartSize;
use search::SearchHistory;

use super::protocol::{Request, Unpacked};
use super::store::{Answer, Failure, Receipt, Refusal};

/// A sample is dropped for its size only by a store that takes this much. A lower limit is a
/// mistake that would cost ordinary samples, and they wait until it is mended.
const LEAST_SIZE_LIMIT: usize = 1000;

pub trait Destination: Send {
    fn write(&mut self, body: Bytes) -> impl Future<Output = Answer> + Send;

    /// Whether it is too late to begin another write.
    fn is_time_up(&self) -> bool;
}

/// What earlier requests have shown of a store.
#[derive(Default)]
pub struct History {
    part_size: PartSize,
    search: SearchHistory,
}

#[derive(Default)]
pub struct Outcome {
    pub taken: u64,
    pub dropped: u64,
    /// What the store said of the samples that were dropped.
    pub refusal: Option<String>,
    /// What the store warned of, though it took every sample.
    pub remark: Option<String>,
    /// Why some samples are neither taken nor dropped.
    pub halt: Option<Halt>,
    /// The samples that are neither taken nor dropped, unless they are the whole request.
    pub rest: Option<Request>,
}

pub enum Halt {
    Failed(Failure),
    TimeUp,
}

/// Some of a request's samples, by their indexes.
type Part = Vec<usize>;

struct Delivery<'a, D> {
    destination: &'a mut D,
    history: &'a mut History,
    request: &'a dyn Unpacked,
    /// For each sample, whether it has been taken or dropped.
    is_settled: Vec<bool>,
    halvings: u32,
    outcome: Outcome,
}

pub async fn deliver(
    destination: &mut impl Destination,
    history: &mut History,
    request: &dyn Unpacked,
) -> Outcome {
    let is_settled = vec![false; request.samples()];
    let outcome = Outcome::default();
    let mut delivery = Delivery { destination, history, request, is_settled, halvings: 0, outcome };
    let halt = delivery.send_all().await.err();
    delivery.history.search.note_delivery(halt.is_some(), delivery.halvings);
    let rest: Part = delivery.unsettled_from(0).collect();
    let is_partly_settled = halt.is_some() && rest.len() < request.samples();
    Outcome { halt, rest: is_partly_settled.then(|| request.part(&rest)), ..delivery.outcome }
}

impl<D: Destination> Delivery<'_, D> {
    async fn send_all(&mut self) -> Result<(), Halt> {
        let mut start = 0;
        loop {
            let sizes = self.unsettled_from(start).map(|index| self.request.sample_bytes(index));
            let count = self.history.part_size.count_that_fits(sizes);
            let part: Part = self.unsettled_from(start).take(count).collect();
            let Some(&first) = part.first() else { return Ok(()) };
            start = first;
            self.send_part(part).await?;
        }
    }

    fn unsettled_from(&self, start: usize) -> impl Iterator<Item = usize> {
        (start..self.is_settled.len()).filter(|&index| !self.is_settled[index])
    }

    /// Unless it halts, it settles all of the part's samples or makes the next part smaller.
    async fn send_part(&mut self, part: Part) -> Result<(), Halt> {
        let Some(refusal) = self.offer(&part).await? else {
            self.history.part_size.note_taken();
            return Ok(());
        };
        // Some stores and proxies answer 400 to a body that is too large.
        if !refusal.is_too_large && self.is_probe_taken(self.body_bytes(&part)).await? {
            let taken_before = self.outcome.taken;
            let refused = self.search(part.clone(), &refusal).await?;
            let largest = refused.iter().map(|part| self.body_bytes(part)).max();
            if let Some(bytes) = largest {
                self.require_probe(bytes, &refusal).await?;
            }
            let dropped = self.drop_if_refused_again(refused).await?;
            let series = dropped.iter().map(|&index| self.request.labels(index));
            self.history.search.note_dropped(series, self.outcome.taken > taken_before);
            if part.iter().any(|&index| !self.is_settled[index]) {
                let why = format!("still searching for the samples at fault, as {}", refusal.why);
                return Err(Halt::Failed(Failure::new(why)));
            }
        } else if part.len() > 1 {
            self.require_probe(0, &refusal).await?;
            let bytes = part.iter().map(|&index| self.request.sample_bytes(index)).sum();
            self.history.part_size.note_too_large(bytes);
        } else {
            self.require_probe(LEAST_SIZE_LIMIT, &refusal).await?;
            self.drop_if_refused_again(vec![part]).await?;
        }
        Ok(())
    }

    /// A probe must just have been taken. The first refusal may have been for a fault that ended
    /// before that probe, which is why it takes a second one. Returns the samples that it dropped.
    async fn drop_if_refused_again(&mut self, parts: Vec<Part>) -> Result<Part, Halt> {
        let mut dropped = Part::new();
        for part in parts {
            if let Some(refusal) = self.offer(&part).await? {
                part.iter().for_each(|&index| self.is_settled[index] = true);
                self.outcome.dropped += part.len() as u64;
                self.outcome.refusal = Some(refusal.why);
                dropped.extend(part);
            }
        }
        Ok(dropped)
    }

    /// Sends some samples, and settles them if they are taken.
    async fn offer(&mut self, part: &[usize]) -> Result<Option<Refusal>, Halt> {
        let Receipt { rejected, remark } = match self.write(self.request.part(part).body).await? {
            Ok(receipt) => receipt,
            Err(refusal) => return Ok(Some(refusal)),
        };
        part.iter().for_each(|&index| self.is_settled[index] = true);
        self.history.search.note_taken(part.iter().map(|&index| self.request.labels(index)));
        // The store has kept the others and does not say which they are, so none is sent again.
        let rejected = rejected.min(part.len() as u64);
        self.outcome.taken += part.len() as u64 - rejected;
        self.outcome.dropped += rejected;
        if rejected > 0 {
            self.outcome.refusal = remark;
        } else if remark.is_some() {
            self.outcome.remark = remark;
        }
        Ok(None)
    }

    async fn is_probe_taken(&mut self, bytes: usize) -> Result<bool, Halt> {
        Ok(self.write(self.request.probe(bytes)).await?.is_ok())
    }

    /// Halts if a probe shows that the refusal was not for the samples.
    async fn require_probe(&mut self, bytes: usize, refusal: &Refusal) -> Result<(), Halt> {
        if self.is_probe_taken(bytes).await? {
            return Ok(());
        }
        // While everything is refused, a refusal says nothing of the size that fits.
        self.history.part_size = PartSize::default();
        let why = format!("even to a write without samples, {}", refusal.why);
        Err(Halt::Failed(Failure::new(why)))
    }

    async fn write(&mut self, body: Bytes) -> Result<Result<Receipt, Refusal>, Halt> {
        if self.destination.is_time_up() {
            return Err(Halt::TimeUp);
        }
        match self.destination.write(body).await {
            Answer::Taken(receipt) => Ok(Ok(receipt)),
            Answer::Refused(refusal) => Ok(Err(refusal)),
            Answer::Failed(failure) => Err(Halt::Failed(failure)),
        }
    }

    fn body_bytes(&self, part: &[usize]) -> usize {
        self.request.part(part).body.len()
    }
}

#[cfg(test)]
mod tests;
