//! Serves the `*.prom` files that scripts write, as node_exporter's textfile collector does.

mod config;
mod descriptions;
mod find;
mod repeats;
mod room;

use config::Config;
use descriptions::Descriptions;
use exposition::Family;
use gaugebox_sdk::{Call, Plugin, Report, Result, host};
use repeats::Repeats;
use room::Room;

const MTIME: &str = "node_textfile_mtime_seconds";
const SCRAPE_ERROR: &str = "node_textfile_scrape_error";

struct Textfile(Config);

/// What the files that were read so far mean for the next.
struct Earlier<'a> {
    descriptions: Descriptions,
    repeats: Repeats<'a>,
    room: Room,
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
        let mut earlier = Earlier {
            descriptions: Descriptions::default(),
            repeats: Repeats::default(),
            room: Room::new(self.0.max_series, paths.len() + 1),
        };
        let mut failed = Vec::new();
        for (path, info) in paths.iter().zip(host::stat_many(&paths)) {
            let added = info
                .map_err(Into::into)
                .and_then(|info| self.add_file(path, info.modified, &mut earlier, report));
            failed.extend(added.err().map(|error| (path, error)));
        }
        earlier.descriptions.send(report);

        if !failed.is_empty() {
            // A file that was removed since the listing is no fault. A dangling link is.
            let (remaining, errors_now) = find::files(&self.0.directory);
            if errors_now.len() <= errors.len() {
                failed.retain(|(path, _)| remaining.contains(path));
            }
        }
        errors.extend(failed.into_iter().map(|(_, error)| error));

        let help = "1 if a directory or a file could not be read, else 0.";
        report.record(&[]).gauge(SCRAPE_ERROR, help, f64::from(!errors.is_empty()));
        errors.into_iter().for_each(|error| report.warn(error));
        Ok(())
    }
}

impl Textfile {
    /// Adds all of its series that are new, or on an error none.
    fn add_file<'a>(
        &self,
        path: &'a str,
        modified: f64,
        Earlier { descriptions, repeats, room }: &mut Earlier<'a>,
        report: &mut Report,
    ) -> Result<()> {
        if self.0.max_age.is_some_and(|most| host::unix_seconds() - modified > most.as_secs_f64()) {
            report.warn(format!(
                "{path} is left out: it is older than max-age; is its script running?"
            ));
        } else {
            let bytes = host::read_bytes(path)?;
            let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
            let left = room.after_text(&text).ok_or_else(|| too_large(path))?;
            let mut families =
                exposition::parse(&text).map_err(|error| format!("{path}, {error}"))?;
            let left = left.after_series(&families).ok_or_else(|| too_large(path))?;
            descriptions.add(path, &families)?;
            repeats.remove(path, &mut families, report);
            families.iter().for_each(|family| add_family(family, report));
            *room = left;
        }
        // An old file keeps this one, which is what alerts on a dead script look at.
        let help = "When the file was last changed, in seconds since 1970.";
        report.record(&[("file", path)]).gauge(MTIME, help, modified.floor());
        Ok(())
    }
}

fn too_large(path: &str) -> String {
    format!(
        "{path} is left out, as the report has no room for it; if it should be so large, raise \
         config.max-series, and the source's max-series and memory"
    )
}

fn add_family(Family { name, series, .. }: &Family, report: &mut Report) {
    for (labels, value) in series {
        let labels: Vec<_> = labels.iter().map(|(name, value)| (&**name, &**value)).collect();
        relay::add(report, name, &labels, value);
    }
}

gaugebox_sdk::export!(Textfile);
