//! Reads a JSON page, and reports the values that the config's paths pick from it.

mod budget;
mod config;
mod document;
mod health;
mod items;
mod label;
mod metric;
mod path;
mod picker;
mod series;
#[cfg(test)]
mod tests;

use gaugebox_sdk::http::Request;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use web::{Target, reply, urls};

use budget::Budget;
use config::Config;
use health::Trust;
use metric::Metric;
use series::SeriesSet;

struct Json {
    target: Target,
    metrics: Vec<Metric>,
}

gaugebox_sdk::export!(Json);

impl Plugin for Json {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        config.check()?;
        Ok(Self { target: Target::new(&config.url), metrics: config.metrics })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let mut budget = Budget::new(call.timeout);
        let get = |url: &str| Request::get(url).header("Accept", "application/json").send();
        let mut response = get(&self.target.url)?;
        if let Some(url) = urls::redirect_within(&self.target.url, &response) {
            response = get(&url)?;
        }
        let status = response.status();
        let about_target = |why: String| format!("{}: {why}", self.target.name);
        let bad_status = about_target(reply::explain_status(&response));
        let is_success = matches!(status, 200..=299);
        if !is_success && !health::may_tell_of_ill_health(status) {
            return Err(bad_status.into());
        }

        let description = reply::describe_body(&response);
        let document = match document::parse(response.into_body(), &mut budget) {
            Ok(document) => document,
            Err(fault) if is_success => {
                return Err(about_target(fault.explain(&description)).into());
            }
            Err(_) => return Err(bad_status.into()),
        };
        let trust = if is_success { Trust::Everything } else { Trust::of_failed_page(&document) };

        let mut series = SeriesSet::default();
        for metric in &self.metrics {
            if let Some(help) = &metric.help {
                report.describe(&metric.name, help);
            }
            for problem in picker::pick(metric, &document, trust, &mut budget, &mut series) {
                report.warn(format!("{}: {problem}", metric.name));
            }
        }
        if trust == Trust::StatesOnly && series.is_empty() {
            return Err(bad_status.into());
        }
        // The report takes its place in memory.
        drop(document);
        series.report(report);
        Ok(())
    }
}
