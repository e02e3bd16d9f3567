//! As much of a D-Bus client as it takes to call methods and hear signals.

mod message;
mod wire;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Duration;
use std::{fmt, mem};

use gaugebox_sdk::host;
use gaugebox_sdk::stream::Stream;
use message::{FIXED_HEADER_BYTES, Kind};
pub use message::{Message, Method, Refusal, Reply};
#[cfg(test)]
pub use wire::Writer;
pub use wire::{Malformed, Reader};

/// A guest does not know its user, so it claims none, and the bus takes the socket's.
pub const GREETING: &[u8] = b"\0AUTH EXTERNAL\r\nDATA\r\nBEGIN\r\n";
/// How many calls are sent at once. dbus-daemon refuses a client's 129th unanswered call.
const BATCH: usize = 100;
/// The most that the host gives in one read.
const READ_BYTES: usize = 64 << 10;
/// After this long an answer counts as lost, and the connection is given up.
pub const LOST_AFTER_SECONDS: f64 = 300.0;

#[derive(Debug)]
pub enum Error {
    Connect(host::Error),
    Rejected,
    /// The connection is still good.
    TimedOut,
    Closed,
    Malformed(Malformed),
}

impl From<Malformed> for Error {
    fn from(malformed: Malformed) -> Self {
        Self::Malformed(malformed)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::TimedOut { Self::TimedOut } else { Self::Closed }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Connect(cause) => cause.fmt(f),
            Self::Rejected => f.write_str(
                "the bus does not admit gaugebox's user, who must have an account on the machine \
                 that runs the bus",
            ),
            Self::TimedOut => f.write_str("the bus gave no answer in time"),
            Self::Closed => f.write_str("the bus closed the connection; its log may say why"),
            Self::Malformed(Malformed(what)) => write!(f, "a message from the bus has {what}"),
        }
    }
}

/// Hears each signal as it is read, so that a flood of them takes no memory.
pub trait Listener {
    fn hear(&mut self, signal: &Message);
}

pub struct Connection<L> {
    pub listener: L,
    socket: BufReader<Socket>,
    /// What has come of the next message. It is kept through a timeout.
    partial: Vec<u8>,
    last_serial: u32,
    /// The serials of the last batch's calls that have no reply yet.
    unanswered: Vec<u32>,
    sent_at: f64,
    is_broken: bool,
}

impl<L: Listener> Connection<L> {
    /// The first call must then be `Hello`.
    pub fn open(path: &str, listener: L, deadline: f64) -> Result<Self, Error> {
        let stream = Stream::connect(path).map_err(Error::Connect)?;
        let mut socket = BufReader::with_capacity(READ_BYTES, Socket { stream, deadline });
        socket.get_mut().stream.write_all(GREETING)?;
        for expected in [&b"DATA"[..], b"OK "] {
            let mut line = Vec::new();
            socket.by_ref().take(256).read_until(b'\n', &mut line)?;
            if !line.starts_with(expected) {
                return Err(Error::Rejected);
            }
        }
        Ok(Self {
            listener,
            socket,
            partial: Vec::new(),
            last_serial: 0,
            unanswered: Vec::new(),
            sent_at: 0.0,
            is_broken: false,
        })
    }

    /// Sets when all waiting ends, on the clock of [`host::monotonic_seconds`].
    pub fn set_deadline(&mut self, deadline: f64) {
        self.socket.get_mut().deadline = deadline;
    }

    pub fn is_good(&self) -> bool {
        let waited = host::monotonic_seconds() - self.sent_at;
        !self.is_broken && (self.unanswered.is_empty() || waited < LOST_AFTER_SECONDS)
    }

    pub fn call<const N: usize>(&mut self, methods: [Method; N]) -> Result<[Reply; N], Error> {
        let mut replies = [const { None }; N];
        self.call_each(&methods, |index, reply, _| replies[index] = Some(reply))?;
        Ok(replies.map(|reply| reply.expect("each call was answered")))
    }

    /// Gives `take` each reply as it comes, with the index of its method, and the listener, which
    /// has then heard just the signals that came before that reply.
    pub fn call_each(
        &mut self,
        methods: &[Method],
        mut take: impl FnMut(usize, Reply, &mut L),
    ) -> Result<(), Error> {
        // Calls that timed out are waited for first, so that none pile up on a stuck peer.
        while !self.unanswered.is_empty() {
            self.receive()?;
        }
        for (number, batch) in methods.chunks(BATCH).enumerate() {
            let first_serial = self.send(batch)?;
            while !self.unanswered.is_empty() {
                if let Some((serial, reply)) = self.receive()? {
                    take(
                        number * BATCH + (serial - first_serial) as usize,
                        reply,
                        &mut self.listener,
                    );
                }
            }
        }
        Ok(())
    }

    /// Waits for one message, such as a signal.
    pub fn wait(&mut self) -> Result<(), Error> {
        self.receive().map(drop)
    }

    /// Returns the serial of the first.
    fn send(&mut self, batch: &[Method]) -> Result<u32, Error> {
        // A machine with many sockets uses up all serials within months.
        if self.last_serial > u32::MAX - BATCH as u32 {
            self.last_serial = 0;
        }
        let mut bytes = Vec::new();
        for method in batch {
            self.last_serial += 1;
            self.unanswered.push(self.last_serial);
            bytes.extend(method.encode(self.last_serial));
        }
        self.sent_at = host::monotonic_seconds();
        let stream = &mut self.socket.get_mut().stream;
        stream.set_timeout(None);
        self.is_broken |= stream.write_all(&bytes).is_err();
        if self.is_broken { Err(Error::Closed) } else { Ok(self.unanswered[0]) }
    }

    /// Reads one message, and returns it with its call's serial if it is an awaited reply.
    fn receive(&mut self) -> Result<Option<(u32, Reply)>, Error> {
        let message = self
            .read_message()
            .inspect_err(|error| self.is_broken |= !matches!(error, Error::TimedOut))?;
        match message.kind {
            Kind::Signal => self.listener.hear(&message),
            Kind::Return | Kind::Error => {
                let serial = message.reply_serial;
                if let Some(index) = self.unanswered.iter().position(|&sent| sent == serial) {
                    self.unanswered.remove(index);
                    return Ok(Some((serial, message.into_reply())));
                }
            }
            Kind::Other => {}
        }
        Ok(None)
    }

    fn read_message(&mut self) -> Result<Message, Error> {
        self.read_up_to(FIXED_HEADER_BYTES)?;
        self.read_up_to(Message::length(&self.partial)?)?;
        Ok(Message::decode(mem::take(&mut self.partial))?)
    }

    fn read_up_to(&mut self, length: usize) -> Result<(), Error> {
        let missing = length.saturating_sub(self.partial.len());
        self.partial.reserve_exact(missing);
        let count = self.socket.by_ref().take(missing as u64).read_to_end(&mut self.partial)?;
        if count < missing { Err(Error::Closed) } else { Ok(()) }
    }
}

/// A stream whose reads share one deadline, which a peer that keeps sending cannot put off.
struct Socket {
    stream: Stream,
    deadline: f64,
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = Duration::try_from_secs_f64(self.deadline - host::monotonic_seconds());
        self.stream.set_timeout(left.map_err(|_| io::ErrorKind::TimedOut)?);
        self.stream.read(buffer)
    }
}
