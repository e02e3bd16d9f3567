//! The `blackbox` built-in on 50 targets of which 10 hang, under its default limits.

use crate::cpu::collections;
use crate::table::Table;
use crate::table::Target::AtLeast;
use support::*;

const CALLS: u64 = 7;
const TARGETS: usize = 50;
const HANGING: usize = 10;

pub fn with_hanging_targets(table: &mut Table) -> Option<()> {
    let origin = Origin::http();
    let url = |n| origin.url(format!("{n}/{}", if n < HANGING { "hang" } else { "" }));
    let targets: Vec<_> = (0..TARGETS).map(url).collect();
    let config = format!("[sources.blackbox]\ninterval = '5s'\nconfig.targets = {targets:?}");
    let machine = Machine::new(&config);
    let daemon = machine.start();

    let mut fewest = TARGETS;
    for call in 1..=CALLS {
        daemon.wait_for_source("blackbox", |source| collections(source) >= call);
        let metrics = daemon.metrics();
        let value = |name, n: usize| metrics.get(name, &[("target", &targets[n])]);
        let is_right = |&n: &usize| value("probe_success", n) == Some(f64::from(n >= HANGING));
        fewest = fewest.min((0..TARGETS).filter(is_right).count());
    }
    let what = "Of 50 `blackbox` targets, 10 hanging: the fewest that a call reported rightly";
    table.state(what, "", &[fewest as f64], AtLeast(TARGETS as f64));
    Some(())
}
