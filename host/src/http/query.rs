//! Reads a filter from a query string.

use axum::extract::Query;
use axum::http::{StatusCode, Uri};

use super::ApiError;
use crate::globs::Globs;
use crate::snapshot::Filter;
use crate::untrusted;

/// Globs are compiled, so their size is bounded.
const MAX_QUERY_BYTES: usize = 8192;

pub fn filter(uri: &Uri) -> Result<Filter, ApiError> {
    parse(uri).map_err(|why| ApiError::new(StatusCode::BAD_REQUEST, untrusted::line(&why)))
}

fn parse(uri: &Uri) -> Result<Filter, String> {
    let mut filter = Filter::default();
    match uri.query() {
        None => return Ok(filter),
        Some(query) if query.len() > MAX_QUERY_BYTES => {
            return Err(format!("the query is over {MAX_QUERY_BYTES} bytes; use fewer filters"));
        }
        Some(_) => {}
    }
    let Query(pairs): Query<Vec<(String, String)>> =
        Query::try_from_uri(uri).map_err(|why| why.body_text())?;
    let mut metrics = Vec::new();
    for (key, value) in pairs {
        match &*key {
            "source" | "metric" if value.is_empty() => {
                return Err(format!("{key}= is empty; give it a value, or leave it out"));
            }
            "source" => filter.sources.extend(value.split(',').map(|name| name.trim().to_owned())),
            "metric" => metrics.push(value),
            "label" => {
                let (name, value) = value
                    .split_once('=')
                    .ok_or("label= takes KEY=VALUE, as in ?label=device=sda")?;
                filter.labels.entry(name.into()).or_default().push(value.into());
            }
            _ => {
                return Err(format!(
                    "there is no filter `{key}`; use source=a,b, metric=GLOB or label=KEY=VALUE"
                ));
            }
        }
    }
    filter.metrics = Globs::new(metrics).map_err(|why| format!("metric=: {why}"))?;
    Ok(filter)
}
