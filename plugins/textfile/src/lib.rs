//! Serves the `*.prom` files that scripts write, as node_exporter's textfile collector does.

mod config;
mod find;

use std::collections::HashMap;

use config::Config;
use exposition::{Family, Value};
use gaugebox_sdk::host::{self, ErrorKind};
use gaugebox_sdk::{Call, Plugin, Report, Result};

const MTIME: &str = "node_textfile_mtime_seconds";
const SCRAPE_ERROR: &str = "node_textfile_scrape_error";

struct Textfile(Config);

/// What the files say of each metric name.
#[derive(Default)]
struct Descriptions(HashMap<String, Description>);

struct Description {
    kind: std::mem::Discriminant<Value>,
    help: String,
    files: Vec<String>,
}

impl Plugin for Textfile {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        Ok(Self(config))
    }

    fn collect(&mut self, _: &Call, report: &mut Report) -> Result<()> {
        if self.0.directory.is_empty() {
            return Ok(());
        }
        let (paths, mut errors) = find::files(&self.0.directory);
        let mut descriptions = Descriptions::default();
        for (path, info) in paths.iter().zip(host::stat_many(&paths)) {
            let added = info
                .map_err(Into::into)
                .and_then(|info| self.add_file(path, info.modified, &mut descriptions, report));
            // A script may remove its file at any time.
            errors.extend(added.err().filter(|error| !is_not_found(error)));
        }
        descriptions.send(report);

        let help = "1 if a directory or a file could not be read, else 0.";
        report.record(&[]).gauge(SCRAPE_ERROR, help, f64::from(!errors.is_empty()));
        errors.into_iter().for_each(|error| report.warn(error));
        Ok(())
    }
}

impl Textfile {
    /// Adds all of it, or none.
    fn add_file(
        &self,
        path: &str,
        modified: f64,
        descriptions: &mut Descriptions,
        report: &mut Report,
    ) -> Result<()> {
        if self.0.max_age.is_some_and(|most| host::unix_seconds() - modified > most.as_secs_f64()) {
            report.warn(format!(
                "{path} is left out: it is older than max-age; is its script running?"
            ));
        } else {
            let (text, most) = (host::read(path)?, self.0.max_file_series);
            // Counted first, as parsing a runaway script's file could take all of the memory.
            let lines = text.lines().map(str::trim_start);
            if lines.filter(|line| !line.is_empty() && !line.starts_with('#')).count() > most {
                let fix = "if it should, raise config.max-file-series";
                return Err(format!("{path} has over {most} series; {fix}").into());
            }
            let families = exposition::parse(&text).map_err(|error| format!("{path}, {error}"))?;
            descriptions.add(path, &families)?;
            families.iter().for_each(|family| add_family(family, report));
        }
        // An old file keeps this one, which is what alerts on a dead script look at.
        let help = "When the file was last changed, in seconds since 1970.";
        report.record(&[("file", path)]).gauge(MTIME, help, modified.floor());
        Ok(())
    }
}

fn is_not_found(error: &gaugebox_sdk::Error) -> bool {
    error.downcast_ref::<host::Error>().is_some_and(|it| it.kind() == ErrorKind::NotFound)
}

fn add_family(Family { name, series, .. }: &Family, report: &mut Report) {
    for (labels, value) in series {
        let labels: Vec<_> = labels.iter().map(|(name, value)| (*name, &**value)).collect();
        let mut record = report.record(&labels);
        match value {
            Value::Counter(value) => record.counter(name, "", *value),
            Value::Gauge(value) => record.gauge(name, "", *value),
            Value::Untyped(value) => record.untyped(name, "", *value),
            Value::Histogram(it) => record.buckets(name, "", it.count, it.sum, &it.points),
            Value::Summary(it) => record.summary(name, "", it.count, it.sum, &it.points),
        };
    }
}

impl Descriptions {
    /// Refuses a file that clashes with an earlier one, which the host could not name.
    fn add(&mut self, path: &str, families: &[Family]) -> Result<()> {
        let kind = |family: &Family| std::mem::discriminant(&family.series[0].1);
        for family @ Family { name, .. } in families {
            if [MTIME, SCRAPE_ERROR].contains(name) {
                return Err(
                    format!("{path} has `{name}`, which is this plugin's; remove it").into()
                );
            }
            if let Some(known) = self.0.get(*name).filter(|known| known.kind != kind(family)) {
                let other = &known.files[0];
                return Err(format!(
                    "{path} gives `{name}` another type than {other} does; give both the same TYPE line"
                )
                .into());
            }
        }
        for family in families {
            let new = || Description { kind: kind(family), help: String::new(), files: Vec::new() };
            let description = self.0.entry(family.name.into()).or_insert_with(new);
            description.files.push(path.into());
            if description.help.is_empty() {
                description.help = family.help.to_string();
            }
        }
        Ok(())
    }

    fn send(self, report: &mut Report) {
        for (name, Description { help, files, .. }) in self.0 {
            match help.is_empty() {
                true => report.describe(&name, &format!("Metric read from {}", files.join(", "))),
                false => report.describe(&name, &help),
            }
        }
    }
}

gaugebox_sdk::export!(Textfile);
