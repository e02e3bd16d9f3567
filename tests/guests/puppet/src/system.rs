//! The probes that use `gaugebox:system`.

use std::cell::Cell;

use crate::bindings::gaugebox::system::{files, kernel, schedule, streams, tasks, tls};
use crate::host::{DiskUsage, HttpRequest, IoError};

thread_local! {
    static HELD_STREAM: Cell<Option<u32>> = const { Cell::new(None) };
}

pub fn probe(operation: &str, amount: usize, target: &str) -> Result<String, IoError> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(match operation {
        "part" => {
            let part = files::read_part(target, 2, amount as u32)?;
            format!(
                "{} of {} in {}:{}",
                text(&part.bytes),
                part.size_bytes,
                part.device,
                part.inode
            )
        }
        "lines" => text(
            &files::read_lines(target, &files::Position { offset: 0, mark: String::new() })?.bytes,
        ),
        "link" => files::read_links(&[target.into()]).remove(0)?,
        // The target is several mount points, with `|` between them.
        "disks" => {
            let points: Vec<String> = target.split('|').map(String::from).collect();
            let size = |usage: Result<DiskUsage, IoError>| match usage {
                Ok(usage) => usage.size_bytes.to_string(),
                Err(error) => crate::probes::word_for(error),
            };
            files::get_disk_usages(&points).into_iter().map(size).collect::<Vec<_>>().join("|")
        }
        "clock" => kernel::get_clock_status()?.tick_seconds.to_string(),
        "keep-tick" => {
            schedule::keep_next_tick();
            "kept".into()
        }
        "peer" => {
            let tls::Peer { certificates, distrust } = tls::get_peer(target, 0)?;
            let tls::Certificate { names, issuer, not_after, .. } = &certificates[0];
            format!("{names:?} by {issuer} until {not_after}, trusted: {}", distrust.is_none())
        }
        "connect" => text(&on_a_new_stream(target, |id| say(id, b"ping\n"))?),
        "get" => text(&on_a_new_stream(target, |id| say(id, b"GET / HTTP/1.0\r\n\r\n"))?),
        // It opens its stream once, and keeps it from call to call.
        "talk" => {
            let id = HELD_STREAM.get().map_or_else(|| streams::connect(target, 0), Ok)?;
            HELD_STREAM.set(Some(id));
            text(&say(id, b"ping\n")?)
        }
        "wait-then-talk" => on_a_new_stream(target, |id| {
            let waited = streams::read(id, 1, 20);
            Ok(format!("{waited:?}, {}", text(&say(id, b"ping\n")?)))
        })?,
        // The server answers an unfinished line only at the end of its input.
        "finish" => on_a_new_stream(target, |id| {
            streams::write(id, b"ping", 0)?;
            streams::finish_writing(id);
            Ok(format!(
                "{:?}",
                [text(&streams::read(id, 99, 0)?), text(&streams::read(id, 99, 0)?)]
            ))
        })?,
        "read-closed" => text(&streams::read(on_a_new_stream(target, Ok)?, 1, 0)?),
        "hoard" => (0..1000).map_while(|_| streams::connect(target, 0).ok()).count().to_string(),
        // It starts `amount` requests, and counts how many end in each way.
        "overlap" => {
            let started: Vec<_> = (0..amount).map(|_| start_request(target)).collect();
            let ids: Vec<_> = started.iter().flatten().copied().collect();
            let finished = std::iter::from_fn(|| tasks::wait_for_task(&ids));
            let answered = finished.filter(|task| task.outcome.is_ok()).count();
            format!("{} started, {answered} answered", ids.len())
        }
        "abandon" => {
            let id = start_request(target)?;
            // It goes on once the server has the request.
            while crate::host::send_request(&get(&target.replace("hang", "ready")))?.status != 200 {
            }
            format!("started {id}")
        }
        other => panic!("there is no operation {other}"),
    })
}

fn get(url: &str) -> HttpRequest {
    let (headers, body) = Default::default();
    HttpRequest { method: "GET".into(), url: url.into(), headers, body, timeout_ms: 0 }
}

fn start_request(url: &str) -> Result<u32, IoError> {
    tasks::start_request(&get(url))
}

fn on_a_new_stream<T>(
    address: &str,
    work: impl FnOnce(u32) -> Result<T, IoError>,
) -> Result<T, IoError> {
    let id = streams::connect(address, 0)?;
    let outcome = work(id);
    streams::close(id);
    outcome
}

/// Gives the first line of the reply, which it reads two bytes at a time.
fn say(id: u32, request: &[u8]) -> Result<Vec<u8>, IoError> {
    streams::write(id, request, 0)?;
    let mut line = Vec::new();
    while !line.contains(&b'\n') {
        match streams::read(id, 2, 0)? {
            more if more.is_empty() => break,
            more => line.extend(more),
        }
    }
    Ok(line.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default().into())
}
