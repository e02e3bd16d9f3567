//! A plugin's say in when it is called.

use crate::host::imports;

/// Has the next scheduled call made on time. While a `refresh` source is read regularly, that call
/// may otherwise wait for a reader, for up to one more interval.
///
/// Call it in each `collect` for as long as you follow things that can end unseen between two calls.
pub fn keep_next_tick() {
    imports::keep_next_tick();
}

#[cfg(test)]
mod tests {
    use crate::testing::FakeHost;

    #[test]
    fn the_fake_host_tells_of_each_request_once() {
        let fake = FakeHost::new();
        super::keep_next_tick();
        assert_eq!([fake.take_kept_tick(), fake.take_kept_tick()], [true, false]);
    }
}
