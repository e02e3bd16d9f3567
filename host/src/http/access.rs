//! Who may post events.

use std::net::IpAddr;
use std::path::Path;

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use url::{Host, Position, Url};

use super::ApiError;
use crate::credentials::read_secret;

/// With a token set, loopback needs it too: behind a local proxy, everyone comes from there.
pub fn check_writer(
    peer: IpAddr,
    headers: &HeaderMap,
    token_file: Option<&Path>,
) -> Result<(), ApiError> {
    let forbidden = |why| Err(ApiError::new(StatusCode::FORBIDDEN, why));
    if is_from_another_origin(headers, token_file.is_some()) {
        return forbidden("events are not taken from a web page of another origin");
    }
    match token_file {
        Some(file) => check_token(headers, file),
        None if peer.to_canonical().is_loopback() => Ok(()),
        None => forbidden(
            "events are taken from loopback only; to post from elsewhere, set \
             `write-token-file` under [server], and send that token",
        ),
    }
}

/// Any site can point its own name at 127.0.0.1, so without a token a name proves nothing.
fn is_from_another_origin(headers: &HeaderMap, has_token: bool) -> bool {
    let Some(origin) = headers.get(header::ORIGIN) else { return false };
    let is_own = |origin: Url| {
        let authority = &origin[Position::BeforeHost..Position::AfterPort];
        headers.get(header::HOST).is_some_and(|host| host == authority)
            && (has_token
                || !matches!(origin.host(), Some(Host::Domain(name)) if name != "localhost"))
    };
    !origin.to_str().ok().and_then(|origin| origin.parse().ok()).is_some_and(is_own)
}

fn check_token(headers: &HeaderMap, file: &Path) -> Result<(), ApiError> {
    // The cause names a path, which is not for those who lack the token.
    let token = read_secret(file).map_err(|_| {
        let why = "gaugebox cannot read its write-token-file; `gaugebox check` says why";
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, why)
    })?;
    let given =
        headers.get(header::AUTHORIZATION).and_then(|it| str::from_utf8(it.as_bytes()).ok());
    let given =
        given.and_then(|it| it.split_once(' ')).filter(|it| it.0.eq_ignore_ascii_case("bearer"));
    // Hashed, so that the time taken does not tell even its length.
    if given
        .is_some_and(|(_, given)| Sha256::digest(given.trim()).ct_eq(&Sha256::digest(token)).into())
    {
        return Ok(());
    }
    let why = "the write token is missing or wrong; send it as `Authorization: Bearer TOKEN`";
    let challenge = HeaderValue::from_static("Bearer");
    Err(ApiError::new(StatusCode::UNAUTHORIZED, why)
        .with_header(header::WWW_AUTHENTICATE, challenge))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_token_only_loopback_may_write_whatever_it_claims() {
        let claim = HeaderMap::from_iter([(header::FORWARDED, "for=127.0.0.1".parse().unwrap())]);
        let may_write = |peer: &str| check_writer(peer.parse().unwrap(), &claim, None).is_ok();
        assert_eq!(["127.0.0.9", "::1", "::ffff:127.0.0.1"].map(may_write), [true; 3]);
        assert_eq!(["192.0.2.1", "::ffff:192.0.2.1", "fe80::1"].map(may_write), [false; 3]);
    }
}
