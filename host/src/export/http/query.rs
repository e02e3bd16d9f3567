//! Reads a filter or a search from a query string.

use axum::extract::Query;
use axum::http::{StatusCode, Uri};
use utoipa::IntoParams;
use utoipa::openapi::{Array, Object, Type};

use super::ApiError;
use crate::export::formats::search::{MAX_MATCHES, Sort};
use crate::model::text::globs::Globs;
use crate::model::text::untrusted;
use crate::snapshot::Filter;

/// Globs are compiled, so their size is bounded.
const MAX_QUERY_BYTES: usize = 8192;
const MAX_SEARCH_CHARS: usize = 1000;

/// A series must pass each kind of filter, and a repeated one gives alternatives.
#[derive(Default, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FilterQuery {
    /// Sources' names, with commas between them.
    #[param(required = false, schema_with = sources)]
    source: Vec<String>,
    /// A glob over metric names.
    #[param(required = false, schema_with = globs)]
    metric: Vec<String>,
    /// `KEY=VALUE`. An empty value selects the records without that label.
    #[param(required = false, schema_with = labels)]
    label: Vec<String>,
}

fn sources() -> Array {
    texts(r"[\s\S]")
}

/// Of ranges it knows only the usual ones, as no pattern can tell `a-c` from `c-a`.
fn globs() -> Array {
    let atom = r"[^\\\[{}]|\\[\s\S]|\[[!^]?([^\]!^-]|0-9|a-z|A-Z)+\]";
    texts(&format!(r"^({atom}|\{{({atom})*\}})+$"))
}

fn labels() -> Array {
    texts("=")
}

fn texts(pattern: &str) -> Array {
    Array::new(Object::builder().schema_type(Type::String).pattern(Some(pattern)))
}

#[derive(serde::Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SearchQuery {
    #[param(required = false, schema_with = words_or_selector)]
    pub q: String,
    #[param(inline, nullable = false)]
    pub sort: Option<Sort>,
    /// The most matches to give.
    #[param(maximum = 10_000, default = 50)]
    pub limit: usize,
}

/// Of regular expressions it knows only the plainest, as no pattern can tell all that are valid.
fn words_or_selector() -> Object {
    let name = "[a-zA-Z_:][a-zA-Z0-9_:]*";
    let words = format!(r"(?![ \t\n\f\r]*({name}[ \t\n\f\r]*\{{|\{{[\s\S]*[=~]))");
    let matcher = format!(r#"{name}(!?="[^"\\]*"|[=!]~"([a-z0-9|]|\.\*?)*")"#);
    let selector = format!(r"{name}\{{\}}|({name})?\{{{matcher}(,{matcher})*\}}");
    let description = "A Prometheus selector, with its braces. Or words, of which each must occur, \
                       in any case, in the metric's name, its source's, or `label=value`.";
    Object::builder()
        .schema_type(Type::String)
        .description(Some(description))
        .max_length(Some(MAX_SEARCH_CHARS))
        .pattern(Some(format!("^({words}|({selector})$)")))
        .build()
}

impl Default for SearchQuery {
    fn default() -> Self {
        Self { q: String::new(), sort: None, limit: 50 }
    }
}

pub fn search(uri: &Uri) -> Result<SearchQuery, ApiError> {
    let usage = "use q=WORDS or q=SELECTOR, sort=value or sort=rate, and limit=NUMBER";
    let Query::<SearchQuery>(search) = Query::try_from_uri(uri)
        .map_err(|why| bad_request(format!("{}; {usage}", why.body_text())))?;
    if search.q.chars().count() > MAX_SEARCH_CHARS {
        Err(bad_request(format!("q= is over {MAX_SEARCH_CHARS} characters; shorten it")))
    } else if search.limit > MAX_MATCHES {
        Err(bad_request(format!("limit= is over {MAX_MATCHES}; /v1/snapshot gives everything")))
    } else {
        Ok(search)
    }
}

pub fn bad_request(why: String) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, untrusted::line(&why))
}

impl FilterQuery {
    pub fn parse(uri: &Uri) -> Result<Self, ApiError> {
        Self::read(uri).map_err(bad_request)
    }

    pub fn is_empty(&self) -> bool {
        self.source.is_empty() && self.metric.is_empty() && self.label.is_empty()
    }

    pub fn sources_only(&self) -> Filter {
        let names = self.source.iter().flat_map(|names| names.split(','));
        Filter { sources: names.map(|name| name.trim().to_owned()).collect(), ..Filter::default() }
    }

    pub fn compile(self) -> Result<Filter, ApiError> {
        self.into_filter().map_err(bad_request)
    }

    fn read(uri: &Uri) -> Result<Self, String> {
        if uri.query().is_some_and(|query| query.len() > MAX_QUERY_BYTES) {
            return Err(format!("the query is over {MAX_QUERY_BYTES} bytes; use fewer filters"));
        }
        let Query(pairs): Query<Vec<(String, String)>> =
            Query::try_from_uri(uri).map_err(|why| why.body_text())?;
        let mut query = Self::default();
        for (key, value) in pairs {
            match &*key {
                "source" | "metric" if value.is_empty() => {
                    return Err(format!("{key}= is empty; give it a value, or leave it out"));
                }
                "source" => query.source.push(value),
                "metric" => query.metric.push(value),
                "label" => query.label.push(value),
                _ => {
                    return Err(format!(
                        "there is no filter `{key}`; use source=a,b, metric=GLOB or label=KEY=VALUE"
                    ));
                }
            }
        }
        Ok(query)
    }

    fn into_filter(self) -> Result<Filter, String> {
        let mut filter = self.sources_only();
        for label in &self.label {
            let (name, value) =
                label.split_once('=').ok_or("label= takes KEY=VALUE, as in ?label=device=sda")?;
            filter.labels.entry(name.into()).or_default().push(value.into());
        }
        if !self.metric.is_empty() {
            filter.metrics = Globs::new(self.metric).map_err(|why| format!("metric=: {why}"))?;
        }
        Ok(filter)
    }
}
