//! An instance of a plugin that exports the WIT's `source`. It lives from call to call.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime::Store;
use wasmtime::component::InstancePre;

use super::Sandbox;
use super::call::{call, new_store};
use super::guest::Guest;
use crate::config::{Limits, SourceSpec};
use crate::model::events::{Event, NOT_TAKEN, Verdict};
use crate::model::report::{Names, RawReport};
use crate::model::text::untrusted;
use crate::model::{Failure, PluginInfo, Reason};
use crate::sandbox::bindings::{events, source, values};
use crate::sandbox::scope::Scope;

/// A linked component, and where its exports are.
pub struct Typed {
    pub instance: InstancePre<Guest>,
    pub source: source::GuestIndices,
    pub events: Option<events::GuestIndices>,
    pub values: Option<values::GuestIndices>,
}

pub struct TypedInstance {
    store: Store<Guest>,
    source: source::Guest,
    events: Option<events::Guest>,
    values: Option<values::Guest>,
    /// The last that `get-values` gave.
    names: Option<Arc<Names>>,
    name: String,
}

impl TypedInstance {
    pub async fn start(
        linked: &Typed,
        sandbox: &Sandbox,
        scope: Arc<Scope>,
        spec: &SourceSpec,
        state: Option<Bytes>,
    ) -> Result<(Self, PluginInfo), Failure> {
        let mut store = new_store(sandbox, Guest::new(sandbox, scope, state, None));
        let (source, events, values, info) = call(&mut store, "init", async |store| {
            let instance = linked.instance.instantiate_async(&mut *store).await?;
            let source = linked.source.load(&mut *store, &instance)?;
            let events = linked.events.as_ref().map(|indices| indices.load(&mut *store, &instance));
            let values = linked.values.as_ref().map(|indices| indices.load(&mut *store, &instance));
            let info = source.call_init(store, &spec.config).await?;
            let (events, values) = (events.transpose()?, values.transpose()?);
            Ok(info.map(|info| (source, events, values, info)))
        })
        .await?
        .map_err(|why| {
            Failure::new(Reason::Init, format!("init failed: {}", untrusted::line(&why)))
        })?;
        let journal = &store.data().scope.source.journal;
        let info = PluginInfo {
            version: untrusted::name(&journal.redact(&info.version)),
            description: untrusted::line(&journal.redact(&info.description)),
        };
        Ok((Self { store, source, events, values, names: None, name: spec.name.clone() }, info))
    }

    pub async fn get_metrics(
        &mut self,
        scheduled: bool,
    ) -> Result<(RawReport, Option<Bytes>), Failure> {
        let Limits { timeout, memory, .. } = self.store.data().scope.limits;
        let timeout_ms = timeout.as_millis().try_into().unwrap_or(u32::MAX);
        let info = source::CallInfo { source: self.name.clone(), scheduled, timeout_ms };
        let outcome = call(&mut self.store, "get-metrics", async |store| {
            let Some(values) = &self.values else {
                return Ok(self.source.call_get_metrics(store, &info).await?.map(RawReport::from));
            };
            match values.call_get_values(store, &info).await? {
                Ok(report) => report.into_raw(&mut self.names, memory).map(Ok).map_err(|why| {
                    wasmtime::format_err!("the report of get-values is refused, as {why}")
                }),
                Err(why) => Ok(Err(why)),
            }
        })
        .await;

        let guest = self.store.data_mut();
        guest.capabilities.files.close_unused();
        let report = outcome?.map_err(|why| Failure::new(Reason::Error, why))?;
        Ok(guest.complete(report, scheduled))
    }

    pub async fn on_events(&mut self, batch: &[Event]) -> Result<Verdict, Failure> {
        let Some(events) = &self.events else { return Ok(Verdict::Refused(NOT_TAKEN.into())) };
        let batch: Vec<_> = batch.iter().map(Into::into).collect();
        let outcome = call(&mut self.store, "on-events", async |store| {
            events.call_on_events(store, &batch).await
        })
        .await;
        Ok(match outcome? {
            Ok(()) => Verdict::Taken,
            Err(why) => Verdict::Refused(untrusted::line(&why)),
        })
    }

    pub async fn evicted(&mut self) -> Failure {
        self.store.data().limiter.eviction().clone().cancelled_owned().await;
        self.store.data().limiter.explain_eviction()
    }

    pub fn memory_bytes(&self) -> usize {
        self.store.data().limiter.used()
    }
}
