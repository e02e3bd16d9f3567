//! Any bytes give an error on one of their lines, or families that survive being written and read.
//! `tests/fuzz.sh` runs it.
#![no_main]

mod support;

use exposition::{Family, Value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match exposition::parse(&text) {
        Err(error) => assert!((1..=text.split(['\n', '\r']).count()).contains(&error.line)),
        Ok(families) if families.iter().all(|family| is_unambiguous(family, &families)) => {
            support::assert_reads_as(&support::write(&families, || ""), &families);
        }
        Ok(_) => {}
    }
});

/// The host drops the rest: a name that another family derives, and points that have no order.
fn is_unambiguous(family: &Family, all: &[Family]) -> bool {
    let derives = |other: &Family| {
        matches!(other.name.strip_prefix(&*family.name), Some("_bucket" | "_sum" | "_count"))
    };
    family.series.iter().all(|(_, value)| match value {
        Value::Histogram(distribution) | Value::Summary(distribution) => {
            let places = distribution.points.iter().map(|&(place, _)| place);
            places.chain([f64::INFINITY]).is_sorted_by(|a, b| a < b) && !all.iter().any(derives)
        }
        _ => true,
    })
}
