//! Grants of environment variables.

use super::expand::expand;
use super::{Context, Grant};
use crate::model::text::secret_names::is_secret_name;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VariableGrants {
    pub names: Vec<String>,
}

impl Grant for VariableGrants {
    fn resolve(patterns: &[String], context: &Context) -> Result<Self, String> {
        let names = expand(patterns, context.config)?;
        match names.iter().any(|name| name.is_empty() || name.contains(['=', '*', '\0'])) {
            true => Err("expected whole names of environment variables, such as \"TZ\"".into()),
            false => Ok(Self { names }),
        }
    }

    fn patterns(&self) -> Vec<String> {
        self.names.clone()
    }

    fn covers(&self, pattern: &str) -> bool {
        self.names.iter().any(|name| name == pattern)
    }

    fn caution(name: &str) -> Option<&'static str> {
        (is_secret_name(name) || name.ends_with("KEY")).then_some("it is named like a secret")
    }
}
