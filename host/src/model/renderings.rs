//! Where an output keeps what it has made of a layout, a report or a snapshot, so that it makes it
//! only once.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

/// It holds one value of each type, so an output brings its own type and no list names them all.
#[derive(Debug, Default)]
pub struct Renderings(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl Renderings {
    /// The value starts as its default. It is filled through a cell of its own, so that no reader
    /// of another type waits meanwhile.
    pub fn get<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut values = self.0.lock();
        let found = values.iter().find_map(|value| value.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let new = Arc::<T>::default();
            values.push(new.clone());
            new
        })
    }
}
