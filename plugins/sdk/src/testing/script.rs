//! The server's side of a fake stream.

use std::collections::VecDeque;

use crate::wit::host::IoError;

/// Answers each request of a script in turn, and closes after the last.
pub(super) struct Script {
    pub address: String,
    /// Each request that is still to come, with its reply.
    exchanges: VecDeque<(Vec<u8>, Vec<u8>)>,
    received: Vec<u8>,
    unread: VecDeque<u8>,
}

impl Script {
    pub fn new(address: &str, exchanges: VecDeque<(Vec<u8>, Vec<u8>)>) -> Self {
        let mut script = Self {
            address: address.into(),
            exchanges,
            received: Vec::new(),
            unread: VecDeque::new(),
        };
        script.answer();
        script
    }

    pub fn read(&mut self, most_bytes: usize) -> Result<Vec<u8>, IoError> {
        if self.unread.is_empty() && !self.exchanges.is_empty() {
            return Err(IoError::TimedOut);
        }
        Ok(self.unread.drain(..most_bytes.min(self.unread.len())).collect())
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), IoError> {
        if self.exchanges.is_empty() {
            return Err(IoError::Unreachable("broken pipe".into()));
        }
        self.received.extend(bytes);
        self.answer();
        Ok(())
    }

    fn answer(&mut self) {
        while let Some((request, reply)) = self.exchanges.front() {
            let Some(later) = self.received.strip_prefix(request.as_slice()) else {
                assert!(
                    request.starts_with(&self.received),
                    "{} expected `{}`, and got `{}`",
                    self.address,
                    request.escape_ascii(),
                    self.received.escape_ascii(),
                );
                return;
            };
            self.received = later.to_vec();
            self.unread.extend(reply);
            self.exchanges.pop_front();
        }
    }
}
