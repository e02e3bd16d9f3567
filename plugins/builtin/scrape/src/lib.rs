//! Serves the metrics that applications publish as Prometheus text or OpenMetrics.
//!
//! Nothing is reported until every target has answered or timed out, so that the report does not
//! depend on which answers first.

mod fetch;
mod room;
mod series;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use exposition::Family;
use exposition::page::Page;
use gaugebox_sdk::http::Response;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use room::Room;
use serde::Deserialize;
use web::{Target, Targets, reply};

const UP: &str = "scrape_target_up";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Config {
    urls: Targets,
    /// A plugin is not told its source's own limit, past which the whole source would fail.
    #[serde(default = "room::usual_series")]
    max_series: usize,
}

struct Scrape {
    targets: Vec<Target>,
    max_series: usize,
}

/// Why a target has no series.
enum Fault {
    Down(String),
    /// The host would not ask it, which says nothing of the target.
    NotAsked(String),
}

/// By the target's place in `urls`.
type Faults = BTreeMap<usize, Fault>;

impl Plugin for Scrape {
    type Config = Config;

    fn new(Config { urls: Targets(targets), max_series }: Config) -> Result<Self> {
        for (index, target) in targets.iter().enumerate() {
            let why = match target {
                _ if !target.is_http() => {
                    "expected a URL such as \"http://127.0.0.1:9090/metrics\""
                }
                _ if target.has_login() => "a URL may hold no user or password; use `credentials`",
                _ => continue,
            };
            return Err(format!("config.urls[{index}]: {why}").into());
        }
        Ok(Self { targets, max_series })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let mut faults = Faults::new();
        let mut replies = Room::for_bytes(self.max_series);
        // The other half of the call's time is for reading the pages.
        for (index, reply) in fetch::all(&self.targets, call.timeout / 2) {
            match reply {
                Ok(reply) => {
                    let weight = room::weigh(reply.body(), &self.targets[index].name);
                    replies.add(index, weight, reply, &mut faults);
                }
                Err(fault) => drop(faults.insert(index, fault)),
            }
        }

        let replies = replies.into_kept();
        let mut pages = Room::for_series(self.max_series);
        for (&index, reply) in &replies {
            match read(reply) {
                Ok(page) => {
                    pages.add(index, relay::count_series(&page.families), page, &mut faults)
                }
                Err(fault) => drop(faults.insert(index, fault)),
            }
        }

        self.report_health(&faults, report);
        let served = pages.into_kept().into_iter().map(|(index, page)| {
            let target = &*self.targets[index].name;
            (target, take_families(target, page, report))
        });
        series::add_all(served.collect(), report);
        Ok(())
    }
}

impl Scrape {
    fn report_health(&self, faults: &Faults, report: &mut Report) {
        for (index, Target { name, .. }) in self.targets.iter().enumerate() {
            let (up, why) = match faults.get(&index) {
                None => (Some(1.0), None),
                Some(Fault::Down(why)) => (Some(0.0), Some(why)),
                Some(Fault::NotAsked(why)) => (None, Some(why)),
            };
            let help = "1 if the target's page was read and is served, else 0.";
            report.record(&[("target", name)]).gauge(UP, help, up);
            if let Some(why) = why {
                report.warn(format_args!("{name}: {why}"));
            }
        }
    }
}

fn read(reply: &Response) -> Result<Page<'_>, Fault> {
    let page = Page::parse(reply.body());
    // The parser's error would quote the body, and one that is no metrics may be secret.
    match page.families.is_empty() && page.bad_lines > 0 {
        true => Err(Fault::Down(fetch::not_metrics(&reply::describe_body(reply)))),
        false => Ok(page),
    }
}

/// Warns of what the page has that is not served.
fn take_families<'a>(target: &str, page: Page<'a>, report: &mut Report) -> Vec<Family<'a>> {
    let Page { mut families, bad_lines, first_error } = page;
    match (first_error, bad_lines) {
        (Some(error), 1) => report.warn(format_args!("{target}: left out {error}")),
        (Some(error), _) => report
            .warn(format_args!("{target}: left out {bad_lines} lines, the first being {error}")),
        _ if families.is_empty() => report.warn(format_args!("{target}: its page has no series")),
        _ => {}
    }
    if families.extract_if(.., |family| family.name == UP).count() > 0 {
        report.warn(format_args!("{target}: left out `{UP}`, as that name is this plugin's"));
    }
    families
}

gaugebox_sdk::export!(Scrape);
