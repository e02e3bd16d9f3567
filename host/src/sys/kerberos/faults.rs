//! What Kerberos's failures mean to an operator.

use std::time::{Duration, SystemTime};

use hyper::HeaderMap;
use hyper::header::DATE;

use super::Identity;
use super::gssapi::{Error, LIBRARY};
use crate::sys::connect::causes;

/// MIT's code for an error of RFC 4120 is this plus its number. The library's own come after.
const FIRST_CODE: i32 = -1_765_328_384;
const UNKNOWN_CLIENT: i32 = 6;
const UNKNOWN_SERVICE: i32 = 7;
const WRONG_KEY: [i32; 2] = [24, 31];
const CLOCK_SKEW: [i32; 2] = [37, 148];
const NO_KDC: [i32; 3] = [154, 156, 220];
/// The library words these as if it had looked for a cache.
const NOT_IN_KEYTAB: [i32; 3] = [141, 181, 195];
const NO_DEFAULT_REALM: i32 = 224;

/// What servers allow by default.
const MOST_SKEW: Duration = Duration::from_mins(5);

const CHECK_KDC: &str = "check that the KDC runs, and the realm's `kdc` in /etc/krb5.conf";
const SET_CLOCKS: &str = "set both clocks right, as with NTP";

pub fn of_library(error: &libloading::Error) -> String {
    format!(
        "Kerberos needs MIT's library {LIBRARY}, which does not load ({}); install the package \
         libgssapi-krb5-2, or on Red Hat's systems krb5-libs",
        causes(error)
    )
}

pub fn not_a_keytab(identity: &Identity) -> String {
    let keytab = identity.keytab.display();
    format!("{keytab} is no keytab; make one with kadmin's `ktadd`, and copy it as a binary file")
}

pub fn of_silence() -> String {
    format!("Kerberos: no KDC, or no name server, answered in time; {CHECK_KDC}")
}

pub fn of_login(identity: &Identity, error: &Error) -> String {
    let keytab = identity.keytab.display();
    let mut cause = &*error.text;
    let advice = match number(error) {
        UNKNOWN_CLIENT => {
            "the KDC has no such principal, so check `principal` and its realm".into()
        }
        code if NOT_IN_KEYTAB.contains(&code) => {
            cause = "the keytab has no key for it";
            format!("set `principal` to one that `klist -k {keytab}` lists")
        }
        code if WRONG_KEY.contains(&code) => {
            format!("the KDC has another key than {keytab}, so export the keytab again")
        }
        NO_DEFAULT_REALM => "end `principal` with its @REALM".into(),
        _ => general_advice(error).into(),
    };
    let who = identity.principal.as_deref().unwrap_or("the keytab's first principal");
    format!("Kerberos: cannot log in as {who}: {cause}; {advice}")
}

pub fn of_service(host: &str, error: &Error) -> String {
    let advice = match number(error) {
        UNKNOWN_SERVICE => "the URL must have the host's name as it is in the server's principal",
        _ => general_advice(error),
    };
    format!("Kerberos: no ticket for HTTP/{host}: {}; {advice}", error.text)
}

/// Why a server did not take a token, if its reply shows that it did not. A plain 403 is for the
/// plugin, as the server then knows who asks.
pub fn of_reply(status: u16, headers: &HeaderMap, body: &[u8]) -> Option<String> {
    let says = |words: &str| memchr::memmem::find(body, words.as_bytes()).is_some();
    if !(status == 401 || (status == 403 && says("GSSException"))) {
        return None;
    }
    let date =
        headers.get(DATE).and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok());
    let skew = date.map(|date| {
        SystemTime::now().duration_since(date).unwrap_or_else(|ahead| ahead.duration())
    });
    let why = if says("Clock skew") || skew > Some(MOST_SKEW) {
        &format!("the clock skew between it and this machine or the KDC is too great; {SET_CLOCKS}")
    } else {
        "check that it speaks SPNEGO, and that its keytab has the current key of HTTP/ and the \
         URL's host; its log says more"
    };
    Some(format!("Kerberos: the server refused the ticket with status {status}: {why}"))
}

fn general_advice(error: &Error) -> &'static str {
    match number(error) {
        code if CLOCK_SKEW.contains(&code) => SET_CLOCKS,
        code if NO_KDC.contains(&code) => CHECK_KDC,
        _ => "check /etc/krb5.conf, or set KRB5_TRACE=/dev/stderr to see each step",
    }
}

fn number(error: &Error) -> i32 {
    error.code.wrapping_sub(FIRST_CODE)
}
