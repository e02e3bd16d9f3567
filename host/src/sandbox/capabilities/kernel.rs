//! What the kernel tells only through a system call, as far as `allow.kernel` grants it.

use std::io;
use std::sync::Arc;

use wasmtime::component::LinkerInstance;

use crate::config::grants::Grants;
use crate::model::text::redactor::Redactor;
use crate::sandbox::bindings::host::IoError;
use crate::sandbox::bindings::kernel::ClockStatus;
use crate::sandbox::error::AccessError;
use crate::sandbox::recording::{Answer, AnswerLog, Answers, numbers_alone};
use crate::sandbox::scope::Scope;

const TARGET: &str = "the clock's status";
/// Frequencies are in parts per million, with 16 bits of fraction.
const FREQUENCY_UNIT: f64 = 1e6 * 65536.0;

pub struct Kernel(pub Arc<Scope>);

impl Kernel {
    fn clock_status(&self) -> Result<ClockStatus, AccessError> {
        self.0.require(
            Grants::KERNEL,
            |grants| grants.kernel.clock,
            || (TARGET.into(), "clock".into()),
        )?;
        let (state, clock) = adjtimex().map_err(|error| {
            AccessError::Denied(format!(
                "{error}; allow adjtimex and clock_adjtime in any filter of system calls"
            ))
        })?;
        Ok(in_base_units(state, &clock))
    }
}

#[allow(unsafe_code)]
fn adjtimex() -> io::Result<(i32, libc::timex)> {
    // SAFETY: a `timex` holds only integers, so all zeros are one. With no bit of its `modes` set,
    // the call changes nothing but that structure.
    let (state, clock) = unsafe {
        let mut clock: libc::timex = std::mem::zeroed();
        (libc::adjtimex(&raw mut clock), clock)
    };
    if state < 0 { Err(io::Error::last_os_error()) } else { Ok((state, clock)) }
}

fn in_base_units(state: i32, clock: &libc::timex) -> ClockStatus {
    let in_a_second = if clock.status & libc::STA_NANO == 0 { 1e6 } else { 1e9 };
    ClockStatus {
        is_synchronized: state != libc::TIME_ERROR,
        status: clock.status.cast_unsigned(),
        offset_seconds: clock.offset as f64 / in_a_second,
        frequency_ratio: 1.0 + clock.freq as f64 / FREQUENCY_UNIT,
        max_error_seconds: clock.maxerror as f64 / 1e6,
        estimated_error_seconds: clock.esterror as f64 / 1e6,
        loop_time_constant: clock.constant as f64,
        tick_seconds: clock.tick as f64 / 1e6,
        tai_offset_seconds: clock.tai.into(),
        pps_frequency_hertz: clock.ppsfreq as f64 / FREQUENCY_UNIT,
        pps_jitter_seconds: clock.jitter as f64 / in_a_second,
        pps_shift_seconds: clock.shift.into(),
        pps_stability_hertz: clock.stabil as f64 / FREQUENCY_UNIT,
        pps_jitters: clock.jitcnt as f64,
        pps_calibrations: clock.calcnt as f64,
        pps_errors: clock.errcnt as f64,
        pps_instabilities: clock.stbcnt as f64,
    }
}

numbers_alone!(ClockStatus, get_clock_status);

pub fn link<T: Send>(
    kernel: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Kernel,
) -> wasmtime::Result<()> {
    kernel.func_wrap_async("get-clock-status", move |mut store, ()| {
        Box::new(async move {
            let kernel = &*get(store.data_mut());
            let status = kernel.0.answer(TARGET.into(), async |_| kernel.clock_status()).await;
            Ok((status.map_err(IoError::from),))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offset_is_in_the_unit_that_the_status_names() {
        let (_, mut clock) = adjtimex().unwrap();
        clock.offset = -1500;
        clock.freq = 2 * 65536;
        for (status, seconds) in [(0, -1.5e-3), (libc::STA_NANO, -1.5e-6)] {
            clock.status = status;
            let read = in_base_units(libc::TIME_ERROR, &clock);
            assert_eq!((read.offset_seconds, read.frequency_ratio), (seconds, 1.000_002));
            assert!(!read.is_synchronized);
        }
    }
}
