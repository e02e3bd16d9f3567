//! The totals and ratios that both inputs give.

use gaugebox_sdk::Report;

/// In the order of `$LOCALIZATION_COUNTERS`: bytes missed, bytes hit, files missed, files hit.
pub type CacheUse<T = f64> = [T; 4];

pub fn report(cache_use: CacheUse<Option<f64>>, localizations: Option<f64>, report: &mut Report) {
    let [miss_bytes, hit_bytes, miss_files, hit_files] = cache_use;
    for (result, bytes, files) in [("hit", hit_bytes, hit_files), ("miss", miss_bytes, miss_files)]
    {
        report
            .record(&[("result", result)])
            .counter("yarn_localized_bytes_total", "Bytes that containers asked for.", bytes)
            .counter("yarn_localized_files_total", "Files that containers asked for.", files);
    }
    report
        .record(&[])
        .gauge(
            "yarn_localized_bytes_hit_ratio",
            "Part of all those bytes that was already in the cache.",
            hit_ratio(hit_bytes, miss_bytes),
        )
        .gauge(
            "yarn_localized_files_hit_ratio",
            "Part of all those files that was already in the cache.",
            hit_ratio(hit_files, miss_files),
        )
        .counter("yarn_localizations_total", "Containers that got their files.", localizations);
}

fn hit_ratio(hit: Option<f64>, miss: Option<f64>) -> Option<f64> {
    let (hit, all) = (hit?, hit? + miss?);
    (all > 0.0).then(|| hit / all)
}
