//! Arguments, the environment, clocks and random numbers: those that WASI 0.2 would give.

use std::time::Duration;

use wasmtime_wasi::cli::WasiCliView;
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p2::bindings::cli::environment::Host as _;
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::bindings::random::random::Host as _;
use wasmtime_wasi::p2::{FsError, FsResult};
use wasmtime_wasi::random::WasiRandomView;

use super::Call;
use super::memory::Memory;
use crate::sandbox::wasi::MAX_HANDLES;

const REALTIME: u64 = 0;
const SUBSCRIPTION_BYTES: u64 = 48;
const EVENT_BYTES: usize = 32;
const CLOCK_EVENT: u64 = 0;
const ABSOLUTE_TIME: u64 = 1;

impl Call<'_> {
    pub(super) fn get_sizes(&mut self, function: &str, count: u64, bytes: u64) -> FsResult<()> {
        let strings = self.strings(function).map_err(FsError::trap)?;
        self.memory.write_size(count, strings.len())?;
        self.memory.write_size(bytes, strings.iter().map(String::len).sum())
    }

    pub(super) fn get_strings(
        &mut self,
        function: &str,
        mut array: u64,
        mut text: u64,
    ) -> FsResult<()> {
        for string in self.strings(function).map_err(FsError::trap)? {
            self.memory.write_size(array, text as usize)?;
            self.memory.write(text, string.as_bytes())?;
            (array, text) = (array + 4, text + string.len() as u64);
        }
        Ok(())
    }

    fn strings(&mut self, function: &str) -> wasmtime::Result<Vec<String>> {
        let mut cli = self.guest.cli();
        Ok(if function.starts_with("args") {
            cli.get_arguments()?.iter().map(|argument| format!("{argument}\0")).collect()
        } else {
            cli.get_environment()?.iter().map(|(name, value)| format!("{name}={value}\0")).collect()
        })
    }

    pub(super) fn clock_time_get(&mut self, clock: u64, result: u64) -> FsResult<()> {
        let nanos = self.now(clock).map_err(FsError::trap)?;
        self.memory.write(result, &nanos.to_le_bytes())
    }

    /// The monotonic clock stands in for those of CPU time.
    fn now(&mut self, clock: u64) -> wasmtime::Result<u64> {
        if clock != REALTIME {
            return monotonic_clock::Host::now(&mut self.guest.clocks());
        }
        let now = wall_clock::Host::now(&mut self.guest.clocks())?;
        Ok(Duration::new(now.seconds, now.nanoseconds).as_nanos() as u64)
    }

    pub(super) fn random_get(&mut self, at: u64, length: u64) -> FsResult<()> {
        let bytes = self.guest.random().get_random_bytes(length).map_err(FsError::trap)?;
        self.memory.write(at, &bytes)
    }

    /// Every descriptor is always ready, so only a clock is ever waited for.
    pub(super) async fn poll_oneoff(
        &mut self,
        subscriptions: u64,
        events: u64,
        count: u64,
        result: u64,
    ) -> FsResult<()> {
        if !(1..=MAX_HANDLES as u64).contains(&count) {
            return Err(ErrorCode::Invalid.into());
        }
        let mut subscriptions =
            self.memory.read((subscriptions, count * SUBSCRIPTION_BYTES))?.to_vec();
        let mut waits = Vec::new();
        for subscription in subscriptions.chunks_mut(SUBSCRIPTION_BYTES as usize) {
            waits.push(self.wait_and_event(&Memory(subscription))?);
        }
        let soonest = waits.iter().map(|&(wait, _)| wait).min().unwrap_or_default();
        if soonest > 0 {
            tokio::time::sleep(Duration::from_nanos(soonest)).await;
        }
        let due = waits.iter().filter(|&&(wait, _)| wait == soonest);
        let due: Vec<u8> = due.flat_map(|&(_, event)| event).collect();
        self.memory.write(events, &due)?;
        self.memory.write_size(result, due.len() / EVENT_BYTES)
    }

    /// In how many nanoseconds a subscription is due, and what it then gives.
    fn wait_and_event(&mut self, subscription: &Memory) -> FsResult<(u64, [u8; EVENT_BYTES])> {
        let (kind, mut event) = (subscription.number((8, 1))?, [0; EVENT_BYTES]);
        event[..8].copy_from_slice(subscription.read((0, 8))?);
        event[10] = kind as u8;
        if kind != CLOCK_EVENT {
            return Ok((0, event));
        }
        let start = match subscription.number((40, 2))? & ABSOLUTE_TIME {
            0 => 0,
            _ => self.now(subscription.number((16, 4))?).map_err(FsError::trap)?,
        };
        Ok((subscription.number((24, 8))?.saturating_sub(start), event))
    }
}
