//! How the watcher waits between its looks.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::path_watch::PathWatch;

/// With this, even a removal applies within 2 s. However many events come, looks are no closer.
pub const QUICK_POLL: Duration = Duration::from_millis(900);
/// This finds what the kernel does not tell, such as a change to a directory's permissions.
pub const SLOW_POLL: Duration = Duration::from_mins(1);
/// A command gets this long to finish. Were the lock taken again at once, `rm -r` of the data
/// directory would fail.
const GRACE: Duration = Duration::from_millis(250);

/// What the watcher has been woken to do.
#[derive(PartialEq)]
pub enum Next {
    Look,
    /// Whatever is there applies at once.
    Reload,
    Stop,
}

/// Asks the watcher to reload. The watcher stops once this is dropped.
pub struct Waker(UnixStream);

pub struct Sleeper(UnixStream);

pub fn pair() -> io::Result<(Waker, Sleeper)> {
    let (waker, sleeper) = UnixStream::pair()?;
    waker.set_nonblocking(true)?;
    Ok((Waker(waker), Sleeper(sleeper)))
}

impl Waker {
    pub fn reload(&self) -> io::Result<()> {
        match (&self.0).write_all(&[0]) {
            // It has been asked already.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
            written => written,
        }
    }
}

impl Sleeper {
    pub fn pause(&self, time: Duration) -> Next {
        if !wait_for_any(&mut [PollFd::new(&self.0, PollFlags::IN)], time) {
            return Next::Look;
        }
        match (&self.0).read(&mut [0; 64]) {
            Ok(0) | Err(_) => Next::Stop,
            Ok(_) => Next::Reload,
        }
    }

    /// Returns when something may have changed, or it is time for the slow poll.
    pub fn until_a_change(&self, watch: &PathWatch) -> Next {
        let began = Instant::now();
        loop {
            let last_woken = Instant::now();
            let [events, mounts] = watch.descriptors();
            let mut awaited = [events, mounts, PollFd::new(&self.0, PollFlags::IN)];
            if !wait_for_any(&mut awaited, SLOW_POLL.saturating_sub(began.elapsed())) {
                return Next::Look;
            }
            let have_mounts_changed = !awaited[1].revents().is_empty();
            let next = self.pause(QUICK_POLL.saturating_sub(last_woken.elapsed()).max(GRACE));
            let is_due = have_mounts_changed || began.elapsed() >= SLOW_POLL;
            if next != Next::Look || is_due || watch.take_events() {
                return next;
            }
        }
    }
}

/// Returns whether any became ready in that time.
fn wait_for_any(awaited: &mut [PollFd], time: Duration) -> bool {
    let deadline = Instant::now() + time;
    let wait = || {
        let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()));
        poll(awaited, Some(&left.unwrap_or_default()))
    };
    rustix::io::retry_on_intr(wait).is_ok_and(|ready| ready > 0)
}
