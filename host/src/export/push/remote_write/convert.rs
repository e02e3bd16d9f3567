//! Turns remote write's series into points, and points into its series.
//!
//! A request says nothing of types or help, so those are taken from the metric that has the same
//! name now. A series is untyped if there is none, or if the rest of its histogram is missing.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use prost::Message;

use super::{series, wire};
use crate::export::push::points::{Batch, Point};
use crate::export::push::protocol::{Request, STALE, pushed_value};
use crate::model::report::{Distribution, Family, Kind, Value, deriving_metric};
use crate::snapshot::Snapshot;

type Families<'a> = HashMap<&'a str, &'a Family>;
/// A histogram's name and bounds, or a summary's name and ranks. The numbers are as bits.
type Shape<'a> = (&'a str, Vec<u64>);

#[derive(Message)]
struct WriteRequest {
    #[prost(message, repeated, tag = 1)]
    series: Vec<TimeSeries>,
}

#[derive(Message)]
struct TimeSeries {
    #[prost(btree_map = "string, string", tag = 1)]
    labels: BTreeMap<String, String>,
    #[prost(message, required, tag = 2)]
    sample: Sample,
}

#[derive(Message)]
struct Sample {
    #[prost(double, tag = 1)]
    value: f64,
    #[prost(uint64, tag = 2)]
    milliseconds: u64,
}

pub fn to_request(batch: &Batch) -> Option<Request> {
    let mut samples = Vec::new();
    for point in &batch.points {
        series::label_each(&point.name, &point.labels, &point.value, |pairs, value| {
            let mut labels = Vec::new();
            pairs.iter().for_each(|(name, value)| wire::write_label(&mut labels, name, value));
            samples.push((labels, pushed_value(value, point.is_stale)));
        });
    }
    let samples = samples.iter().map(|(labels, value)| (&**labels, *value));
    wire::requests_up_to(usize::MAX, samples, batch.milliseconds).next()
}

pub fn to_batch(body: &[u8], snapshot: &Snapshot) -> Option<Batch> {
    let message = snap::raw::Decoder::new().decompress_vec(body).ok()?;
    let series = WriteRequest::decode(&*message).ok()?.series;
    let milliseconds = series.first()?.sample.milliseconds;
    let families = snapshot.views.iter().flat_map(|view| &view.layout().families);
    // Of the sources that report a name, the first has it.
    let families: Families = families.rev().map(|family| (&*family.name, family)).collect();
    let singles = series.into_iter().map(|series| single(series, &families));
    let singles: Vec<_> = singles.collect::<Option<_>>()?;

    let shapes: HashSet<_> = shapes_in(snapshot).collect();
    let mut points = Vec::new();
    // The series of a distribution stand together, and its count is the last of them.
    for run in singles.split_inclusive(|point| point.name.ends_with("_count")) {
        match split_off_distribution(run, &families) {
            // With other buckets it may be the tail of one that began in another request.
            Some((others, whole))
                if shape(&whole.name, &whole.value).is_some_and(|it| shapes.contains(&it)) =>
            {
                points.extend_from_slice(others);
                points.push(whole);
            }
            _ => points.extend_from_slice(run),
        }
    }
    Some(Batch { milliseconds, points })
}

fn shapes_in(snapshot: &Snapshot) -> impl Iterator<Item = Shape<'_>> {
    snapshot.views.iter().flat_map(|view| {
        let values = view.part.report.values.iter().enumerate();
        values.filter_map(|(sample, value)| shape(&view.layout().family_of(sample).name, value))
    })
}

fn shape<'a>(name: &'a str, value: &Value) -> Option<Shape<'a>> {
    let (Value::Histogram(distribution) | Value::Summary(distribution)) = value else {
        return None;
    };
    // Adding 0 makes -0 the same as 0, which is how a label spells it.
    Some((name, distribution.points.iter().map(|(place, _)| (place + 0.0).to_bits()).collect()))
}

fn single(mut series: TimeSeries, families: &Families) -> Option<Point> {
    let name = series.labels.remove("__name__")?;
    let family = families.get(&*name);
    let number = series.sample.value;
    Some(Point {
        name: name.into(),
        help: family.and_then(|family| family.help.clone()),
        labels: series.labels.into_iter().collect(),
        value: match family.map(|family| family.kind) {
            Some(Kind::Counter) => Value::Counter(number),
            Some(Kind::Gauge) => Value::Gauge(number),
            _ => Value::Untyped(number),
        },
        is_stale: number.to_bits() == STALE.to_bits(),
    })
}

/// If `run` ends with a histogram or a summary, gives the points before it, and it as one point.
fn split_off_distribution<'a>(
    run: &'a [Point],
    families: &Families,
) -> Option<(&'a [Point], Point)> {
    let [before @ .., sum, count] = run else { return None };
    let (name, kind) = deriving_metric(&count.name, |name| Some(families.get(name)?.kind))?;
    let is_named = |point: &Point, suffix| {
        point.name.strip_prefix(name) == Some(suffix) && point.is_stale == count.is_stale
    };
    if !is_named(count, "_count") || !is_named(sum, "_sum") || sum.labels != count.labels {
        return None;
    }
    let (suffix, label) =
        if kind == Kind::Histogram { ("_bucket", "le") } else { ("", "quantile") };
    let placed = before.iter().rev().map_while(|point| {
        let (_, place) = point.labels.iter().find(|(name, _)| name == label)?;
        let others = point.labels.iter().filter(|(name, _)| name != label);
        let belongs = is_named(point, suffix) && others.eq(count.labels.iter());
        belongs.then_some((place.parse::<f64>().ok()?, untyped_value(point)?))
    });
    let mut points: Vec<_> = placed.collect();
    points.reverse();
    let others = &before[..before.len() - points.len()];

    let mut distribution =
        Distribution { count: untyped_value(count)?, sum: untyped_value(sum)?, points };
    let value = if kind == Kind::Histogram {
        distribution.points.pop_if(|(bound, _)| *bound == f64::INFINITY)?;
        Value::Histogram(distribution.into())
    } else {
        Value::Summary(distribution.into())
    };
    let help = families[name].help.clone();
    Some((others, Point { name: name.into(), help, value, ..count.clone() }))
}

fn untyped_value(point: &Point) -> Option<f64> {
    if let Value::Untyped(number) = point.value { Some(number) } else { None }
}
