//! A file of tokens, and whether a request carries one of them.

use std::path::{Path, PathBuf};

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::ApiError;
use crate::sys::disk::followed::{Followed, HUNG_AFTER};
use crate::sys::secrets::read_tokens;

pub const CHALLENGE: HeaderValue = HeaderValue::from_static("Bearer");

type Tokens = Result<Vec<String>, String>;

/// It is read for each request, so that no token works once it is removed.
pub struct TokenFile {
    /// It is `read` or `write`, as in the config's keys.
    kind: &'static str,
    path: PathBuf,
    tokens: Followed<Tokens>,
    logged_fault: Mutex<Option<String>>,
}

impl TokenFile {
    /// Finds at the start what would otherwise fail each request.
    pub fn open(kind: &'static str, path: &Path) -> anyhow::Result<Self> {
        let tokens = Followed::new({
            let path = path.to_owned();
            move || read_tokens(&path)
        });
        let file = Self { kind, path: path.into(), tokens, logged_fault: Mutex::default() };
        match file.tokens.read_blocking(HUNG_AFTER).unwrap_or_else(|| file.no_answer()) {
            Ok(_) => Ok(file),
            Err(why) => anyhow::bail!("server.{kind}-token-file: {why}"),
        }
    }

    pub fn shares_a_token_with(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|file| file.tokens.last().and_then(Result::ok).unwrap_or_default());
        ours.iter().any(|token| theirs.contains(token))
    }

    pub async fn check(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let kind = self.kind;
        let tokens = self.tokens.read(HUNG_AFTER).await.unwrap_or_else(|| self.no_answer());
        self.log_if_new(tokens.as_ref().err());
        // The cause names a path, which is not for those who lack the token.
        let tokens = tokens.map_err(|_| {
            let why = format!("gaugebox cannot use its {kind}-token-file; its log says why");
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, why)
        })?;
        // Hashed, so that the time taken does not tell even a token's length.
        let given = Sha256::digest(bearer_token(headers).unwrap_or_default());
        let matches = tokens.iter().map(|token| given.ct_eq(&Sha256::digest(token)));
        if matches.fold(Choice::from(0), |any, this| any | this).into() {
            return Ok(());
        }
        let why = format!(
            "the {kind} token is missing or wrong; send it as `Authorization: Bearer TOKEN`"
        );
        Err(ApiError::new(StatusCode::UNAUTHORIZED, why)
            .with_header(header::WWW_AUTHENTICATE, CHALLENGE))
    }

    fn no_answer(&self) -> Tokens {
        Err(format!("{} does not answer; mend its mount, or move it", self.path.display()))
    }

    fn log_if_new(&self, fault: Option<&String>) {
        let logged = std::mem::replace(&mut *self.logged_fault.lock(), fault.cloned());
        if let Some(why) = fault.filter(|why| logged.as_ref() != Some(why)) {
            tracing::error!("requests that need a token are refused: {why}");
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
