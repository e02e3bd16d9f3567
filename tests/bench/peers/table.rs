//! The results, printed as a Markdown table while they come in.

use std::fs;

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// The row only informs.
    Unset,
}

pub struct Table {
    misses: usize,
}

impl Table {
    pub fn start() -> Self {
        let cpus = fs::read_to_string("/proc/cpuinfo").unwrap();
        let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let cores = std::thread::available_parallelism().unwrap();
        let uname = rustix::system::uname();
        let model = model.map_or(uname.machine().to_str().unwrap(), |(_, name)| name.trim());
        println!("{cores} cores of {model}, Linux {}.", uname.release().to_str().unwrap());
        println!("Each figure is the median of its rounds, with their range.\n");
        println!("| | gaugebox | beside | ratio | target |\n|---|---|---|---|---|");
        Self { misses: 0 }
    }

    /// A row whose target is for the ratio of the medians.
    pub fn compare(&mut self, what: &str, unit: &str, [ours, theirs]: [&[f64]; 2], target: Target) {
        let ratio = median(ours) / median(theirs);
        let ours = describe(ours, unit);
        let theirs = describe(theirs, unit);
        println!("| {what} | {ours} | {theirs} | {ratio:.2} | {} |", self.judge(ratio, target));
    }

    /// A row whose target is for its own median.
    pub fn state(&mut self, what: &str, unit: &str, ours: &[f64], target: Target) {
        let verdict = self.judge(median(ours), target);
        println!("| {what} | {} | | | {verdict} |", describe(ours, unit));
    }

    fn judge(&mut self, value: f64, target: Target) -> String {
        let (holds, text) = match target {
            Target::AtMost(most) => (value <= most, format!("≤ {most}")),
            Target::AtLeast(least) => (value >= least, format!("≥ {least}")),
            Target::Unset => (true, String::new()),
        };
        self.misses += usize::from(!holds);
        if holds { text } else { format!("{text}, **missed**") }
    }

    pub fn all_hold(&self) -> bool {
        self.misses == 0
    }
}

/// The value that this part of them do not exceed.
pub fn quantile(values: &[f64], rank: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * rank).round() as usize]
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

fn describe(values: &[f64], unit: &str) -> String {
    let [least, median, most] = [0.0, 0.5, 1.0].map(|rank| quantile(values, rank));
    if values.len() == 1 {
        return format!("{median}{unit}");
    }
    let digits = [100.0, 10.0, 0.1].into_iter().filter(|&bound| median < bound).count();
    format!("{median:.digits$}{unit} ({least:.digits$} to {most:.digits$})")
}
