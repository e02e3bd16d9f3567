//! What the host needs of the machine: its disk, its network, its clock, and the memory and
//! descriptors that the whole process shares.

pub mod allocator;
pub mod client;
pub mod connect;
pub mod descriptors;
pub mod disk;
pub mod kerberos;
pub mod mappings;
pub mod memory;
pub mod process;
pub mod program_pages;
pub mod quota;
pub mod schedule;
pub mod secrets;
pub mod tls;
