//! The server of a FUSE file system that is empty, and as quick as a test wants.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

// The numbers and layouts are those of the kernel's `linux/fuse.h`.
const LOOKUP: u32 = 1;
const FORGET: u32 = 2;
const GETATTR: u32 = 3;
const STATFS: u32 = 17;
const INIT: u32 = 26;
const INTERRUPT: u32 = 36;
const BATCH_FORGET: u32 = 42;
const BLOCK_BYTES: u32 = 4096;
const BLOCKS: u64 = 1000;

#[derive(Clone, Copy)]
enum Pace {
    /// Measuring it takes this long, and all else no time.
    Answering(Duration),
    HangingLookups,
    Hanging,
}

struct Shared {
    connection: File,
    pace: Mutex<Pace>,
    changed: Condvar,
}

/// It answers again once it is dropped, as a process cannot end while it waits for an answer.
pub struct FileServer(Arc<Shared>);

impl FileServer {
    pub const SIZE_BYTES: f64 = (BLOCKS * BLOCK_BYTES as u64) as f64;

    /// Serves a connection that is mounted already, until nothing has it mounted.
    pub(super) fn start(connection: File) -> Self {
        let pace = Mutex::new(Pace::Answering(Duration::ZERO));
        let shared = Arc::new(Shared { connection, pace, changed: Condvar::new() });
        let server = Self(shared.clone());
        thread::spawn(move || {
            let mut request = vec![0; 1 << 16];
            loop {
                match (&shared.connection).read(&mut request) {
                    Ok(_) => answer(&request, shared.clone()),
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(_) => return,
                }
            }
        });
        server
    }

    /// From now on each system call on its mounts blocks, as on a dead NFS server.
    pub fn hang(&self) {
        self.set(Pace::Hanging);
    }

    /// It can still be measured, but each search for a file in it blocks.
    pub fn hang_lookups(&self) {
        self.set(Pace::HangingLookups);
    }

    pub fn answer_after(&self, delay: Duration) {
        self.set(Pace::Answering(delay));
    }

    fn set(&self, pace: Pace) {
        *self.0.pace.lock().unwrap() = pace;
        self.0.changed.notify_all();
    }
}

impl Drop for FileServer {
    fn drop(&mut self) {
        self.answer_after(Duration::ZERO);
    }
}

fn answer(request: &[u8], shared: Arc<Shared>) {
    let opcode = u32::from_ne_bytes(request[4..8].try_into().unwrap());
    let (error, body) = match opcode {
        FORGET | BATCH_FORGET | INTERRUPT => return,
        INIT => (0, record(64, &[(0, &7_u32.to_ne_bytes()), (4, &31_u32.to_ne_bytes())])),
        GETATTR => (0, record(104, &[(76, &0o40755_u32.to_ne_bytes())])),
        STATFS => (0, record(80, &[(0, &BLOCKS.to_ne_bytes()), (40, &BLOCK_BYTES.to_ne_bytes())])),
        LOOKUP => (rustix::io::Errno::NOENT.raw_os_error(), Vec::new()),
        _ => (rustix::io::Errno::NOSYS.raw_os_error(), Vec::new()),
    };
    let length = 16 + body.len() as u32;
    let reply = [&length.to_ne_bytes(), &(-error).to_ne_bytes(), &request[8..16], &body].concat();
    thread::spawn(move || {
        let is_held = |pace: &mut Pace| match pace {
            Pace::Answering(_) => false,
            Pace::HangingLookups => opcode == LOOKUP,
            Pace::Hanging => true,
        };
        let pace = *shared.changed.wait_while(shared.pace.lock().unwrap(), is_held).unwrap();
        if let (Pace::Answering(delay), STATFS) = (pace, opcode) {
            thread::sleep(delay);
        }
        // This fails if the mount has gone meanwhile.
        let _ = (&shared.connection).write(&reply);
    });
}

/// Makes `length` bytes that are zero, but for each field at its offset.
fn record(length: usize, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; length];
    for (offset, field) in fields {
        bytes[*offset..][..field.len()].copy_from_slice(field);
    }
    bytes
}
