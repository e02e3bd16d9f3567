//! Reads the three kinds of event.

use gaugebox_sdk::Result;
use gaugebox_sdk::events::Event;
use serde::Deserialize;
use yarn::events;

use crate::cache_use::CacheUse;

/// The unit of the time in `$LOCALIZATION_COUNTERS`.
#[derive(Clone, Copy, Default, Deserialize)]
pub enum TimeUnit {
    #[default]
    #[serde(rename = "ms")]
    Milliseconds,
    #[serde(rename = "ns")]
    Nanoseconds,
}

/// What an event says of one container.
pub struct Progress {
    pub container: String,
    pub step: Step,
}

pub enum Step {
    /// It got one more file.
    Resource(CacheUse),
    /// It has all its files. The totals cover any that it told of before.
    Done { totals: CacheUse, seconds: Option<f64> },
}

impl Progress {
    pub fn parse(event: &Event, unit: TimeUnit) -> Result<Self> {
        let step = match event.kind() {
            "resource" => resource(event)?,
            "done" => {
                Step::Done { totals: [0.0; 4], seconds: Some(events::field(event, "seconds")?) }
            }
            "counters" => {
                events::fields(event, [])?;
                counters(events::label(event, "vector")?, unit)?
            }
            _ => return Err(events::unknown_kind(event, "`resource`, `done` or `counters`")),
        };
        Ok(Self { container: events::label(event, "container")?.into(), step })
    }
}

fn resource(event: &Event) -> Result<Step> {
    let bytes = events::field(event, "bytes")?;
    let files = f64::from(bytes > 0.0);
    match events::label(event, "result")? {
        "miss" => Ok(Step::Resource([bytes, 0.0, files, 0.0])),
        "hit" => Ok(Step::Resource([0.0, bytes, 0.0, files])),
        _ => Err("the label `result` must be `hit` or `miss`".into()),
    }
}

fn counters(vector: &str, unit: TimeUnit) -> Result<Step> {
    let numbers: Option<Vec<i64>> =
        vector.split(',').map(|text| text.trim().parse().ok()).collect();
    let Some([counts @ .., time]) = numbers.and_then(|numbers| <[i64; 5]>::try_from(numbers).ok())
    else {
        return Err("the label `vector` must be five whole numbers with commas between, \
                    as in $LOCALIZATION_COUNTERS"
            .into());
    };
    let totals = counts.map(|count| count as f64);
    // Hadoop gives a negative time for a container that had nothing to fetch.
    let time = (time >= 0).then_some(time as f64);
    for number in totals.into_iter().chain(time) {
        events::amount(number).map_err(|why| format!("a number in the label `vector` {why}"))?;
    }
    let per_second = match unit {
        TimeUnit::Milliseconds => 1e3,
        TimeUnit::Nanoseconds => 1e9,
    };
    Ok(Step::Done { totals, seconds: time.map(|time| time / per_second) })
}
