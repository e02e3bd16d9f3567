//! Kerberos for HTTP, by SPNEGO, from a keytab. It needs no `kinit`, and writes no ticket to disk.
//!
//! The library's calls block for as long as a KDC is silent. So they run on other threads, one for
//! the login and one for each host, and nobody waits for them past their own patience.

mod faults;
mod gssapi;
mod tickets;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use parking_lot::Mutex;
pub use tickets::Identity;
use tickets::Tickets;

use super::disk::followed::{Followed, HUNG_AFTER};

/// A login that failed is not tried again for this long, however many requests there are.
const RETRY_PAUSE: Duration = Duration::from_secs(5);
/// Tickets that go on being refused cause a new login no more often than this.
const SHORTEST_USE: Duration = Duration::from_secs(30);

/// It logs in at first use, and again before its tickets expire.
#[derive(Clone)]
pub struct Login {
    pub identity: Identity,
    state: Arc<Mutex<State>>,
    /// Each reading of it is an attempt to log in.
    attempts: Arc<Followed<Result<Session, String>>>,
}

#[derive(Default)]
struct State {
    session: Option<Session>,
    failure: Option<(Instant, String)>,
}

#[derive(Clone)]
struct Session {
    tickets: Arc<Tickets>,
    began: Instant,
    /// These two are ages.
    renew_after: Duration,
    expires_after: Duration,
}

impl Login {
    pub fn new(identity: Identity) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let attempts = {
            let (identity, state) = (identity.clone(), state.clone());
            Followed::new(move || attempt(&identity, &state))
        };
        Self { identity, state, attempts: Arc::new(attempts) }
    }

    /// Logs in, to see whether that works.
    pub fn check(&self) -> Result<(), String> {
        let attempt = self.attempts.read_blocking(HUNG_AFTER);
        attempt.map_or_else(|| Err(faults::of_silence()), |session| session.map(drop))
    }

    /// The token for one request to `host`, in Base64.
    pub async fn token(&self, host: &str, patience: Duration) -> Result<String, String> {
        let work = async {
            let token = self.session(patience).await?.tickets.token(host.into()).await;
            token.map(|token| BASE64_STANDARD.encode(token)).inspect_err(|_| self.renew_soon())
        };
        tokio::time::timeout(patience, work).await.unwrap_or_else(|_| Err(faults::of_silence()))
    }

    /// The error says why the server did not take the token.
    pub fn check_reply(&self, status: u16, headers: &HeaderMap, body: &[u8]) -> Result<(), String> {
        let Some(why) = faults::of_reply(status, headers, body) else { return Ok(()) };
        self.renew_soon();
        Err(why)
    }

    /// The KDC or a server may have got a new key, or the clock may have jumped.
    fn renew_soon(&self) {
        if let Some(session) = &mut self.state.lock().session {
            session.renew_after = session.renew_after.min(SHORTEST_USE);
        }
    }

    /// Tickets that are still good stay in use while they are renewed, and if that fails.
    async fn session(&self, patience: Duration) -> Result<Session, String> {
        let current = self.state.lock().session.clone();
        let Some(good) = current.filter(|session| session.began.elapsed() < session.expires_after)
        else {
            return self.attempts.read(patience).await.unwrap_or_else(|| Err(faults::of_silence()));
        };
        if good.began.elapsed() >= good.renew_after {
            self.attempts.read(Duration::ZERO).await;
        }
        Ok(good)
    }
}

fn attempt(identity: &Identity, state: &Mutex<State>) -> Result<Session, String> {
    match &*state.lock() {
        State { session: Some(fresh), .. } if fresh.began.elapsed() < fresh.renew_after => {
            return Ok(fresh.clone());
        }
        State { failure: Some((at, why)), .. } if at.elapsed() < RETRY_PAUSE => {
            return Err(why.clone());
        }
        _ => {}
    }
    let session = identity.log_in().map(|(tickets, lifetime)| Session {
        tickets: Arc::new(tickets),
        began: Instant::now(),
        renew_after: lifetime / 2,
        // The library counts in whole seconds.
        expires_after: lifetime.saturating_sub(Duration::from_secs(1)),
    });
    let mut state = state.lock();
    state.failure = session.as_ref().err().map(|why| (Instant::now(), why.clone()));
    let replaced = session.as_ref().ok().and_then(|new| state.session.replace(new.clone()));
    // Destroying tickets reads files, which no request should have to wait for.
    drop((state, replaced));
    session
}

impl PartialEq for Login {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Hash for Login {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity.hash(hasher);
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.identity.fmt(f)
    }
}
