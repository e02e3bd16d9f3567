//! The threads that make blocking calls for guests.
//!
//! tokio's own take turns, so a guest's batches would each meet a cold stack and heap, and they end
//! between two scrapes. Here the thread that was last at work gets the next job, and as a rule one
//! does it all.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{io, thread};

use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

use crate::sys::allocator;
use crate::sys::quota::Quota;

/// Each source has a cap of its own. This one is only high, so that sources on a hung mount do not
/// use it up for the rest.
const MAX_THREADS: usize = 16_384;
/// One thread waits this long for a job, and so lasts from one scrape to the next.
const FIRST_IDLE_LIFE: Duration = Duration::from_mins(2);
const OTHERS_IDLE_LIFE: Duration = Duration::from_secs(10);
/// A thread that has had no job for this long gives back what its batches have left on its heap.
const RELEASE_AFTER: Duration = Duration::from_secs(3);

pub static POOL: LazyLock<Arc<Pool>> = LazyLock::new(|| Pool::new(MAX_THREADS));

pub struct Pool {
    /// The one that was last at work is at the end.
    idle: Mutex<Vec<Arc<Mailbox>>>,
    threads: Arc<Quota>,
}

/// Where an idle thread waits for a job.
#[derive(Default)]
struct Mailbox {
    job: Mutex<Option<Job>>,
    filled: Condvar,
}

struct Job {
    work: Box<dyn FnOnce() + Send>,
    end: EndOnDrop,
}

/// Tells when a job has ended, and has dropped all that it held.
#[derive(Default)]
pub struct End {
    has_come: Mutex<bool>,
    for_thread: Condvar,
    for_task: Notify,
}

/// A job that panics has ended too.
struct EndOnDrop(Arc<End>);

impl Pool {
    fn new(most_threads: usize) -> Arc<Self> {
        Arc::new(Self { idle: Mutex::default(), threads: Quota::new(most_threads) })
    }

    /// Starts `work` at once, or fails if no thread can be had.
    pub fn start(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) -> io::Result<Arc<End>> {
        let end = Arc::new(End::default());
        let job = Job { work: Box::new(work), end: EndOnDrop(end.clone()) };
        let idle = self.idle.lock().pop();
        if let Some(mailbox) = idle {
            *mailbox.job.lock() = Some(job);
            mailbox.filled.notify_one();
        } else {
            let place = self.threads.take(1).ok_or(io::ErrorKind::QuotaExceeded)?;
            let pool = self.clone();
            thread::Builder::new().name("blocking".into()).spawn(move || {
                pool.serve(job);
                drop(place);
            })?;
        }
        Ok(end)
    }

    fn serve(&self, first: Job) {
        let mailbox = Arc::new(Mailbox::default());
        let mut next = Some(first);
        while let Some(Job { work, end }) = next {
            work();
            // It is idle before the job is seen to end, or the guest's next would start a thread.
            let life = self.add_idle(&mailbox);
            drop(end);
            allocator::release_if_shrunk();
            next = mailbox.take_within(RELEASE_AFTER).or_else(|| {
                allocator::release_unless_needed_again();
                self.wait_for_job(&mailbox, life)
            });
        }
    }

    /// Returns how long the thread is to wait.
    fn add_idle(&self, mailbox: &Arc<Mailbox>) -> Duration {
        let mut idle = self.idle.lock();
        idle.push(mailbox.clone());
        if idle.len() == 1 { FIRST_IDLE_LIFE } else { OTHERS_IDLE_LIFE }
    }

    fn wait_for_job(&self, mailbox: &Arc<Mailbox>, life: Duration) -> Option<Job> {
        let mut job = mailbox.job.lock();
        // If it is no longer among the idle, a job is on its way.
        while job.is_none() {
            if mailbox.filled.wait_for(&mut job, life).timed_out() && self.remove_idle(mailbox) {
                break;
            }
        }
        job.take()
    }

    /// Returns whether it was there.
    fn remove_idle(&self, mailbox: &Arc<Mailbox>) -> bool {
        let mut idle = self.idle.lock();
        let place = idle.iter().position(|other| Arc::ptr_eq(other, mailbox));
        place.map(|place| idle.remove(place)).is_some()
    }
}

impl Mailbox {
    fn take_within(&self, time: Duration) -> Option<Job> {
        let mut job = self.job.lock();
        self.filled.wait_while_for(&mut job, |job| job.is_none(), time);
        job.take()
    }
}

impl End {
    /// Blocks until it has come, or the deadline has.
    pub fn comes_by(&self, deadline: Instant) -> bool {
        let mut has_come = self.has_come.lock();
        self.for_thread.wait_while_until(&mut has_come, |has_come| !*has_come, deadline);
        *has_come
    }

    /// Only one task may wait.
    pub async fn wait(&self) {
        if !*self.has_come.lock() {
            self.for_task.notified().await;
        }
    }
}

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        *self.0.has_come.lock() = true;
        self.0.for_thread.notify_one();
        self.0.for_task.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    async fn thread_of_a_job(pool: &Arc<Pool>) -> thread::ThreadId {
        let (tell, told) = mpsc::channel();
        pool.start(move || tell.send(thread::current().id()).unwrap()).unwrap().wait().await;
        told.recv().unwrap()
    }

    /// The job lasts until the sender is dropped.
    fn block_a_thread(pool: &Arc<Pool>) -> (mpsc::Sender<()>, Arc<End>) {
        let (release, released) = mpsc::channel();
        (release, pool.start(move || assert!(released.recv().is_err())).unwrap())
    }

    #[tokio::test]
    async fn jobs_in_a_row_share_the_thread_that_was_last_at_work() {
        let pool = Pool::new(2);
        let first = thread_of_a_job(&pool).await;
        let (release, end) = block_a_thread(&pool);
        assert_ne!(thread_of_a_job(&pool).await, first);
        drop(release);
        end.wait().await;
        for _ in 0..1000 {
            assert_eq!(thread_of_a_job(&pool).await, first);
        }
    }

    #[tokio::test]
    async fn a_job_is_refused_while_every_thread_is_blocked() {
        let pool = Pool::new(1);
        let (release, end) = block_a_thread(&pool);
        assert!(pool.start(|| ()).is_err());
        assert!(!end.comes_by(Instant::now()));
        drop(release);
        end.wait().await;
        assert!(end.comes_by(Instant::now()) && pool.start(|| ()).is_ok());
    }

    #[tokio::test]
    async fn a_job_that_panics_ends_and_costs_no_later_one() {
        let pool = Pool::new(2);
        let first = thread_of_a_job(&pool).await;
        pool.start(|| panic!("on purpose")).unwrap().wait().await;
        assert_ne!(thread_of_a_job(&pool).await, first);
    }

    #[test]
    fn a_thread_that_gets_no_job_leaves_the_pool() {
        let pool = Pool::new(1);
        let mailbox = Arc::default();
        pool.add_idle(&mailbox);
        assert!(pool.wait_for_job(&mailbox, Duration::ZERO).is_none());
        assert!(pool.idle.lock().is_empty());
    }
}
