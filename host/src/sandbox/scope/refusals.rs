//! Tells both the operator and the guest of an access that is refused.

use super::Scope;
use super::sizes::{Size, SizeLimit};
use crate::config::grants::Grants;
use crate::model::journal::Remedy;
use crate::model::text::untrusted;
use crate::sandbox::error::AccessError;

impl Scope {
    /// Says that `pattern`, under `key`, would allow `target`. An instance that is about to be
    /// replaced is still refused what the config has granted since, which `is_granted` tells, and
    /// the operator has nothing to do about that.
    pub fn refuse(
        &self,
        target: &str,
        key: &'static str,
        pattern: String,
        is_granted: impl Fn(&Grants) -> bool,
    ) -> AccessError {
        if is_granted(&self.configured_grants()) {
            return AccessError::Denied("granted only to the source's new version".into());
        }
        let why =
            format!("not granted; add \"{}\" to the source's {key}", untrusted::line(&pattern));
        self.record(target, Remedy::Grant { key, pattern });
        AccessError::Denied(why)
    }

    pub fn refuse_for_good(&self, target: &str, why: &'static str) -> AccessError {
        self.record(target, Remedy::Never(why));
        AccessError::Denied(why.into())
    }

    pub fn refuse_size(&self, target: &str, size: Size, limit: SizeLimit) -> AccessError {
        self.refuse_as_too_large(target, limit.explain(size))
    }

    pub fn refuse_as_too_large(&self, target: &str, why: String) -> AccessError {
        self.record(target, Remedy::Size(why));
        AccessError::TooLarge
    }

    fn record(&self, target: &str, remedy: Remedy) {
        self.source.journal.refuse(target, remedy, self.terms);
    }
}
