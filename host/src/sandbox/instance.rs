//! One running copy of a plugin, of either kind.

use std::sync::Arc;

use bytes::Bytes;

use super::link::Linked;
use super::program::Program;
use super::tenant::Scope;
use super::typed::TypedInstance;
use super::{Failure, Plugin, Sandbox, Tenant};
use crate::config::SourceSpec;
use crate::events::{Event, NOT_TAKEN};
use crate::report::RawReport;

/// What a plugin says of itself.
#[derive(Clone, Debug)]
pub struct PluginInfo {
    pub version: String,
    pub description: String,
}

pub enum Instance {
    Typed(TypedInstance),
    Program(Program),
}

impl Instance {
    /// Instantiates the plugin and calls its `init`. A program has none, and so says nothing.
    pub async fn start(
        sandbox: &Sandbox,
        tenant: &Arc<Tenant>,
        plugin: &Plugin,
        spec: &SourceSpec,
        state: Option<Bytes>,
    ) -> Result<(Self, Option<PluginInfo>), Failure> {
        tenant.journal.set_log_rate(spec.limits.log_bytes_per_second);
        let is_builtin = plugin.origin.is_builtin();
        let scope = Arc::new(Scope::new(tenant.clone(), spec, is_builtin, sandbox.epochs.clone()));
        match &plugin.linked {
            Linked::Typed(linked) => {
                let started = TypedInstance::start(linked, sandbox, scope, spec, state).await;
                started.map(|(instance, info)| (Self::Typed(instance), Some(info)))
            }
            Linked::Program(command) => {
                let program =
                    Program::new(command.clone(), sandbox.clone(), scope, &spec.config, state);
                Ok((Self::Program(program), None))
            }
        }
    }

    /// Returns the report, and any state that was saved for it. Any failure but
    /// [`Reason::Error`](super::Reason::Error) leaves the guest in no known state.
    pub async fn get_metrics(
        &mut self,
        scheduled: bool,
    ) -> Result<(RawReport, Option<Bytes>), Failure> {
        match self {
            Self::Typed(instance) => instance.get_metrics(scheduled).await,
            Self::Program(program) => program.run().await,
        }
    }

    /// The inner error is the plugin's reason for taking none of the batch.
    pub async fn on_events(&mut self, batch: &[Event]) -> Result<Result<(), String>, Failure> {
        match self {
            Self::Typed(instance) => instance.on_events(batch).await,
            Self::Program(_) => Ok(Err(NOT_TAKEN.into())),
        }
    }

    /// Ends when it has to give up its memory. Between calls a program holds none.
    pub async fn evicted(&mut self) -> Failure {
        match self {
            Self::Typed(instance) => instance.evicted().await,
            Self::Program(_) => std::future::pending().await,
        }
    }

    pub fn memory_bytes(&self) -> usize {
        match self {
            Self::Typed(instance) => instance.memory_bytes(),
            Self::Program(program) => program.memory_bytes,
        }
    }
}
