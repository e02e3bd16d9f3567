//! The formats of a push's files. Each file's magic says which protocol its contents are of.

use std::io;
use std::path::Path;

use crate::config::PushProtocol;
use crate::sys::disk::checksummed::{Format, Unusable};

#[derive(Clone, Copy)]
pub enum Stored {
    /// A request's body.
    Request,
    /// A list of series, compressed with Snappy.
    Series,
}

impl Stored {
    fn format(self, protocol: PushProtocol) -> Format {
        let magic = match (self, protocol) {
            (Self::Request, PushProtocol::RemoteWrite) => b"GBXWRITE",
            (Self::Series, PushProtocol::RemoteWrite) => b"GBXSERIE",
            (Self::Request, PushProtocol::Otlp) => b"GBXOTLPW",
            (Self::Series, PushProtocol::Otlp) => b"GBXOTLPS",
        };
        Format { magic, version: 1 }
    }

    pub fn write(self, path: &Path, protocol: PushProtocol, contents: &[u8]) -> io::Result<()> {
        self.format(protocol).write(path, contents)
    }

    pub fn contents(self, file: &[u8]) -> Result<(PushProtocol, &[u8]), Unusable> {
        let is_its = |&protocol: &PushProtocol| file.starts_with(self.format(protocol).magic);
        let protocol = PushProtocol::ALL.into_iter().find(is_its).ok_or(Unusable::Damaged)?;
        Ok((protocol, self.format(protocol).contents(file)?))
    }
}
