//! Tells the names of secrets from other names.

/// A name is a secret's if its letters end in one of these, however it is punctuated.
const ENDINGS: &str = "accesskey apikey authorization cookie credential licensekey passphrase \
                       passwd password privatekey secret secretkey token";
/// These count only as whole words, as they also end others, such as `bypass`.
const LAST_WORDS: [&str; 3] = ["auth", "pass", "pwd"];

/// Whether a key, a header or a variable of this name holds a secret: `api-key`, `X-Auth-Token`.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphabetic()).collect();
    let letters = words.concat();
    ENDINGS.split(' ').any(|ending| letters.trim_end_matches('s').ends_with(ending))
        || words.last().is_some_and(|word| LAST_WORDS.contains(word))
}
