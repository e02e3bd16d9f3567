//! Tells both the operator and the guest of an access that is refused.

use super::Scope;
use super::sizes::{Size, SizeLimit};
use crate::config::grants::Grants;
use crate::config::grants::credentials::Credential;
use crate::model::journal::Remedy;
use crate::model::text::untrusted;
use crate::sandbox::error::AccessError;
use crate::sandbox::recording::NOT_RECORDED;

impl Scope {
    /// Refuses an access unless it `is_granted`. `describe` gives what was asked for, and the
    /// pattern under `key` that would allow it.
    pub fn require(
        &self,
        key: &'static str,
        is_granted: impl Fn(&Grants) -> bool,
        describe: impl FnOnce() -> (String, String),
    ) -> Result<(), AccessError> {
        if self.allows(&is_granted) {
            return Ok(());
        }
        let (target, pattern) = describe();
        Err(self.refuse(&target, key, pattern, is_granted))
    }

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
        // A replay has no grants, and none would help it.
        if self.source.recorder.as_ref().is_some_and(|recorder| recorder.is_playing()) {
            return self.refuse_for_good(target, NOT_RECORDED);
        }
        if is_granted(&self.configured_grants()) {
            return AccessError::Denied("granted only to the source's new version".into());
        }
        // A secret could not be found in it once it is cut short.
        let shown = untrusted::line(&self.source.journal.redact(&pattern));
        let why = format!("not granted; add \"{shown}\" to the source's {key}");
        self.record(target, Remedy::Grant { key, pattern });
        AccessError::Denied(why)
    }

    /// Without its `ca-file`, a connection would trust more than it was meant to.
    pub fn check_credentials(&self, target: &str, used: &[Credential]) -> Result<(), AccessError> {
        let why = "its credentials have changed, and only the source's new version gets them";
        match self.allows(|grants| used.iter().all(|one| grants.credentials.contains(one))) {
            true => Ok(()),
            false => Err(self.refuse_for_good(target, why)),
        }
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
