//! What the Hadoop plugins share: polling the daemons, reading their replies, and checking events.

pub mod beans;
mod clock;
pub mod config;
pub mod events;
mod ha;
mod health;
pub mod json;
mod node_manager;
mod resource_managers;
mod stats;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod urls;
mod visit;

pub use clock::Clock;
pub use ha::INFO;
pub use health::Health;
pub use node_manager::NodeManager;
pub use resource_managers::ResourceManagers;
pub use stats::{FreshMeans, Stat, snake_case};
pub use urls::{Daemons, Urls};
pub use visit::{Deadlines, Failure, Visit};

/// For how many seconds `/jmx` repeats a bean, unless `hadoop-metrics2.properties` sets a period.
pub const CACHE_SECONDS: u64 = 10;
