//! Reads the files that hold a password or tokens.

use std::path::Path;

use super::disk;
use crate::model::text::encoding;

const MAX_SECRET_BYTES: u64 = 64 << 10;

/// The one line that a file holds. It is small, so it is read at each use, and a rotation is never
/// missed. No error quotes it.
pub fn read_secret(path: &Path) -> Result<String, String> {
    let text = read_text(path)?;
    match text.trim() {
        secret if secret.is_empty() || secret.contains(char::is_control) => {
            Err(format!("{} must hold the secret alone, as one line of text", path.display()))
        }
        secret => Ok(secret.into()),
    }
}

/// All the text of a file, which may be a key of many lines, less the space around it.
pub fn read_secret_text(path: &Path) -> Result<String, String> {
    match read_text(path)?.trim() {
        "" => Err(format!("{} must hold the secret, as text", path.display())),
        secret => Ok(secret.into()),
    }
}

/// One to a line, so that an old and a new one can both work while a fleet changes over.
pub fn read_tokens(path: &Path) -> Result<Vec<String>, String> {
    let text = read_text(path)?;
    let lines = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    let tokens: Vec<_> = lines.map(String::from).collect();
    // Were a comment or a heading taken for a token, anyone could guess it.
    let is_token =
        |line: &String| !line.starts_with('#') && line.bytes().all(|byte| byte.is_ascii_graphic());
    match !tokens.is_empty() && tokens.iter().all(is_token) {
        true => Ok(tokens),
        false => Err(format!(
            "{} must hold only tokens, one to a line, in ASCII without spaces or comments; \
             `openssl rand -hex 32` makes one",
            path.display()
        )),
    }
}

/// Empty if it is not text, as the decoder's error would tell of the secret.
fn read_text(path: &Path) -> Result<String, String> {
    Ok(encoding::decode(&disk::read_configured(path, MAX_SECRET_BYTES)?).unwrap_or_default())
}
