//! How a source takes events.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::time::Instant;

use super::{Running, Source};
use crate::events::{self, Delivery, Inbox, Rejection};

impl Source {
    pub(super) fn inbox(&self) -> &Arc<Inbox> {
        &self.ledger.state.inbox
    }

    pub(super) fn can_take_events(&self) -> bool {
        let is_ready = |it: &Running| it.version.has_instance() && it.version.plugin.takes_events();
        self.running.as_ref().is_some_and(is_ready) && self.replay.is_caught_up()
    }

    /// Returns whether the source has failed over it.
    pub(super) async fn take_events(&mut self, Delivery { batch, verdict }: Delivery) -> bool {
        let Some(running) = &mut self.running else { return false };
        let (answer, has_failed) = match running.version.on_events(&batch.events).await {
            Ok(Ok(())) => {
                self.ledger.state.inbox.taken.fetch_add(batch.events.len() as u64, Relaxed);
                self.replay.push(batch);
                (Ok(()), false)
            }
            Ok(Err(why)) => (Err(Rejection::Refused(why)), false),
            Err(failure) => {
                running.plan_restart();
                let (why, retry_at) = (failure.message.clone(), running.restart_at);
                self.ledger.lose_instance(failure);
                (Err(Rejection::Unavailable { why, retry_at }), true)
            }
        };
        // The sender may have hung up.
        let _ = verdict.send(answer);
        has_failed
    }

    /// What to tell events at once. With `None` they wait, as the source will soon take them.
    pub(super) fn rejection(&self) -> Option<Rejection> {
        let unavailable = |retry_at| {
            let failed = self.ledger.state.error().map(|it| format!("the source has failed: {it}"));
            let why = failed.unwrap_or("the source is disabled".into());
            Some(Rejection::Unavailable { why, retry_at })
        };
        match &self.running {
            _ if self.loading.is_some() => None,
            None => unavailable(self.reload_at),
            Some(running) if !running.version.plugin.takes_events() => {
                Some(Rejection::Refused(events::NOT_TAKEN.into()))
            }
            Some(Running { restart_at: Some(at), .. })
                if *at >= Instant::now() + Inbox::PATIENCE =>
            {
                unavailable(Some(*at))
            }
            Some(_) => None,
        }
    }
}
