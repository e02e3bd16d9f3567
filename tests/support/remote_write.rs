//! Remote write, read by another implementation of protobuf, and a store that fails on demand.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, thread};

use parking_lot::Mutex;
use prost::Message;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{Labels, Machine, repository, wait_for};

#[derive(Message)]
struct WriteRequest {
    #[prost(message, repeated, tag = 1)]
    series: Vec<TimeSeries>,
}

#[derive(Message)]
struct TimeSeries {
    #[prost(message, repeated, tag = 1)]
    labels: Vec<Label>,
    #[prost(message, repeated, tag = 2)]
    points: Vec<Point>,
}

#[derive(Message)]
struct Label {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 2)]
    value: String,
}

#[derive(Message)]
struct Point {
    #[prost(double, tag = 1)]
    value: f64,
    #[prost(int64, tag = 2)]
    milliseconds: i64,
}

#[derive(Clone, Debug)]
pub struct Sample {
    /// These include `__name__`.
    pub labels: Labels,
    pub milliseconds: i64,
    pub value: f64,
}

impl Sample {
    pub fn name(&self) -> &str {
        &self.labels["__name__"]
    }

    pub fn is_stale(&self) -> bool {
        self.value.to_bits() == 0x7ff0_0000_0000_0002
    }
}

/// Panics on labels that the specification forbids.
pub fn decode(body: &[u8]) -> Vec<Sample> {
    let message = snap::raw::Decoder::new().decompress_vec(body).unwrap();
    let samples = WriteRequest::decode(&*message).unwrap().series.into_iter().flat_map(|series| {
        let labels = &series.labels;
        assert!(labels.is_sorted_by(|a, b| a.name < b.name), "{labels:?}");
        assert!(
            labels.iter().all(|label| !label.name.is_empty() && !label.value.is_empty()),
            "{labels:?}"
        );
        let labels: Labels =
            series.labels.into_iter().map(|label| (label.name, label.value)).collect();
        let sample = move |Point { value, milliseconds }| Sample {
            labels: labels.clone(),
            milliseconds,
            value,
        };
        series.points.into_iter().map(sample)
    });
    samples.collect()
}

/// The body of a request for one sample.
pub fn encode(sample: &Sample) -> Vec<u8> {
    let labels = sample.labels.clone().into_iter().map(|(name, value)| Label { name, value });
    let points = vec![Point { value: sample.value, milliseconds: sample.milliseconds }];
    let request = WriteRequest { series: vec![TimeSeries { labels: labels.collect(), points }] };
    snap::raw::Encoder::new().compress_vec(&request.encode_to_vec()).unwrap()
}

impl Machine {
    /// Puts a request for one sample into a push's buffer, while the daemon is down.
    pub fn buffer(&self, push: &str, sample: &Sample) {
        let body = encode(sample);
        let file = [&b"GBXWRITE\x01\0\0\0"[..], &crc32fast::hash(&body).to_le_bytes(), &body];
        let name = format!("{}/{:020}-1.request", buffer_directory(push), sample.milliseconds);
        self.write(name, file.concat());
    }

    /// The samples of each request in a push's buffer, oldest first.
    pub fn buffered(&self, push: &str) -> Vec<Vec<Sample>> {
        self.buffer_files(push).iter().flat_map(fs::read).map(|file| decode(&file[16..])).collect()
    }

    /// The requests in a push's buffer, oldest first.
    pub fn buffer_files(&self, push: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(buffer_directory(push))).into_iter().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "request"));
        paths.sort();
        paths
    }

    /// Gives a push the buffer that a folder of `tests/frozen` holds.
    pub fn thaw_buffer(&self, push: &str, folder: &str) {
        for file in fs::read_dir(repository().join("tests/frozen").join(folder)).unwrap().flatten()
        {
            let path = format!("{}/{}", buffer_directory(push), file.file_name().display());
            self.write(path, fs::read(file.path()).unwrap());
        }
    }
}

