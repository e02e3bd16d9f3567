//! What the files say of each metric name: its type and its help.

use std::collections::HashMap;

use exposition::{Family, Value};
use gaugebox_sdk::{Report, Result};

use crate::{MTIME, SCRAPE_ERROR};

#[derive(Default)]
pub struct Descriptions(HashMap<String, Description>);

struct Description {
    kind: std::mem::Discriminant<Value>,
    help: String,
    files: Vec<String>,
}

impl Descriptions {
    /// Refuses a file that clashes with an earlier one, which the host could not name.
    pub fn add(&mut self, path: &str, families: &[Family]) -> Result<()> {
        let kind = |family: &Family| std::mem::discriminant(&family.series[0].1);
        for family @ Family { name, .. } in families {
            if [MTIME, SCRAPE_ERROR].contains(&&**name) {
                return Err(
                    format!("{path} has `{name}`, which is this plugin's; remove it").into()
                );
            }
            if let Some(known) = self.0.get(&**name).filter(|known| known.kind != kind(family)) {
                let other = &known.files[0];
                return Err(format!(
                    "{path} gives `{name}` another type than {other} does; give both the same TYPE line"
                )
                .into());
            }
        }
        for family in families {
            let new = || Description { kind: kind(family), help: String::new(), files: Vec::new() };
            let description = self.0.entry(family.name.to_string()).or_insert_with(new);
            description.files.push(path.into());
            if description.help.is_empty() {
                description.help = family.help.to_string();
            }
        }
        Ok(())
    }

    pub fn send(self, report: &mut Report) {
        for (name, Description { help, files, .. }) in self.0 {
            match help.is_empty() {
                true => report.describe(&name, &format!("Metric read from {}", files.join(", "))),
                false => report.describe(&name, &help),
            }
        }
    }
}
