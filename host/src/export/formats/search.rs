//! The first few metrics that match some words, so that a page need not fetch them all.

use serde::Serialize;
use utoipa::ToSchema;

use super::json::Metric;
use super::timestamp;
use crate::model::report::Labels;
use crate::snapshot::Snapshot;

#[derive(Serialize, ToSchema)]
pub struct Found<'a> {
    /// How many match, given or not. A histogram or a summary is one.
    total: usize,
    matches: Vec<Match<'a>>,
}

#[derive(Serialize, ToSchema)]
struct Match<'a> {
    /// Null for the host's own metrics.
    source: Option<&'a str>,
    name: &'a str,
    help: Option<&'a str>,
    #[schema(value_type = BTreeMap<String, String>)]
    labels: &'a Labels,
    finished: bool,
    #[schema(format = DateTime)]
    collected_at: Option<String>,
    metric: Metric,
}

pub fn find<'a>(snapshot: &'a Snapshot, query: &str, limit: usize) -> Found<'a> {
    let query = query.to_lowercase();
    let mut members = snapshot.arrangement.groups.concat();
    members.sort_by_key(|&member| &snapshot.family(member).name);

    let mut found = Found { total: 0, matches: Vec::new() };
    for member in members {
        let view = &snapshot.views[member.view];
        let family = snapshot.family(member);
        let source = view.source.map(|source| &*snapshot.sources[source].state);
        let names =
            format!("{} {}", family.name.to_lowercase(), source.map_or("", |state| state.name()));
        let in_labels: Vec<_> =
            query.split_whitespace().filter(|word| !names.contains(word)).collect();
        for sample in family.samples.clone().filter(|&sample| view.serves(sample)) {
            let labels = view.layout().labels_of(sample);
            if !in_labels.is_empty() {
                let text = labels.as_text().to_lowercase();
                if !in_labels.iter().all(|word| text.contains(word)) {
                    continue;
                }
            }
            found.total += 1;
            if found.matches.len() < limit {
                found.matches.push(Match {
                    source: source.map(|state| state.name()),
                    name: &family.name,
                    help: family.help.as_deref(),
                    labels,
                    finished: view.finished,
                    collected_at: source.and_then(|state| state.collected_at).map(timestamp),
                    metric: Metric::from(&view.part.report.values[sample]),
                });
            }
        }
    }
    found
}
