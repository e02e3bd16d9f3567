//! Hadoop's timing statistics, which it spreads over several attributes of a bean.

use gaugebox_sdk::host;

use crate::CACHE_SECONDS;
use crate::beans::Bean;

/// How often something was done, and how many seconds it took.
#[derive(Clone, Debug)]
pub struct Stat {
    /// What its attributes start with.
    pub name: String,
    pub count: Option<f64>,
    /// The mean over the daemon's last interval.
    pub mean: Option<f64>,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Bean {
    /// Every statistic of the bean, whose times are in `1 / per_second` seconds.
    pub fn stats(&self, per_second: f64) -> impl Iterator<Item = Stat> {
        let names = self.attributes().filter_map(|attribute| attribute.strip_suffix("AvgTime"));
        names.map(move |name| self.stat(name, per_second))
    }

    pub fn stat(&self, name: &str, per_second: f64) -> Stat {
        let read = |suffix| self.amount(&[name, suffix].concat());
        let count = read("NumOps");
        let seconds = |time: Option<f64>| Some(time.filter(|_| count != Some(0.0))? / per_second);
        // The extremes start at a float's largest and smallest positive values. So the max is
        // still at its start if every sample was 0.
        let min = read("MinTime").filter(|&min| min < 3.4e38);
        let max = read("MaxTime").and_then(|max| match max < 1.5e-45 {
            true => count.map(|_| 0.0),
            false => Some(max),
        });
        // Where the interval's samples are not counted, a mean of 0 may stand for none.
        let mean = read("AvgTime").filter(|&mean| read("INumOps").unwrap_or(mean) > 0.0);
        Stat { name: name.into(), count, mean: seconds(mean), min: seconds(min), max: seconds(max) }
    }
}

/// `UpdateThreadRun` gives `update_thread_run`, and `NodeHBInterval` gives `node_hb_interval`.
pub fn snake_case(attribute: &str) -> String {
    let letters: Vec<char> = attribute.chars().collect();
    let is_lower = |at: usize| letters.get(at).is_some_and(char::is_ascii_lowercase);
    let mut name = String::new();
    for (at, letter) in letters.iter().enumerate() {
        if at > 0 && letter.is_ascii_uppercase() && (is_lower(at - 1) || is_lower(at + 1)) {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// Withholds the mean of an interval in which nothing was done. Hadoop gives 0 for it, or before
/// 3.4 the mean of the last busy interval.
#[derive(Default)]
pub struct FreshMeans {
    last: Vec<Stat>,
    /// When the last reply came, if it had news.
    news_at: Option<f64>,
}

impl FreshMeans {
    pub fn sift(&mut self, mut stats: Vec<Stat>) -> &[Stat] {
        let now = host::monotonic_seconds();
        let stands_still = |stat: &Stat| {
            let is_same = |last: &Stat| last.name == stat.name && last.count == stat.count;
            stat.count.is_some() && self.last.iter().any(is_same)
        };
        let has_news = !stats.iter().all(stands_still);
        // At the default interval every other reply is the daemon's cached copy of the one before.
        // That says nothing of a new interval, and would make the means come and go.
        let may_be_cached = !has_news
            && stats.len() == self.last.len()
            && self.news_at.is_some_and(|then| now - then < CACHE_SECONDS as f64 + 0.5);
        self.news_at = has_news.then_some(now);
        if !may_be_cached {
            for stat in stats.iter_mut().filter(|stat| stands_still(stat)) {
                stat.mean = None;
            }
            self.last = stats;
        }
        &self.last
    }
}
