//! Tries to reach something, and says what came of it.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};

use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};
use wasip2::io::streams::StreamError;

use crate::host::{self, Header, HttpRequest, IoError};

thread_local! {
    static HELD_FILE: RefCell<Option<File>> = const { RefCell::new(None) };
    static HELD_CONNECTION: RefCell<Option<TcpStream>> = const { RefCell::new(None) };
}

pub fn probe(operation: &str, target: &str) -> String {
    match operation.strip_prefix("wasi-") {
        Some(operation) => {
            through_wasi(operation, target).unwrap_or_else(|error| match error.kind() {
                ErrorKind::PermissionDenied => "denied".into(),
                ErrorKind::NotFound => "not-found".into(),
                ErrorKind::ReadOnlyFilesystem => "read-only".into(),
                ErrorKind::IsADirectory | ErrorKind::Unsupported => "not a regular file".into(),
                _ => "failed".into(),
            })
        }
        None => through_host(operation, target).unwrap_or_else(word_for),
    }
}

pub fn word_for(error: IoError) -> String {
    match error {
        IoError::Denied(_) => "denied".into(),
        IoError::NotFound => "not-found".into(),
        IoError::TooLarge => "too-large".into(),
        IoError::TimedOut => "timed-out".into(),
        IoError::Unreachable(why) | IoError::Other(why) => why,
    }
}

fn through_host(operation: &str, target: &str) -> Result<String, IoError> {
    let (operation, amount) = operation.split_once(' ').unwrap_or((operation, "1"));
    let amount: usize = amount.parse().expect("a number");
    let read = || host::read_files(&vec![target.into(); amount]).pop().expect("a result");
    Ok(match operation {
        "read" => String::from_utf8_lossy(&read()?).into(),
        "size" => read()?.len().to_string(),
        "stat" => {
            let info = host::stat_files(&vec![target.into(); amount]).pop().expect("a result")?;
            description(info.is_dir, info.size_bytes as u64)
        }
        "list" => {
            listing(host::list_dir(target)?.into_iter().map(|entry| (entry.name, entry.is_dir)))
        }
        "disk" => host::get_disk_usage(target)?.size_bytes.to_string(),
        "page-size" => host::page_size().to_string(),
        _ if !operation.starts_with("fetch") => crate::system::probe(operation, amount, target)?,
        _ => {
            let timeout_ms = if operation == "fetch-within-ms" { amount as u32 } else { 0 };
            let reply = host::send_request(&request(target, timeout_ms))?;
            let header = |header: &Header| format!("{}: {}; ", header.name, header.value);
            let shown = match operation {
                "fetch-size" => reply.body.len().to_string(),
                "fetch-headers" => reply.headers.iter().map(header).collect(),
                _ => String::from_utf8_lossy(&reply.body).into(),
            };
            format!("{} {shown}", reply.status)
        }
    })
}

/// `METHOD URL`, then any number of `|name: value`, or `|` and a body.
fn request(text: &str, timeout_ms: u32) -> HttpRequest {
    let mut parts = text.split('|');
    let (method, url) =
        parts.next().and_then(|line| line.split_once(' ')).expect("a method and a URL");
    let mut headers = Vec::new();
    let mut body = Vec::new();
    for part in parts {
        match part.split_once(": ") {
            Some((name, value)) => headers.push(Header { name: name.into(), value: value.into() }),
            None => body = part.into(),
        }
    }
    HttpRequest { method: method.into(), url: url.into(), headers, body, timeout_ms }
}

fn through_wasi(operation: &str, target: &str) -> io::Result<String> {
    Ok(match operation {
        "read" => String::from_utf8_lossy(&fs::read(target)?).into(),
        "size" => fs::read(target)?.len().to_string(),
        "size-by-polling" => size_by_polling(target).map_err(io::Error::other)?.to_string(),
        "stat" => {
            fs::metadata(target).map(|metadata| description(metadata.is_dir(), metadata.len()))?
        }
        "list" => {
            let entry = |entry: io::Result<fs::DirEntry>| {
                entry.and_then(|entry| {
                    Ok((entry.file_name().display().to_string(), entry.file_type()?.is_dir()))
                })
            };
            listing(fs::read_dir(target)?.map(entry).collect::<io::Result<Vec<_>>>()?.into_iter())
        }
        "link" if !fs::symlink_metadata(target)?.is_symlink() => "no link".into(),
        "link" => {
            format!("a link to {}", fs::read_link(target).unwrap_or("somewhere".into()).display())
        }
        "write" => fs::write(target, "written").map(|()| "written".into())?,
        "remove" => fs::remove_file(target).map(|()| "removed".into())?,
        // These two open their target once, and keep it from call to call.
        "tail" => HELD_FILE.with_borrow_mut(|held| {
            let file = held_or(held, || File::open(target))?;
            file.seek(SeekFrom::End(-4))?;
            io::read_to_string(file)
        })?,
        "talk" => HELD_CONNECTION
            .with_borrow_mut(|held| ping(held_or(held, || TcpStream::connect(target))?))?,
        "connect" => ping(&mut TcpStream::connect(target)?)?,
        "listen" => TcpListener::bind(target).map(|_| "listening".into())?,
        "udp" => UdpSocket::bind(target).map(|_| "bound".into())?,
        "environment" => {
            listing(std::env::vars().map(|(name, value)| (format!("{name}={value}"), false)))
        }
        other => panic!("there is no operation {other}"),
    })
}

fn held_or<T>(held: &mut Option<T>, open: impl Fn() -> io::Result<T>) -> io::Result<&mut T> {
    let thing = held.take().map_or_else(open, Ok)?;
    Ok(held.insert(thing))
}

fn ping(stream: &mut (impl Read + Write)) -> io::Result<String> {
    stream.write_all(b"ping\n")?;
    BufReader::new(stream).lines().next().unwrap_or(Err(ErrorKind::UnexpectedEof.into()))
}

/// Reads as an event loop would, never blocking.
fn size_by_polling(path: &str) -> Result<usize, String> {
    let (root, _) = get_directories().remove(0);
    let file =
        root.open_at(PathFlags::empty(), &path[1..], OpenFlags::empty(), DescriptorFlags::READ);
    let file = file.map_err(|error| error.to_string())?;
    let stream = file.read_via_stream(0).map_err(|error| error.to_string())?;
    let mut size = 0;
    loop {
        while !stream.subscribe().ready() {}
        match stream.read(50_000) {
            Ok(bytes) => size += bytes.len(),
            Err(StreamError::Closed) => return Ok(size),
            Err(error) => return Err(error.to_string()),
        }
    }
}

fn description(is_dir: bool, bytes: u64) -> String {
    if is_dir { "directory".into() } else { format!("{bytes} bytes") }
}

fn listing(entries: impl Iterator<Item = (String, bool)>) -> String {
    let names: Vec<_> =
        entries.map(|(name, is_dir)| name + if is_dir { "/" } else { "" }).collect();
    format!("[{}]", names.join(" "))
}
