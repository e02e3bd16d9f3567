//! Lends the compressor. It takes a third of a megabyte, and getting that takes longer than
//! compressing a usual reply. So it is kept between replies that come often, and only those.

use std::time::{Duration, Instant};

use flate2::{Compress, Compression, FlushCompress};
use parking_lot::Mutex;

use crate::sys::allocator;

const OFTEN: Duration = Duration::from_secs(3);

static SPARE: Mutex<Option<Deflater>> = Mutex::new(None);
static LAST_USE: Mutex<Option<Instant>> = Mutex::new(None);

pub struct Deflater(Compress);

impl Deflater {
    pub fn borrow() -> Self {
        let spare = SPARE.lock().take();
        spare.unwrap_or_else(|| Self(Compress::new(Compression::fast(), false)))
    }

    pub fn give_back(self) {
        let last_use = LAST_USE.lock().replace(Instant::now());
        if last_use.is_some_and(|at| at.elapsed() < OFTEN) {
            *SPARE.lock() = Some(self);
        } else {
            drop(self);
            allocator::release_unless_needed_again();
        }
    }

    /// Appends blocks that refer to nothing before them, and end on a whole byte. None is marked as
    /// the last.
    pub fn deflate(&mut self, plain: &[u8], out: &mut Vec<u8>) {
        let compressor = &mut self.0;
        if compressor.total_in() > 0 {
            compressor.reset();
        }
        loop {
            let rest = &plain[compressor.total_in() as usize..];
            out.reserve(rest.len() / 4 + 64);
            let status = compressor.compress_vec(rest, out, FlushCompress::Sync);
            status.expect("any bytes can be compressed");
            // It stops short of the end only for want of room.
            if out.len() < out.capacity() {
                return;
            }
        }
    }
}
