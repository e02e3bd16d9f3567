//! One target's probe: a connection, or a request and its redirects, and then the certificates.

use std::time::Duration;

use gaugebox_sdk::Report;
use gaugebox_sdk::host::{Error, ErrorKind};
use gaugebox_sdk::http::{Request, Response};
use gaugebox_sdk::tls::Peer;
use web::{Target, reply, urls};

const MAX_REDIRECTS: usize = 10;

/// Each answer comes with the index of its probe.
type Tasks = gaugebox_sdk::tasks::Tasks<'static, (usize, Answer)>;

pub enum Answer {
    Connection(Result<(), Error>),
    Reply(Result<Response, Error>),
    Certificates(Result<Peer, Error>),
}

enum Verdict {
    Up,
    Down(String),
    /// The host would not go on, which says nothing of the target.
    Unknown(String),
}

/// It has one task under way at a time, so that a target takes one of `max-open-files`.
pub struct Probe<'a> {
    index: usize,
    target: &'a Target,
    time_limit: Duration,
    /// Where the redirects have led so far.
    url: String,
    redirects: usize,
    took: Duration,
    status: Option<u16>,
    verdict: Verdict,
    /// The TLS servers on the way whose certificates have not been asked for yet.
    tls_servers: Vec<String>,
    earliest_expiry: Option<f64>,
    /// Why some server's certificates were not seen.
    unseen: Option<Error>,
}

impl<'a> Probe<'a> {
    pub fn start(
        index: usize,
        target: &'a Target,
        time_limit: Duration,
        tasks: &mut Tasks,
    ) -> Self {
        let probe = Self {
            index,
            target,
            time_limit,
            url: target.url.clone(),
            redirects: 0,
            took: Duration::ZERO,
            status: None,
            verdict: Verdict::Unknown("the probe did not end".into()),
            tls_servers: Vec::new(),
            earliest_expiry: None,
            unseen: None,
        };
        match target.is_http() {
            true => probe.send(tasks),
            false => {
                tasks.connect(&probe.url, time_limit, move |done| (index, Answer::Connection(done)))
            }
        }
        probe
    }

    /// Takes the answer to its task, and starts any that follows.
    pub fn take(&mut self, answer: Answer, took: Duration, tasks: &mut Tasks) {
        match answer {
            Answer::Connection(Ok(())) => {
                self.note_step(took);
                self.verdict = Verdict::Up;
            }
            Answer::Reply(Ok(reply)) => {
                self.note_step(took);
                match self.judge(&reply) {
                    Some(verdict) => self.verdict = verdict,
                    None => return self.send(tasks),
                }
            }
            Answer::Connection(Err(error)) | Answer::Reply(Err(error)) => self.fail(&error, took),
            Answer::Certificates(Ok(peer)) => {
                let expiries = peer.certificates.iter().map(|certificate| certificate.not_after);
                self.earliest_expiry = expiries.chain(self.earliest_expiry).reduce(f64::min);
            }
            Answer::Certificates(Err(error)) => self.unseen = Some(error),
        }
        // A handshake of its own shows even the certificates that made the probe fail.
        if let Some(server) = self.tls_servers.pop() {
            let index = self.index;
            tasks.peer(&server, None, move |peer| (index, Answer::Certificates(peer)));
        }
    }

    fn send(&self, tasks: &mut Tasks) {
        let index = self.index;
        let request = Request::get(&self.url).timeout(self.time_limit.saturating_sub(self.took));
        tasks.send(&request, move |reply| (index, Answer::Reply(reply)));
    }

    fn note_step(&mut self, took: Duration) {
        self.took += took;
        let server = urls::tls_server(&self.url).filter(|new| !self.tls_servers.contains(new));
        self.tls_servers.extend(server);
    }

    /// Gives no verdict for a redirect that is to be followed, and moves on to its URL.
    fn judge(&mut self, reply: &Response) -> Option<Verdict> {
        self.status = Some(reply.status());
        let location = match (reply.status(), urls::location(reply)) {
            (200..=299, _) => return Some(Verdict::Up),
            (_, Some(location)) => location,
            _ => return Some(Verdict::Down(reply::explain_status(reply))),
        };
        let why = match urls::follow(&self.url, location) {
            _ if self.redirects == MAX_REDIRECTS => format!("over {MAX_REDIRECTS} redirects"),
            None => "a redirect to what is neither http:// nor https://".into(),
            Some(url) => {
                self.url = url;
                self.redirects += 1;
                return None;
            }
        };
        Some(Verdict::Down(why))
    }

    fn fail(&mut self, error: &Error, took: Duration) {
        let why = reply::explain_error(error);
        if error.kind() != ErrorKind::Denied {
            self.note_step(took);
            self.status = None;
        }
        self.verdict = match error.kind() {
            // A site that starts to send its visitors to an error page elsewhere must not go quiet.
            ErrorKind::Denied if self.redirects > 0 => Verdict::Down(why),
            ErrorKind::Denied | ErrorKind::TooLarge => Verdict::Unknown(why),
            _ => Verdict::Down(why),
        };
    }

    pub fn report(&self, report: &mut Report) {
        let name = &self.target.name;
        let success = match self.verdict {
            Verdict::Up => Some(1.0),
            Verdict::Down(_) => Some(0.0),
            Verdict::Unknown(_) => None,
        };
        report
            .record(&[("target", name)])
            .gauge("probe_success", "1 if the target answered as it should, else 0.", success)
            .gauge(
                "probe_duration_seconds",
                "How long the probe took, with its redirects.",
                success.and(Some(self.took.as_secs_f64())),
            )
            .gauge(
                "probe_http_status_code",
                "The status of the last reply.",
                self.status.map(f64::from),
            )
            .gauge(
                "probe_ssl_earliest_cert_expiry",
                "When the first of the target's certificates expires, in seconds since 1970.",
                self.earliest_expiry,
            );

        match (&self.verdict, &self.unseen) {
            (Verdict::Down(why) | Verdict::Unknown(why), _) if self.redirects > 0 => {
                let url = urls::without_secrets(&self.url);
                report.warn(format_args!("{name} redirects to {url}: {why}"));
            }
            (Verdict::Down(why) | Verdict::Unknown(why), _) => {
                report.warn(format_args!("{name}: {why}"));
            }
            (Verdict::Up, Some(error)) => {
                report.warn(format_args!("{name} is up, but no certificate came from {error}"));
            }
            (Verdict::Up, None) => {}
        }
    }
}
