//! Memory errors, by controller, by chip-select row and by channel.

use super::devices::{Survey, number_after};
use crate::sysfs::{self, Labels, Series};

pub const DIRECTORY: &str = "/sys/devices/system/edac/mc";

/// The names and help of the counts of correctable and of uncorrectable errors.
type Metrics = [(&'static str, &'static str); 2];

const OF_CONTROLLER: Metrics = [
    ("node_edac_correctable_errors_total", "Memory errors that were corrected."),
    ("node_edac_uncorrectable_errors_total", "Memory errors that could not be corrected."),
];
const OF_ROW: Metrics = [
    ("node_edac_csrow_correctable_errors_total", "A row's errors that were corrected."),
    ("node_edac_csrow_uncorrectable_errors_total", "A row's errors that could not be corrected."),
];
const OF_CHANNEL: Metrics = [
    ("node_edac_channel_correctable_errors_total", "A channel's errors that were corrected."),
    ("node_edac_channel_uncorrectable_errors_total", "A channel's errors that were not."),
];

pub fn find(survey: &mut Survey) {
    for controller in survey.list_numbered(DIRECTORY, "mc") {
        let directory = format!("{DIRECTORY}/mc{controller}");
        let start = sysfs::join(&directory, "");
        let controller = ("controller", &*controller);
        add(survey, [&start, "_count"], &sysfs::labels(&[controller]), OF_CONTROLLER);
        let of_no_row = sysfs::labels(&[controller, ("csrow", "unknown")]);
        add(survey, [&start, "_noinfo_count"], &of_no_row, OF_ROW);
        for row in survey.list_numbered(&directory, "csrow") {
            add_row(survey, &format!("{directory}/csrow{row}"), [controller, ("csrow", &row)]);
        }
    }
}

fn add_row(survey: &mut Survey, directory: &str, row: [(&'static str, &str); 2]) {
    add(survey, [&sysfs::join(directory, ""), "_count"], &sysfs::labels(&row), OF_ROW);
    let files = survey.list(directory);
    let channels =
        files.iter().filter_map(|file| number_after(file.strip_suffix("_ce_count")?, "ch"));
    let start_of = |channel| format!("{directory}/ch{channel}_");
    let label_paths: Vec<_> = channels.clone().map(|one| start_of(one) + "dimm_label").collect();
    for (channel, label) in channels.zip(survey.read_permitted(&label_paths)) {
        let labels = [row, [("channel", channel), ("dimm_label", &dimm_label(&label))]];
        add(
            survey,
            [&start_of(channel), "_count"],
            &sysfs::labels(labels.as_flattened()),
            OF_CHANNEL,
        );
    }
}

/// `around` is what the path has before and after the kind of error.
fn add(survey: &mut Survey, around: [&str; 2], labels: &Labels, metrics: Metrics) {
    for (kind, (name, help)) in ["ce", "ue"].into_iter().zip(metrics) {
        survey.add(Series::new(around.join(kind), labels, name, help));
    }
}

/// node_exporter writes `mc#0csrow#1channel#2` as `mc0_csrow1_channel2`.
fn dimm_label(text: &str) -> String {
    let text = if text.is_empty() { "unknown" } else { text.trim_ascii() };
    text.replace('#', "").replace("csrow", "_csrow").replace("channel", "_channel")
}
