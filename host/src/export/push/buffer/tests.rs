use super::queue::BLOCK_BYTES;
use super::*;
use crate::config::PushProtocol::{Otlp, RemoteWrite};

fn add(buffer: &Buffer, samples: u64, body_bytes: usize, limit_bytes: u64) -> u64 {
    let request = Request { protocol: RemoteWrite, samples, body: vec![0; body_bytes].into() };
    buffer.add(request, limit_bytes).dropped_samples
}

/// The samples of each request that could be read.
fn drain(buffer: &Buffer) -> Vec<u64> {
    let lent = std::iter::from_fn(|| buffer.lend());
    let read = lent.filter(|entry| buffer.read(entry).is_ok()).inspect(|_| buffer.settle());
    read.map(|entry| entry.samples).collect()
}

#[test]
fn a_full_buffer_drops_the_oldest_but_for_the_one_being_sent() {
    let directory = tempfile::tempdir().unwrap();
    let buffer = Buffer::open(directory.path().into());
    assert_eq!(
        [1, 2, 3, 4].map(|samples| add(&buffer, samples, 10, 3 * BLOCK_BYTES)),
        [0, 0, 0, 1]
    );
    assert_eq!(buffer.lend().unwrap().samples, 2);
    assert_eq!(add(&buffer, 5, 10, 3 * BLOCK_BYTES), 3);
    buffer.keep();

    let reopened = Buffer::open(directory.path().into());
    assert_eq!((reopened.load().samples, reopened.load().bytes), (11, 3 * BLOCK_BYTES));
    assert_eq!(add(&reopened, 6, 10, u64::MAX), 0);
    assert_eq!(drain(&reopened), [2, 4, 5, 6]);
    assert_eq!((reopened.load().bytes, has_requests(directory.path())), (0, false));
}

#[test]
fn what_the_disk_will_not_take_is_held_in_bounded_memory() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let buffer = Buffer::open(file.path().join("no directory"));
    assert_eq!([1, 2, 3].map(|samples| add(&buffer, samples, 3 << 20, u64::MAX)), [0, 0, 1]);
    assert_eq!(drain(&buffer), [2, 3]);
}

#[test]
fn what_was_held_is_written_once_the_disk_takes_it() {
    let parent = tempfile::tempdir().unwrap();
    let directory = parent.path().join("buffer");
    fs::write(&directory, "in the way").unwrap();
    let buffer = Buffer::open(directory.clone());
    assert_eq!([1, 2].map(|samples| add(&buffer, samples, 10, u64::MAX)), [0; 2]);
    assert_eq!(buffer.write_held(), 3);

    fs::remove_file(&directory).unwrap();
    add(&buffer, 3, 10, u64::MAX);
    assert_eq!(drain(&Buffer::open(directory)), [1, 2, 3]);
}

#[test]
fn the_rest_of_a_request_keeps_its_place() {
    let directory = tempfile::tempdir().unwrap();
    let buffer = Buffer::open(directory.path().into());
    assert_eq!([9, 2].map(|samples| add(&buffer, samples, 5000, u64::MAX)), [0; 2]);
    buffer.lend().unwrap();
    buffer.keep_only(Request { protocol: RemoteWrite, samples: 4, body: "rest".into() });
    assert_eq!((buffer.load().samples, buffer.load().bytes), (6, 3 * BLOCK_BYTES));
    assert_eq!(drain(&Buffer::open(directory.path().into())), [4, 2]);
}

#[test]
fn a_rest_in_another_protocol_may_count_as_many_samples_as_the_whole() {
    let directory = tempfile::tempdir().unwrap();
    let buffer = Buffer::open(directory.path().into());
    add(&buffer, 9, 10, u64::MAX);
    buffer.lend().unwrap();
    buffer.keep_only(Request { protocol: Otlp, samples: 9, body: "rest".into() });
    let reopened = Buffer::open(directory.path().into());
    let rest = reopened.read(&reopened.lend().unwrap()).ok().unwrap();
    assert_eq!((rest.protocol, &*rest.body), (Otlp, &b"rest"[..]));
}

#[test]
fn a_bad_file_costs_only_itself_and_a_newer_one_is_left() {
    let directory = tempfile::tempdir().unwrap();
    let buffer = Buffer::open(directory.path().into());
    assert_eq!([1, 2, 3, 4, 5].map(|samples| add(&buffer, samples, 10, u64::MAX)), [0; 5]);
    let files = disk::list(directory.path(), "request").unwrap();
    fs::write(&files[0], b"").unwrap();
    fs::remove_file(&files[2]).unwrap();
    fs::write(&files[3], b"GBXWRITE\x02\0\0\0").unwrap();
    assert_eq!(drain(&buffer), [2, 5]);
    assert_eq!(disk::list(directory.path(), "request").unwrap(), [files[3].clone()]);
}

#[test]
fn a_file_that_cannot_be_read_is_left_for_the_next_start() {
    let directory = tempfile::tempdir().unwrap();
    let buffer = Buffer::open(directory.path().into());
    assert_eq!([1, 2].map(|samples| add(&buffer, samples, 10, u64::MAX)), [0; 2]);
    // Root can read a file of any mode, but not through a link to itself.
    let file = disk::list(directory.path(), "request").unwrap().remove(0);
    fs::rename(&file, file.with_extension("aside")).unwrap();
    std::os::unix::fs::symlink(&file, &file).unwrap();
    assert_eq!(drain(&buffer), [2]);
    assert_eq!(disk::list(directory.path(), "request").unwrap(), [file]);
}
