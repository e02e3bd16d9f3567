//! Arguments, the environment and clocks: those that WASI 0.2 would give.

use std::time::Duration;

use wasmtime_wasi::cli::WasiCliView;
use wasmtime_wasi::clocks::WasiClocksView;
use wasmtime_wasi::p1::types::{
    Clockid, Errno, Error, Event, EventFdReadwrite, Eventrwflags, Eventtype, Subclockflags,
    Subscription, SubscriptionU,
};
use wasmtime_wasi::p2::bindings::cli::environment::Host as _;
use wasmtime_wasi::p2::bindings::clocks::{monotonic_clock, wall_clock};
use wiggle::{GuestMemory, GuestPtr};

use super::Result;
use crate::sandbox::wasi::{MAX_HANDLES, Wasi};

/// Texts that each end in a NUL, as C wants its arguments and its environment.
pub struct Strings(Vec<String>);

impl Strings {
    pub fn arguments(wasi: &mut Wasi) -> Result<Self> {
        let arguments = wasi.cli().get_arguments().map_err(Error::trap)?;
        Ok(Self(arguments.iter().map(|argument| format!("{argument}\0")).collect()))
    }

    pub fn environment(wasi: &mut Wasi) -> Result<Self> {
        let variables = wasi.cli().get_environment().map_err(Error::trap)?;
        Ok(Self(variables.iter().map(|(name, value)| format!("{name}={value}\0")).collect()))
    }

    pub fn count_and_bytes(&self) -> (u32, u32) {
        (self.0.len() as u32, self.0.iter().map(String::len).sum::<usize>() as u32)
    }

    pub fn write(
        &self,
        memory: &mut GuestMemory,
        mut pointers: GuestPtr<GuestPtr<u8>>,
        mut text: GuestPtr<u8>,
    ) -> Result<()> {
        for string in &self.0 {
            let length = string.len() as u32;
            memory.write(pointers, text)?;
            memory.copy_from_slice(string.as_bytes(), text.as_array(length))?;
            pointers = pointers.add(1)?;
            text = text.add(length)?;
        }
        Ok(())
    }
}

/// Returns nanoseconds. The monotonic clock stands in for those of CPU time.
pub fn now(wasi: &mut Wasi, clock: Clockid) -> Result<u64> {
    if clock != Clockid::Realtime {
        return monotonic_clock::Host::now(&mut wasi.clocks()).map_err(Error::trap);
    }
    let now = wall_clock::Host::now(&mut wasi.clocks()).map_err(Error::trap)?;
    Ok(Duration::new(now.seconds, now.nanoseconds).as_nanos() as u64)
}

/// Every descriptor is always ready, so only a clock is ever waited for.
pub async fn poll(
    wasi: &mut Wasi,
    memory: &mut GuestMemory<'_>,
    subscriptions: GuestPtr<[Subscription]>,
    events: GuestPtr<Event>,
) -> Result<u32> {
    if !(1..=MAX_HANDLES).contains(&(subscriptions.len() as usize)) {
        return Err(Errno::Inval.into());
    }
    let mut waits = Vec::new();
    for subscription in subscriptions.iter() {
        waits.push(wait_and_event(wasi, memory.read(subscription?)?)?);
    }
    let soonest = waits.iter().map(|&(wait, _)| wait).min().unwrap_or_default();
    if soonest > 0 {
        tokio::time::sleep(Duration::from_nanos(soonest)).await;
    }
    let mut count = 0;
    for (_, event) in waits.into_iter().filter(|&(wait, _)| wait == soonest) {
        memory.write(events.add(count)?, event)?;
        count += 1;
    }
    Ok(count)
}

/// In how many nanoseconds a subscription is due, and what it then gives.
fn wait_and_event(wasi: &mut Wasi, subscription: Subscription) -> Result<(u64, Event)> {
    let (wait, type_) = match subscription.u {
        SubscriptionU::FdRead(_) => (0, Eventtype::FdRead),
        SubscriptionU::FdWrite(_) => (0, Eventtype::FdWrite),
        SubscriptionU::Clock(clock) => {
            let is_absolute = clock.flags.contains(Subclockflags::SUBSCRIPTION_CLOCK_ABSTIME);
            let start = if is_absolute { now(wasi, clock.id)? } else { 0 };
            (clock.timeout.saturating_sub(start), Eventtype::Clock)
        }
    };
    let fd_readwrite = EventFdReadwrite { nbytes: 0, flags: Eventrwflags::empty() };
    Ok((
        wait,
        Event { userdata: subscription.userdata, error: Errno::Success, type_, fd_readwrite },
    ))
}
