//! Polls whichever ResourceManager of a cluster is the active one.

use gaugebox_sdk::{Call, Result};

use crate::ha::{self, Standing};
use crate::health::{DaemonHealth, Health};
use crate::urls::Daemons;
use crate::visit::Deadlines;
use crate::{Failure, Urls, Visit};

pub struct ResourceManagers {
    plugin: &'static str,
    /// The one that was last read stands first.
    daemons: Daemons,
}

type Answer = Result<Standing, Failure>;

impl ResourceManagers {
    /// Takes the settings of a plugin's config. `None` means that the source takes events.
    pub fn new(
        plugin: &'static str,
        urls: Option<Urls>,
        user: Option<String>,
    ) -> Result<Option<Self>> {
        Ok(Daemons::if_any(urls, user)?.map(|daemons| Self { plugin, daemons }))
    }

    /// Has `read` visit the active one. It is an error only if none answers.
    pub fn poll<T>(
        &mut self,
        call: &Call,
        read: impl Fn(&Visit) -> Result<T, Failure>,
    ) -> Result<(Option<T>, Health)> {
        let deadlines = Deadlines::of(call);
        let mut answers = self.ask_standings(deadlines.find);
        let mut reading = None;
        let mut warnings = Vec::new();

        let candidates = candidates(&answers);
        for (tried, &index) in candidates.iter().enumerate() {
            let answer = &mut answers[index];
            let mut visit = self.daemons.visit(index, deadlines.read, candidates.len() - tried);
            if let Ok(Standing::Active(since) | Standing::Unstated(since)) = *answer {
                visit.active_since = since;
            }
            match read(&visit) {
                Ok(value) => reading = Some((index, value)),
                Err(Failure::Standby) => {
                    *answer = Ok(Standing::Standby);
                    continue;
                }
                Err(failure) if answer.is_ok() || matches!(failure, Failure::Lacking(_)) => {
                    warnings.push(failure.explain(visit.url));
                }
                Err(failure) => {
                    *answer = Err(failure);
                    continue;
                }
            }
            if answer.is_err() {
                *answer = Ok(Standing::Unstated(None));
            }
            break;
        }

        let health = self.health(answers, warnings)?;
        if let Some((index, _)) = reading {
            self.daemons.urls.swap(0, index);
        }
        Ok((reading.map(|(_, value)| value), health))
    }

    /// Each gets an equal share of the time that is left, so one that hangs hides no other. The
    /// likeliest is asked last, when it has most time, and just before it is read.
    fn ask_standings(&self, deadline: f64) -> Vec<Answer> {
        let ask = |index| ha::standing(&self.daemons.visit(index, deadline, index + 1));
        let mut answers: Vec<Answer> = (0..self.daemons.urls.len()).rev().map(ask).collect();
        answers.reverse();
        answers
    }

    fn health(&self, answers: Vec<Answer>, mut warnings: Vec<String>) -> Result<Health> {
        let mut daemons = Vec::new();
        for (url, answer) in self.daemons.urls.iter().zip(answers) {
            let is_active = answer.as_ref().ok().map(|&standing| standing != Standing::Standby);
            daemons.push(DaemonHealth { url: url.clone(), is_up: answer.is_ok(), is_active });
            warnings.extend(answer.err().map(|failure| failure.explain(url)));
        }
        if !daemons.iter().any(|daemon| daemon.is_up) {
            return Err(warnings.join(". ").into());
        }
        let doubt = match daemons.iter().filter(|daemon| daemon.is_active == Some(true)).count() {
            0 => Some("no ResourceManager is active; check that `config.urls` lists them all"),
            1 => None,
            _ => Some(
                "several ResourceManagers are active, and only one is read; \
                 check that `config.urls` are of one cluster",
            ),
        };
        warnings.extend(doubt.map(String::from));
        Ok(Health { plugin: self.plugin, daemons, warnings })
    }
}

/// The daemons to try reading, in order. If none says that it is active, those are the ones that
/// give no state, and then those that refuse to.
fn candidates(answers: &[Answer]) -> Vec<usize> {
    let numbered = || answers.iter().enumerate();
    let active = numbered().filter_map(|(index, answer)| match answer {
        Ok(Standing::Active(since)) => Some((index, since.unwrap_or_default())),
        _ => None,
    });
    // During a failover the old one may not yet know that it is replaced.
    if let Some((newest, _)) = active.reduce(|a, b| if b.1 > a.1 { b } else { a }) {
        return vec![newest];
    }
    let unstated = numbered().filter(|(_, answer)| matches!(answer, Ok(Standing::Unstated(_))));
    let refusing = numbered().filter(|(_, answer)| matches!(answer, Err(Failure::Unusable(..))));
    unstated.chain(refusing).map(|(index, _)| index).collect()
}
