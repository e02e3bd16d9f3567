//! The figures that a NodeManager keeps of its cache.

use gaugebox_sdk::{Call, Report, Result};
use yarn::beans::{Bean, NODE_MANAGER};
use yarn::{Failure, FreshMeans, NodeManager, Visit};

use crate::cache_use::{self, CacheUse};

/// Hadoop's own ratios are whole percents, and 0 before any request, so they are not used.
const ATTRIBUTES: CacheUse<&str> = [
    "LocalizedCacheMissBytes",
    "LocalizedCacheHitBytes",
    "LocalizedCacheMissFiles",
    "LocalizedCacheHitFiles",
];

pub fn collect(
    node_manager: &NodeManager,
    means: &mut FreshMeans,
    call: &Call,
    report: &mut Report,
) -> Result<()> {
    let (bean, health) = node_manager.poll(call, read)?;
    health.report(report);
    let Some(bean) = bean else { return Ok(()) };
    let duration = &means.sift(vec![bean.stat("LocalizationDurationMillis", 1e3)])[0];
    cache_use::report(ATTRIBUTES.map(|name| bean.amount(name)), duration.count, report);
    report.record(&[]).gauge(
        "yarn_localization_mean_seconds",
        "Mean time that a container waited for its files, over the daemon's last interval.",
        duration.mean,
    );
    Ok(())
}

fn read(visit: &Visit) -> Result<Bean, Failure> {
    match visit.bean(NODE_MANAGER)? {
        Some(bean) if ATTRIBUTES.iter().any(|name| bean.has(name)) => Ok(bean),
        Some(_) => Err(Failure::Lacking(
            "`NodeManagerMetrics` has no `LocalizedCache` counters; \
             they came with Hadoop 2.10.1, 3.2.2 and 3.3.1"
                .into(),
        )),
        None => Err(NODE_MANAGER.missing("check that this is a NodeManager")),
    }
}
