//! One running copy of a plugin, of either kind.

use std::sync::Arc;

use bytes::Bytes;

use super::Sandbox;
use super::program::{Command, Program};
use super::typed::{Typed, TypedInstance};
use crate::config::SourceSpec;
use crate::model::events::{Event, NOT_TAKEN, Verdict};
use crate::model::report::RawReport;
use crate::model::{Failure, PluginInfo};
use crate::sandbox::scope::{Scope, SourceContext};

/// A plugin's code with all its imports resolved, from which instances are made.
pub enum Linked {
    Typed(Typed),
    /// A WASI command that prints Prometheus text.
    Program(Command),
}

pub enum Instance {
    Typed(TypedInstance),
    Program(Program),
}

impl Instance {
    /// Instantiates the plugin and calls its `init`. A program has none, and so says nothing.
    pub async fn start(
        sandbox: &Sandbox,
        source: &Arc<SourceContext>,
        linked: &Linked,
        is_builtin: bool,
        spec: &SourceSpec,
        state: Option<Bytes>,
    ) -> Result<(Self, Option<PluginInfo>), Failure> {
        source.journal.set_log_rate(spec.limits.log_bytes_per_second);
        let scope = Arc::new(Scope::new(source.clone(), spec, is_builtin, sandbox.epochs.clone()));
        match linked {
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
    /// [`Reason::Error`](crate::model::Reason::Error) leaves the guest in no known state.
    pub async fn get_metrics(
        &mut self,
        scheduled: bool,
    ) -> Result<(RawReport, Option<Bytes>), Failure> {
        match self {
            Self::Typed(instance) => instance.get_metrics(scheduled).await,
            Self::Program(program) => program.run().await,
        }
    }

    pub async fn on_events(&mut self, batch: &[Event]) -> Result<Verdict, Failure> {
        match self {
            Self::Typed(instance) => instance.on_events(batch).await,
            Self::Program(_) => Ok(Verdict::Refused(NOT_TAKEN.into())),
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
