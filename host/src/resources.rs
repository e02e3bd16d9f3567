//! The memory and file descriptors that the whole process shares.

pub mod allocator;
pub mod descriptors;
pub mod mappings;
pub mod memory;
pub mod quota;
