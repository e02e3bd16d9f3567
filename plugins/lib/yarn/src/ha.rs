//! Asks a ResourceManager whether it is the active one. A standby's `/jmx` answers too, with its
//! own idle numbers.

use crate::{Failure, Visit, beans, json};

/// Where a ResourceManager tells its state and its version, even as a standby.
pub const INFO: &str = "/ws/v1/cluster/info";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// It holds the Unix time at which the manager became active, if that is known.
    Active(Option<f64>),
    /// It is from before HA, and counts as active.
    Unstated(Option<f64>),
    Standby,
}

pub fn standing(visit: &Visit) -> Result<Standing, Failure> {
    let info = visit.get(INFO, |key| matches!(key, "clusterInfo" | "haState" | "startedOn"));
    let info = match info {
        Ok(mut reply) => {
            Ok(reply.get_mut("clusterInfo").map(|info| info.take()).unwrap_or_default())
        }
        Err(Failure::Standby) => return Ok(Standing::Standby),
        Err(silence @ Failure::Silent(_)) => return Err(silence),
        Err(refusal) => Err(refusal),
    };
    let since =
        info.as_ref().ok().and_then(|info| json::amount(&info["startedOn"])).map(|ms| ms / 1e3);
    let by_name = |state: &str| match state.eq_ignore_ascii_case("active") {
        true => Standing::Active(since),
        false => Standing::Standby,
    };
    if let Some(state) = info.as_ref().ok().and_then(|info| info["haState"].as_str()) {
        return Ok(by_name(state));
    }
    // A secured cluster may leave only `/jmx` open.
    match visit.bean(beans::RM_INFO) {
        Ok(Some(ref bean)) if let Some(state) = bean.0["State"].as_str() => Ok(by_name(state)),
        Err(Failure::Standby) => Ok(Standing::Standby),
        Err(silence @ Failure::Silent(_)) => Err(silence),
        _ => info.map(|_| Standing::Unstated(since)),
    }
}
