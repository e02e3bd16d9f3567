//! Text on its way in or out: decoding it, matching it and showing it.

pub mod encoding;
pub mod globs;
pub mod number;
pub mod redactor;
#[cfg(test)]
pub mod scramble;
pub mod secret_names;
pub mod untrusted;
