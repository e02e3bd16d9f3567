//! What the host's own connections are made of, for requests, pushes and the server.

pub mod client;
pub mod credentials;
pub mod tls;
