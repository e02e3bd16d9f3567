//! The figures that a ResourceManager's scheduler keeps of itself.

use gaugebox_sdk::{Call, Report, Result};
use yarn::{Failure, FreshMeans, ResourceManagers, Stat, Visit, beans};

pub fn collect(
    managers: &mut ResourceManagers,
    means: &mut FreshMeans,
    call: &Call,
    report: &mut Report,
) -> Result<()> {
    let (stats, health) = managers.poll(call, read)?;
    health.report(report);
    let Some(stats) = stats else { return Ok(()) };
    for stat in means.sift(stats) {
        report
            .record(&[("op", &op_name(&stat.name))])
            .counter("yarn_scheduler_ops_total", "Times that the operation ran.", stat.count)
            .gauge(
                "yarn_scheduler_op_mean_seconds",
                "Mean time of the operation, over the daemon's last interval.",
                stat.mean,
            )
            .gauge("yarn_scheduler_op_min_seconds", "Least time that it ever took.", stat.min)
            .gauge("yarn_scheduler_op_max_seconds", "Most time that it ever took.", stat.max);
    }
    Ok(())
}

fn read(visit: &Visit) -> Result<Vec<Stat>, Failure> {
    let stats: Vec<Stat> = if let Some(fair) = visit.bean(beans::FAIR_SCHEDULER)? {
        fair.stats(1e3).collect()
    } else if let Some(capacity) = visit.bean(beans::CAPACITY_SCHEDULER)? {
        capacity.stats(1e9).collect()
    } else {
        Vec::new()
    };
    if stats.is_empty() {
        return Err(Failure::Lacking(
            "/jmx has no timings in a bean `FSOpDurations` or `CapacitySchedulerMetrics`. They \
             need Hadoop 2.6 with the FairScheduler, or 2.10.1 or 3.1.1 with the \
             CapacityScheduler. A FairScheduler that went standby and back has none until its \
             ResourceManager restarts"
                .into(),
        ));
    }
    Ok(stats)
}

pub fn op_name(attribute: &str) -> String {
    // The FairScheduler's name for what is `NodeUpdate` elsewhere.
    yarn::snake_case(if attribute == "NodeUpdateCall" { "NodeUpdate" } else { attribute })
}
