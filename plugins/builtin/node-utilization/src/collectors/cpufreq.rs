//! Each CPU's frequency, its limits and its governor.

use super::devices::Survey;
use crate::sysfs::Pace::{self, EachCall, Never};
use crate::sysfs::{self, Series};

pub const OF_FIRST_CPU: &str = "/sys/devices/system/cpu/cpu0/cpufreq";

#[rustfmt::skip]
const FREQUENCIES: [(&str, Pace, &str, &str); 7] = [
    ("cpuinfo_cur_freq", EachCall, "node_cpu_frequency_hertz", "A CPU's frequency, as its hardware tells it."),
    ("cpuinfo_avg_freq", EachCall, "node_cpu_frequency_avg_hertz", "A CPU's mean frequency over the last moments."),
    ("cpuinfo_min_freq", Never, "node_cpu_frequency_min_hertz", "The lowest frequency that a CPU has."),
    ("cpuinfo_max_freq", Never, "node_cpu_frequency_max_hertz", "The highest frequency that a CPU has."),
    ("scaling_cur_freq", EachCall, "node_cpu_scaling_frequency_hertz", "A CPU's frequency, as the kernel knows it."),
    ("scaling_min_freq", Never, "node_cpu_scaling_frequency_min_hertz", "The lowest frequency that the governor may choose."),
    ("scaling_max_freq", Never, "node_cpu_scaling_frequency_max_hertz", "The highest frequency that the governor may choose."),
];

pub fn find(survey: &mut Survey) {
    let cpus = survey.online_cpus();
    let directories: Vec<_> =
        cpus.iter().map(|cpu| format!("/sys/devices/system/cpu/cpu{cpu}/cpufreq")).collect();
    let governors = survey.read(&directories, ["scaling_governor", "scaling_available_governors"]);
    for ((cpu, directory), [current, available]) in cpus.iter().zip(&directories).zip(governors) {
        let labels = sysfs::labels(&[("cpu", cpu)]);
        for (file, pace, name, help) in FREQUENCIES {
            survey.add(Series {
                pace,
                to_base_unit: |kilohertz| kilohertz * 1e3,
                may_be_refused: file == "cpuinfo_cur_freq",
                ..Series::new(sysfs::join(directory, file), &labels, name, help)
            });
        }
        for governor in available.split_ascii_whitespace().filter(|_| !current.is_empty()) {
            survey.add(Series::known(
                Some(f64::from(governor == current)),
                &sysfs::labels(&[("cpu", cpu), ("governor", governor)]),
                "node_cpu_scaling_governor",
                "1 for the governor that chooses a CPU's frequency.",
            ));
        }
    }
}
