//! The server under clients that hold connections, dawdle, or send too much.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use support::*;

fn send(daemon: &Daemon, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&daemon.address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

fn sockets(daemon: &Daemon) -> usize {
    daemon.open_files().iter().filter(|file| file.starts_with("socket:")).count()
}

/// All that the server sends before it closes the connection.
fn until_closed(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&bytes).into()
}

/// Asks for `/healthz`, and leaves the connection open.
fn is_answered(stream: &mut TcpStream) -> bool {
    let mut reply = Vec::new();
    let mut byte = [0];
    let _ = stream.write_all(b"GET /healthz HTTP/1.1\r\n\r\n");
    while !reply.ends_with(b"}") && stream.read_exact(&mut byte).is_ok() {
        reply.extend(byte);
    }
    reply.starts_with(b"HTTP/1.1 200")
}

#[test]
fn at_the_cap_the_oldest_connection_makes_room_so_no_scraper_is_locked_out() {
    let machine = Machine::new("server = { max-connections = 8, read-timeout = '1h' }");
    let daemon = machine.launch();
    let mut held: Vec<_> = (0..8).map(|_| send(&daemon, "")).collect();
    assert!(held.iter_mut().all(is_answered));
    assert!(is_answered(&mut send(&daemon, "")));
    assert_eq!(until_closed(held.remove(0)), "");
    assert!(held.iter_mut().all(is_answered));

    let before = sockets(&daemon);
    let _dawdlers: Vec<_> = (0..100).map(|_| send(&daemon, "GET /metr")).collect();
    daemon.get("/metrics");
    wait_for(|| (sockets(&daemon) <= before + 1).then_some(()).ok_or(sockets(&daemon).to_string()));
}

#[test]
fn slow_headers_and_bodies_are_cut_off_and_an_idle_connection_is_not() {
    let machine = Machine::with_puppet("server.read-timeout = '2s'");
    let daemon = machine.start();
    let [mut idle, mut second_request] =
        [(); 2].map(|()| send(&daemon, "GET /healthz HTTP/1.1\r\n\r\n"));
    for stream in [&mut idle, &mut second_request] {
        assert!(stream.read(&mut [0; 1000]).unwrap() > 0);
    }
    second_request.write_all(b"GET /hea").unwrap();
    let silent = send(&daemon, "");
    let mut dripping = send(&daemon, "GET / HTTP/1.1\r\n");
    let slow_body =
        send(&daemon, "POST /v1/sources/puppet/events HTTP/1.1\r\nContent-Length: 9\r\n\r\n{");

    wait_for(|| dripping.write_all(b"x").err().ok_or("it still takes headers".into()));
    assert_eq!([silent, second_request].map(until_closed), ["", ""]);
    assert_contains(&until_closed(slow_body), "408 Request Timeout");
    assert!(is_answered(&mut idle));
}

#[test]
fn headers_and_a_stated_length_are_capped_and_nonsense_is_survived() {
    let machine = Machine::with_puppet("server.max-body-size = '1KiB'");
    let daemon = machine.start();
    let with_header = |bytes| {
        format!("GET /healthz HTTP/1.1\r\nConnection: close\r\nX: {}\r\n\r\n", "x".repeat(bytes))
    };
    let expecting = |length: u64| {
        format!(
            "POST /v1/sources/puppet/events HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n"
        )
    };
    for (request, status) in [
        (with_header(65_000), "200"),
        (with_header(66_000), "431"),
        (expecting(1024), "100"),
        (expecting(1025), "413"),
        (expecting(u64::MAX / 2), "413"),
        ("\x16\x03\x01 \0\r\n\r\n".into(), "400"),
    ] {
        let mut line = [0; 12];
        send(&daemon, &request).read_exact(&mut line).unwrap();
        assert_eq!(str::from_utf8(&line).unwrap(), format!("HTTP/1.1 {status}"));
    }
    daemon.get("/healthz");
}

/// Each reply is 12 MB, far more than a socket holds.
fn with_99_000_series() -> Machine {
    let label = "x".repeat(100);
    Machine::with_puppet(&format!(
        "[sources.puppet]\ninterval = '1h'\ntimeout = '1h'\nlabels.long = '{label}'
         config.fault = 'series 99000'"
    ))
}

fn series_in(reply: &str) -> usize {
    reply.lines().filter(|line| line.starts_with("many{")).count()
}

#[test]
fn slow_readers_hold_bounded_memory_and_cut_no_scrape_short() {
    let machine = with_99_000_series();
    let daemon = machine.start();
    daemon.get("/metrics");
    let before = daemon.memory_kib("Anonymous");

    let request = |reader| format!("GET /metrics?metric=many&metric=m{reader} HTTP/1.1\r\n\r\n");
    let mut readers: Vec<_> = (0..100).map(|reader| send(&daemon, &request(reader))).collect();
    // It is read only once all the others have come and gone.
    let slow_scrape = send(&daemon, "GET /metrics HTTP/1.1\r\nConnection: close\r\n\r\n");
    assert_contains(daemon.get("/v1/snapshot").text(), "98999");

    readers.iter().for_each(|reader| reader.set_nonblocking(true).unwrap());
    let mut is_served = [false; 100];
    let mut peak = before;
    wait_for(|| {
        for (reader, is_served) in readers.iter_mut().zip(&mut is_served) {
            *is_served |= reader.read(&mut [0; 4096]).is_ok();
        }
        peak = peak.max(daemon.memory_kib("Anonymous"));
        (is_served == [true; 100]).then_some(()).ok_or(format!("{is_served:?}"))
    });
    // The margin is for what the allocator has not yet used again.
    assert!(peak - before < (128 + 64) << 10, "{before} KiB grew to {peak}");
    assert_eq!(series_in(&until_closed(slow_scrape)), 99_000);
}

#[test]
fn slow_readers_of_one_reply_share_it_and_are_all_served() {
    let machine = with_99_000_series();
    let daemon = machine.start();
    let scrape = || send(&daemon, "GET /metrics HTTP/1.1\r\nConnection: close\r\n\r\n");
    let scrapes: Vec<_> = (0..20).map(|_| scrape()).collect();
    scrapes.iter().for_each(|stream| assert!(stream.peek(&mut [0]).unwrap() > 0));
    let since = Instant::now();
    wait_for(|| {
        daemon.get("/v1/sources");
        (since.elapsed().as_secs() >= 2).then_some(()).ok_or("they are not slow yet".into())
    });
    for stream in scrapes {
        assert_eq!(series_in(&until_closed(stream)), 99_000);
    }
}

#[test]
fn a_request_under_way_outlasts_silent_connections_and_may_close_its_side() {
    let machine = Machine::with_puppet("server = { max-connections = 8, read-timeout = '1h' }");
    let daemon = machine.start();
    let head =
        "POST /v1/sources/puppet/events HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2";
    let mut post = send(&daemon, &format!("{head}\r\n\r\n"));
    post.peek(&mut [0]).unwrap();
    let _silent: Vec<_> = (0..20).map(|_| send(&daemon, "")).collect();
    assert!(is_answered(&mut send(&daemon, "")));
    post.write_all(b"[]").and_then(|()| post.shutdown(Shutdown::Write)).unwrap();
    assert_contains(&until_closed(post), "204 No Content");
}
