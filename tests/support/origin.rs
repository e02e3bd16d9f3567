//! Servers on loopback for plugins to reach, which note all that reaches them.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// A status with any headers, and a body.
pub type Answer = (String, Vec<u8>);

pub struct Origin {
    pub address: String,
    seen: Arc<Mutex<Vec<String>>>,
    connections: Arc<Mutex<Connections>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Connections {
    pub opened: usize,
    pub closed: usize,
}

impl Origin {
    /// Answers each line with `pong`.
    pub fn tcp() -> Self {
        Self::start(pong)
    }

    /// The same, on a Unix socket.
    pub fn unix(path: &Path) -> Self {
        let listener = bind(path);
        Self::serve(path.display().to_string(), move || Ok(listener.accept()?.0), pong)
    }

    pub fn http_on_unix(path: &Path) -> Self {
        let listener = bind(path);
        let serve = |stream, seen: &_| converse(stream, seen, reply);
        Self::serve(path.display().to_string(), move || Ok(listener.accept()?.0), serve)
    }

    /// Answers by the last segment of the path, as [`reply`] says.
    pub fn http() -> Self {
        Self::answering(reply)
    }

    /// It hangs on a request for which `reply` gives `None`.
    pub fn answering(reply: impl Fn(&str) -> Option<Answer> + Clone + Send + 'static) -> Self {
        Self::start(move |stream, seen| converse(stream, seen, &reply))
    }

    /// Answers `/N` with the page of that index.
    pub fn pages(pages: Vec<impl Into<Vec<u8>>>) -> Self {
        let pages: Arc<[Vec<u8>]> = pages.into_iter().map(Into::into).collect();
        Self::answering(move |request| {
            let index: usize = request.split([' ', '/']).nth(2)?.parse().ok()?;
            Some(("200 OK".into(), pages.get(index)?.clone()))
        })
    }

    /// Answers any request with just these bytes, and closes.
    pub fn verbatim(answer: &'static str) -> Self {
        Self::start(move |mut stream, _| {
            let mut head = BufReader::new(&stream).lines().map_while(Result::ok);
            head.find(String::is_empty);
            stream.write_all(answer.as_bytes())
        })
    }

    pub fn https(config: ServerConfig) -> Self {
        let config = Arc::new(config);
        Self::start(move |stream, seen| {
            let stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
            converse(stream, seen, reply)
        })
    }

    fn start(
        serve: impl Fn(TcpStream, &Mutex<Vec<String>>) -> io::Result<()> + Clone + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        Self::serve(address, move || Ok(listener.accept()?.0), serve)
    }

    fn serve<S: Send + 'static>(
        address: String,
        accept: impl Fn() -> io::Result<S> + Send + 'static,
        serve: impl Fn(S, &Mutex<Vec<String>>) -> io::Result<()> + Clone + Send + 'static,
    ) -> Self {
        let origin = Self { address, seen: Arc::default(), connections: Arc::default() };
        let (seen, connections) = (origin.seen.clone(), origin.connections.clone());
        std::thread::spawn(move || {
            for stream in std::iter::repeat_with(accept).flatten() {
                let (serve, seen, connections) = (serve.clone(), seen.clone(), connections.clone());
                connections.lock().opened += 1;
                std::thread::spawn(move || {
                    let _ = serve(stream, &seen);
                    connections.lock().closed += 1;
                });
            }
        });
        origin
    }

    pub fn connections(&self) -> Connections {
        *self.connections.lock()
    }

    /// Its URL with plain HTTP, for a path without the first slash.
    pub fn url(&self, path: impl std::fmt::Display) -> String {
        format!("http://{}/{path}", self.address)
    }

    pub fn port(&self) -> &str {
        self.address.rsplit(':').next().unwrap()
    }

    /// Each request so far, whole.
    pub fn seen(&self) -> Vec<String> {
        self.seen.lock().clone()
    }

    /// The method and target of each.
    pub fn targets(&self) -> Vec<String> {
        self.seen().iter().map(|request| request.split(" HTTP/").next().unwrap().into()).collect()
    }
}

/// An application's page with so many series, each with five labels and a label set of its own.
pub fn application_page(series: usize) -> String {
    let line = |n: usize| {
        let name = format!("shop_step{}_requests_total", n / 500);
        let head = format!("# HELP {name} Requests that were answered.\n# TYPE {name} counter\n");
        format!(
            "{}{name}{{code=\"{}\",handler=\"/api/v1/orders/{n}\",method=\"POST\",\
             region=\"eu-central-1\",upstream=\"orders-7d9f8c6b5-{:05}\"}} {}\n",
            if n.is_multiple_of(500) { &head } else { "" },
            200 + n % 5,
            n % 97,
            n * 31,
        )
    };
    (0..series).map(line).collect()
}

fn bind(path: &Path) -> UnixListener {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    UnixListener::bind(path).unwrap()
}

fn pong(stream: impl Read + Write, seen: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(line) = stream.by_ref().lines().next() {
        seen.lock().push(line?);
        stream.get_mut().write_all(b"pong\n")?;
    }
    Ok(())
}

fn converse(
    stream: impl Read + Write,
    seen: &Mutex<Vec<String>>,
    reply: impl Fn(&str) -> Option<Answer>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut request = String::new();
    while stream.read_line(&mut request)? > 2 {}
    if request.is_empty() {
        return Ok(());
    }
    let length =
        request.lines().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    stream.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request)?;
    seen.lock().push(request.clone());

    if request.contains("/unsized ") {
        // Its end is the end of the connection, of which TLS is not told.
        stream.get_mut().write_all(b"HTTP/1.0 200 OK\r\nFolded: a\r\n b\r\n\r\nto the end")?;
        return stream.get_mut().flush();
    }
    if let Some((head, body)) = reply(&request) {
        let head = format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.get_mut().write_all(&[head.as_bytes(), &body].concat())?;
        stream.get_mut().flush()?;
    }
    io::copy(&mut stream, &mut io::sink()).map(drop)
}

fn reply(request: &str) -> Option<Answer> {
    let target = request.split(' ').nth(1)?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let filler = || vec![b'x'; query.parse().unwrap()];
    Some(match path.rsplit('/').next()? {
        "hang" => return None,
        "redirect" => (format!("302 Found\r\nLocation: {query}"), "moved".into()),
        "bytes" => ("200 OK".into(), filler()),
        "gzip" => {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(&filler()).unwrap();
            ("200 OK\r\nContent-Encoding: gzip".into(), encoder.finish().unwrap())
        }
        "not-gzip" => ("200 OK\r\nContent-Encoding: gzip".into(), "plain text, after all".into()),
        "echo" => {
            let token =
                request.lines().find_map(|line| line.strip_prefix("Authorization: Bearer "));
            let token = token.unwrap_or_default();
            (format!("200 OK\r\nX-Token: {token}\r\nSet-Cookie: session=1"), request.into())
        }
        _ => ("200 OK\r\nContent-Type: text/plain".into(), "hello".into()),
    })
}
