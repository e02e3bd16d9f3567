//! The ways in which a snapshot leaves the host.

pub mod formats;
pub mod http;
pub mod push;

#[cfg(test)]
mod tests;
