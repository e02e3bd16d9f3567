//! A plain WASI command as a plugin: run afresh at each call, with its config on standard input and
//! its report, in Prometheus's text format, on standard output.

use std::sync::Arc;

use bytes::Bytes;
use bytesize::ByteSize;
use wasmtime::{InstancePre, Store};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p2::bindings::CommandPre;

use super::Sandbox;
use super::call::{call, new_store};
use super::guest::Guest;
use crate::model::report::RawReport;
use crate::model::text::encoding;
use crate::model::{Failure, Reason, exposition};
use crate::sandbox::scope::Scope;

#[derive(Clone)]
pub enum Command {
    Component(CommandPre<Guest>),
    Module(InstancePre<Guest>),
}

pub struct Program {
    command: Command,
    sandbox: Sandbox,
    scope: Arc<Scope>,
    config: Bytes,
    /// A component may import `host` too, and save some.
    state: Option<Bytes>,
    /// What its last run came to.
    pub memory_bytes: usize,
}

impl Command {
    /// Go gives a preview 1 program a network in its own memory, which refuses every connection. So
    /// the host never hears of the attempt, and has only the program's last words to go by.
    fn advice_on(&self, last_words: &str) -> &'static str {
        let has_dialled =
            ["dial tcp", "dial udp", "dial unix"].iter().any(|start| last_words.contains(start));
        match matches!(self, Self::Module(_)) && has_dialled {
            true => {
                "; a WASI preview 1 program has no network, whatever it is granted, so make it a \
                 plugin with `gaugebox new --lang go`"
            }
            false => "",
        }
    }

    /// Returns its exit status, unless it ends by calling `exit`. That is an error of wasmtime's.
    async fn run(&self, store: &mut Store<Guest>) -> wasmtime::Result<i32> {
        match self {
            Self::Component(component) => {
                let command = component.instantiate_async(&mut *store).await?;
                Ok(command.wasi_cli_run().call_run(store).await?.is_err().into())
            }
            Self::Module(module) => {
                let instance = module.instantiate_async(&mut *store).await?;
                let start = instance.get_typed_func::<(), ()>(&mut *store, "_start")?;
                start.call_async(store, ()).await.map(|()| 0)
            }
        }
    }
}

impl Program {
    pub fn new(
        command: Command,
        sandbox: Sandbox,
        scope: Arc<Scope>,
        config: &str,
        state: Option<Bytes>,
    ) -> Self {
        let config = Bytes::copy_from_slice(config.as_bytes());
        Self { command, sandbox, scope, config, state, memory_bytes: 0 }
    }

    /// Returns the report, and any state that was saved for it.
    pub async fn run(&mut self) -> Result<(RawReport, Option<Bytes>), Failure> {
        let scope = self.scope.clone();
        let input = Some(self.config.clone());
        let guest = Guest::new(&self.sandbox, scope, self.state.clone(), input);
        let mut store = new_store(&self.sandbox, guest);
        let outcome = call(&mut store, "the program", async |store| {
            let ran = self.command.run(store).await;
            let status = ran.or_else(|error| error.downcast().map(|I32Exit(status)| status))?;
            Ok(if status == 0 { Ok(()) } else { Err(format!("exited with status {status}")) })
        })
        .await;

        let mut guest = store.into_data();
        self.memory_bytes = guest.limiter.used();
        outcome?.map_err(|exited| {
            let said = guest.wasi.take_last_error_line();
            let said = said.unwrap_or("it printed nothing to standard error".into());
            let advice = self.command.advice_on(&said);
            Failure::new(Reason::Error, format!("the program {exited}: {said}{advice}"))
        })?;
        let report = self.read_report(&guest.wasi.take_printed())?;
        let (report, saved) = guest.complete(report, true);
        self.state = saved.clone().or(self.state.take());
        Ok((report, saved))
    }

    fn read_report(&self, printed: &[u8]) -> Result<RawReport, Failure> {
        let text = encoding::decode_lossy(printed);
        let memory = self.scope.limits.memory;
        if exposition::weigh(&text) > memory {
            let why = format!(
                "the program printed a report of more than {}; if it should, raise `memory`",
                ByteSize(memory as u64)
            );
            return Err(Failure::new(Reason::Memory, why));
        }
        exposition::parse(&text).map(RawReport::from).map_err(|error| {
            let why = self.scope.source.journal.redact(&error.to_string());
            Failure::new(Reason::Error, format!("the program's output, {why}"))
        })
    }
}
