//! What would have to be added to a source's config, to give its plugin all that it asks for.

use serde_json::Value as Json;

use super::requests::RequestedSetting;
use super::{Ask, Manifest};
use crate::config::SourceSpec;
use crate::config::grants::expand::{self, PluginConfig};
use crate::config::grants::{Context, Grants};
use crate::model::text::untrusted;

#[derive(Debug, Default, PartialEq)]
pub struct Offer {
    /// The patterns to add, as the manifest writes them.
    pub grants: Vec<(&'static str, String)>,
    pub settings: Vec<(&'static str, Json)>,
    /// The defaults that those patterns name. They count only once they stand in the config.
    pub defaults: PluginConfig,
    /// The required keys that are not set, each with its type and help.
    pub missing: Vec<(String, String)>,
    /// What the plugin lacks as things are.
    pub unmet: Vec<Ask>,
    /// What else is offered: grants that wait for a config value, and limits below those in force.
    pub optional: Vec<Ask>,
}

impl Offer {
    pub fn new(manifest: &Manifest, spec: &SourceSpec) -> Self {
        Self::without_declined(manifest, spec, |_, _| false)
    }

    /// `was_granted` says whether a key once had a pattern or a value. If it is gone, the operator
    /// has taken it out, and it is not offered again.
    pub fn without_declined(
        manifest: &Manifest,
        spec: &SourceSpec,
        was_granted: impl Fn(&str, &Json) -> bool,
    ) -> Self {
        let mut offer = Self::default();
        for (key, pattern) in &manifest.requests.grants {
            if spec.amendment.has_pattern(key, pattern)
                || !was_granted(key, &pattern.as_str().into())
            {
                offer.add_grant(key, pattern, manifest, spec);
            }
        }
        for asked in &manifest.requests.settings {
            if !spec.amendment.set_keys.contains(asked.key())
                && !was_granted(asked.key(), &asked.value)
            {
                offer.settings.push((asked.key(), asked.value.clone()));
                let is_met = asked.setting.is_met(asked.amount, spec);
                if is_met { &mut offer.optional } else { &mut offer.unmet }
                    .push(Ask::of_setting(asked));
            }
        }
        for (name, key) in manifest.config.iter().flat_map(|keys| keys.missing(spec)) {
            let help = key.help.iter().map(|help| format!(": {help}")).collect::<String>();
            offer.missing.push((name.clone(), format!("a {}{help}", key.kind)));
        }
        offer
    }

    /// Whether the plugin lacks anything.
    pub fn is_needed(&self) -> bool {
        !(self.unmet.is_empty() && self.missing.is_empty())
    }

    /// Leaves out every request, and keeps the config that the plugin cannot start without.
    pub fn only_missing(self) -> Self {
        Self { missing: self.missing, ..Self::default() }
    }

    pub fn asks(&self) -> impl Iterator<Item = &Ask> {
        self.unmet.iter().chain(&self.optional)
    }

    fn add_grant(
        &mut self,
        key: &'static str,
        pattern: &str,
        manifest: &Manifest,
        spec: &SourceSpec,
    ) {
        let mut config = spec.config_values();
        let unset = expand::names(pattern).filter(|name| !spec.sets(name));
        let defaults: PluginConfig = unset
            .filter_map(|name| Some((name.into(), manifest.config_key(name)?.default.clone()?)))
            .collect();
        config.extend(defaults.clone());

        let is_written = spec.amendment.has_pattern(key, pattern);
        match Grants::spell(key, pattern, &Context { config: &config, base: &spec.amendment.base })
            .as_deref()
        {
            Ok([]) if is_written => return,
            Ok([])
                if expand::expand(&[pattern.into()], &config).is_ok_and(|all| !all.is_empty()) =>
            {
                self.optional.push(Ask::of_unfitting_grant(key, pattern));
            }
            Ok([]) if expand::names(pattern).any(|name| manifest.requires(name)) => {
                self.unmet.push(Ask::of_unfilled_grant(key, pattern));
            }
            Ok([]) => self.optional.push(Ask::of_unfilled_grant(key, pattern)),
            Ok(spelt) if spelt.iter().all(|one| spec.grants.covers(key, one)) => return,
            Ok(spelt) => {
                let lacking = spelt.iter().filter(|one| !spec.grants.covers(key, one));
                self.unmet.extend(lacking.map(|one| Ask::of_grant(key, one)));
            }
            Err(why) => {
                let ask = Ask::of_unfilled_grant(key, pattern);
                let words = untrusted::line(&format!("{} to what fits: {why}", ask.words));
                self.unmet.push(Ask { words, ..ask });
            }
        }
        if !is_written {
            self.grants.push((key, pattern.into()));
        }
        self.defaults.extend(defaults);
    }
}

impl RequestedSetting {
    /// Whether the source has just this value.
    pub fn is_in_force(&self, spec: &SourceSpec) -> bool {
        (self.setting.amount)(spec) == self.amount
    }
}

impl Manifest {
    pub fn requested(&self, key: &str) -> Option<&RequestedSetting> {
        self.requests.settings.iter().find(|asked| asked.key() == key)
    }

    fn requires(&self, name: &str) -> bool {
        self.config_key(name).is_some_and(|key| key.required)
    }
}
