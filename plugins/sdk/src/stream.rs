//! Byte streams over TCP, TLS and Unix sockets, which the host opens.
//!
//! ```
//! use std::io::{BufRead, BufReader, Write};
//!
//! use gaugebox_sdk::stream::Stream;
//!
//! let fake = gaugebox_sdk::testing::FakeHost::new();
//! fake.accept("127.0.0.1:6379", &[("PING\r\n", "+PONG\r\n")]);
//!
//! let mut redis = BufReader::new(Stream::connect("127.0.0.1:6379")?);
//! redis.get_mut().write_all(b"PING\r\n")?;
//! let mut reply = String::new();
//! redis.read_line(&mut reply)?;
//! assert_eq!(reply, "+PONG\r\n");
//! # Ok::<(), gaugebox_sdk::Error>(())
//! ```

use std::io::{self, Read, Write};
use std::time::Duration;

use crate::host::{DEFAULT_TIMEOUT, Error, imports, timeout_ms};
use crate::wit::host::IoError;
use crate::wit::streams::StreamId;

/// An open stream, which closes when it is dropped. Keep it in the plugin, and it stays open from
/// call to call.
///
/// Each read and write is a call to the host, so read through a [`BufReader`](io::BufReader). An
/// [`io::Error`] from it holds a [`host::Error`](Error). After a read that timed out the stream is
/// still good; after any other error, drop it.
#[derive(Debug)]
pub struct Stream {
    id: StreamId,
    address: String,
    timeout_ms: u32,
}

impl Stream {
    /// `HOST:PORT` needs `allow.tcp`. So does `tls://HOST:PORT`, for which the host does TLS.
    /// `/PATH` or `unix:/PATH` needs `allow.unix`.
    ///
    /// Connecting, and each read and write, may take half of the time that the call has left.
    pub fn connect(address: &str) -> Result<Self, Error> {
        Self::open(address, DEFAULT_TIMEOUT)
    }

    /// As [`connect`](Self::connect), with a limit for connecting and for each read and write.
    pub fn connect_timeout(address: &str, timeout: Duration) -> Result<Self, Error> {
        Self::open(address, timeout_ms(timeout))
    }

    /// Sets the limit for each later read and write. `None` is the host's default.
    pub fn set_timeout(&mut self, timeout: impl Into<Option<Duration>>) {
        self.timeout_ms = timeout.into().map_or(DEFAULT_TIMEOUT, timeout_ms);
    }

    /// Tells the other side that nothing more will be written. The stream can still be read.
    pub fn finish_writing(&mut self) {
        imports::finish_writing(self.id);
    }

    fn open(address: &str, timeout_ms: u32) -> Result<Self, Error> {
        let id = imports::connect(address, timeout_ms)
            .map_err(|cause| Error::without_secrets(address, cause))?;
        Ok(Self { id, address: address.into(), timeout_ms })
    }

    fn error(&self, cause: IoError) -> Error {
        Error::without_secrets(&self.address, cause)
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        let most_bytes = buffer.len().try_into().unwrap_or(u32::MAX);
        let bytes = imports::read(self.id, most_bytes, self.timeout_ms)
            .map_err(|cause| self.error(cause))?;
        bytes.as_slice().read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        imports::write(self.id, bytes, self.timeout_ms).map_err(|cause| self.error(cause))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        imports::close(self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::ErrorKind;
    use crate::testing::FakeHost;

    #[test]
    fn a_stream_is_still_good_after_a_read_times_out() {
        FakeHost::new().accept("db:1", &[("", "hello "), ("ping", "pong")]);
        let mut stream = Stream::connect("db:1").unwrap();
        let mut text = String::new();
        let error = stream.read_to_string(&mut text).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        assert_eq!(error.to_string(), "db:1: no answer in time");
        assert_eq!(stream.read(&mut []).unwrap(), 0);

        stream.write_all(b"pi").unwrap();
        stream.write_all(b"ng").unwrap();
        stream.read_to_string(&mut text).unwrap();
        assert_eq!(text, "hello pong");
    }

    #[test]
    fn dropping_a_stream_closes_it() {
        let fake = FakeHost::new();
        fake.accept("/run/db.sock", &[("ping", "pong")]);
        let mut stream = Stream::connect("/run/db.sock").unwrap();
        fake.fail("/run/db.sock", ErrorKind::Unreachable);
        assert_eq!(stream.write(b"ping").unwrap_err().kind(), io::ErrorKind::NotConnected);
        assert_eq!(fake.open_streams(), 1);
        drop(stream);
        assert_eq!(fake.open_streams(), 0);
    }

    #[test]
    fn an_error_names_the_address_without_its_secrets() {
        let error = Stream::connect("tls://me:pw@db:1?key=k").unwrap_err();
        assert_eq!(error.to_string(), "tls://db:1: connection refused");
    }

    #[test]
    #[should_panic(expected = "db:1 expected `ping`, and got `pang`")]
    fn a_request_that_is_not_in_the_script_fails_the_test() {
        FakeHost::new().accept("db:1", &[("ping", "pong")]);
        _ = Stream::connect("db:1").unwrap().write(b"pang");
    }
}