pub fn buffer_directory(push: &str) -> String {
    use sha2::Digest;
    format!("data/gaugebox/push/{}", hex::encode(&sha2::Sha256::digest(push)[..8]))
}

#[derive(Clone)]
pub struct Received {
    pub head: String,
    pub body: Vec<u8>,
    /// The status and any headers that it was answered with. Empty if it was left hanging.
    pub answer: String,
}

pub struct FaultyStore {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

/// Gives the answer to a request with this body.
type Rule = Box<dyn FnMut(&[u8]) -> String + Send>;

struct Shared {
    rule: Rule,
    received: Vec<Received>,
}

fn always(answer: &str) -> Rule {
    let answer = answer.to_owned();
    Box::new(move |_| answer.clone())
}

impl FaultyStore {
    pub const OK: &str = "204 No Content";
    pub const HANG: &str = "";

    pub fn new(answer: &str) -> Self {
        Self::start(answer, None)
    }

    pub fn start(answer: &str, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = if tls.is_some() { "https://localhost" } else { "http://127.0.0.1" };
        let url = format!("{origin}:{}/write", listener.local_addr().unwrap().port());
        let shared = Shared { rule: always(answer), received: Vec::new() };
        let store = Self { url, shared: Arc::new(Mutex::new(shared)) };
        let shared = store.shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                let tls = tls.clone();
                thread::spawn(move || {
                    match tls.map(|config| ServerConnection::new(config).unwrap()) {
                        Some(tls) => converse(StreamOwned::new(tls, stream), &shared),
                        None => converse(stream, &shared),
                    }
                });
            }
        });
        store
    }

    pub fn answer(&self, answer: &str) {
        self.answer_by(always(answer));
    }

    /// With a rule that passes requests on to a real store, it is a proxy.
    pub fn answer_by(&self, rule: impl FnMut(&[u8]) -> String + Send + 'static) {
        self.shared.lock().rule = Box::new(rule);
    }

    pub fn received(&self) -> Vec<Received> {
        self.shared.lock().received.clone()
    }

    /// Waits for this many more requests, and gives those.
    pub fn next_requests(&self, count: usize) -> Vec<Received> {
        let before = self.shared.lock().received.len();
        wait_for(|| {
            Ok(self.shared.lock().received.get(before..before + count).ok_or("too few")?.to_vec())
        })
    }

    /// The samples of every request, whatever its answer.
    pub fn offered(&self) -> Vec<Sample> {
        self.received().iter().flat_map(|request| decode(&request.body)).collect()
    }

    /// The samples that it has answered with success.
    pub fn taken(&self) -> Vec<Sample> {
        let taken = self.received().into_iter().filter(|request| request.answer == Self::OK);
        taken.flat_map(|request| decode(&request.body)).collect()
    }

    #[track_caller]
    pub fn wait_for_sample(&self, holds: impl Fn(&Sample) -> bool) -> Sample {
        wait_for(|| self.taken().into_iter().find(&holds).ok_or("no such sample".into()))
    }
}

/// An answer may have a body after an empty line. Otherwise an error's text is the request's own
/// head, as some servers' is.
fn converse(stream: impl Read + Write, shared: &Mutex<Shared>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while stream.read_line(&mut head)? > 2 {}
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.ok_or(io::ErrorKind::UnexpectedEof)?];
        stream.read_exact(&mut body)?;
        let answer = {
            let Shared { rule, received } = &mut *shared.lock();
            let answer = rule(&body);
            received.push(Received { head: head.clone(), body, answer: answer.clone() });
            answer
        };
        let (answer, body) = answer.split_once("\r\n\r\n").unwrap_or((&answer, &head));
        let text = match answer {
            FaultyStore::OK => "",
            _ if answer.contains("text/html") => "<!DOCTYPE html><title>A proxy's page</title>",
            _ => body,
        };
        if answer != FaultyStore::HANG {
            let reply =
                format!("HTTP/1.1 {answer}\r\nContent-Length: {}\r\n\r\n{text}", text.len());
            stream.get_mut().write_all(reply.as_bytes())?;
        }
    }
}
