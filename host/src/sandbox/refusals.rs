//! Tells both the operator and the guest of an access that is refused.

use super::bindings::host::IoError;
use super::sizes::{Size, SizeLimit};
use super::tenant::Scope;
use crate::grants::Grants;
use crate::journal::{Remedy, Terms};
use crate::text::untrusted;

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
    ) -> IoError {
        if is_granted(&self.configured_grants()) {
            return IoError::Denied("granted only to the source's new version".into());
        }
        let why =
            format!("not granted; add \"{}\" to the source's {key}", untrusted::line(&pattern));
        self.record(target, Remedy::Grant { key, pattern });
        IoError::Denied(why)
    }

    pub fn refuse_for_good(&self, target: &str, why: &'static str) -> IoError {
        self.record(target, Remedy::Never(why));
        IoError::Denied(why.into())
    }

    pub fn refuse_size(&self, target: &str, size: Size, limit: SizeLimit) -> IoError {
        self.refuse_as_too_large(target, limit.explain(size))
    }

    pub fn refuse_as_too_large(&self, target: &str, why: String) -> IoError {
        self.record(target, Remedy::Size(why));
        IoError::TooLarge
    }

    fn record(&self, target: &str, remedy: Remedy) {
        let terms = Terms { grants: self.grants.clone(), limits: self.limits };
        self.tenant.journal.refuse(target, remedy, terms);
    }
}
