//! A program's file descriptors: the standard streams, the preopened `/`, and what it opens.

use bytes::Bytes;
use wasmtime_wasi::p1::types::{Errno, Fd};

use super::Result;
use crate::sandbox::wasi::MAX_HANDLES;
use crate::sandbox::wasi::filesystem::{Listing, Node};

/// The number of the one preopened directory.
pub const ROOT: usize = 3;

/// A descriptor's number is its index.
pub struct Descriptors(Vec<Option<Descriptor>>);

pub enum Descriptor {
    Input(Bytes),
    Output,
    Error,
    Open(Open),
}

pub struct Open {
    pub node: Node,
    pub offset: u64,
    /// What follows the offset. C reads a kilobyte at a time, and each read changes threads.
    pub read_ahead: Bytes,
    pub listing: Option<Listing>,
}

impl Descriptors {
    pub fn new(input: Bytes) -> Self {
        let root = Descriptor::open(Node::Directory("/".into()));
        let first = [Descriptor::Input(input), Descriptor::Output, Descriptor::Error, root];
        Self(first.map(Some).into())
    }

    pub fn get(&mut self, fd: Fd) -> Result<&mut Descriptor> {
        Ok(self.0.get_mut(index(fd)).and_then(Option::as_mut).ok_or(Errno::Badf)?)
    }

    /// Fails for a standard stream.
    pub fn get_open(&mut self, fd: Fd) -> Result<&mut Open> {
        match self.get(fd)? {
            Descriptor::Open(open) => Ok(open),
            _ => Err(Errno::Spipe.into()),
        }
    }

    pub fn add(&mut self, node: Node) -> Result<Fd> {
        let is_unused = |&number: &usize| self.0.get(number).is_none_or(Option::is_none);
        let number = (ROOT + 1..MAX_HANDLES).find(is_unused).ok_or(Errno::Mfile)?;
        self.0.resize_with(self.0.len().max(number + 1), || None);
        self.0[number] = Some(Descriptor::open(node));
        Ok((number as u32).into())
    }

    pub fn close(&mut self, fd: Fd) -> Result<()> {
        self.get(fd)?;
        self.0[index(fd)] = None;
        Ok(())
    }

    pub fn renumber(&mut self, from: Fd, to: Fd) -> Result<()> {
        self.get(from)?;
        self.get(to)?;
        self.0[index(to)] = self.0[index(from)].take();
        Ok(())
    }
}

impl Descriptor {
    fn open(node: Node) -> Self {
        Self::Open(Open { node, offset: 0, read_ahead: Bytes::new(), listing: None })
    }
}

pub fn index(fd: Fd) -> usize {
    u32::from(fd) as usize
}
