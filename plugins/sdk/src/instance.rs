//! Adapts a [`Plugin`] to the functions of the WIT.

use std::time::Duration;

use crate::__private::events;
use crate::__private::source::CallInfo;
use crate::__private::values::ValuesReport;
use crate::events::{Event, EventPlugin};
use crate::wit::model;
use crate::{Call, Plugin, Report, config};

#[doc(hidden)]
pub struct Instance<P> {
    plugin: P,
    report: Report,
}

#[doc(hidden)]
impl<P: Plugin> Instance<P> {
    pub fn new(config: &str) -> Result<Self, String> {
        // As one line, since the host shows the last one with the trap that follows.
        #[cfg(target_arch = "wasm32")]
        std::panic::set_hook(Box::new(|panic| {
            eprintln!("{}", panic.to_string().replace('\n', " "))
        }));
        let plugin = P::new(config::parse(config)?).map_err(|error| error.to_string())?;
        Ok(Self { plugin, report: Report::new() })
    }

    pub fn get_metrics(&mut self, call: CallInfo) -> Result<model::Report, String> {
        self.collect(call).map(Report::take)
    }

    pub fn get_values(&mut self, call: CallInfo) -> Result<ValuesReport, String> {
        self.collect(call).map(Report::take_values)
    }

    fn collect(&mut self, call: CallInfo) -> Result<&mut Report, String> {
        let call = Call {
            source: call.source,
            scheduled: call.scheduled,
            timeout: Duration::from_millis(call.timeout_ms.into()),
        };
        match self.plugin.collect(&call, &mut self.report) {
            Ok(()) => Ok(&mut self.report),
            Err(error) => {
                self.report.discard();
                Err(error.to_string())
            }
        }
    }
}

#[doc(hidden)]
impl<P: EventPlugin> Instance<P> {
    pub fn on_events(&mut self, batch: Vec<events::Event>) -> Result<(), String> {
        let count = batch.len();
        let parse = |(event, number)| {
            let parsed = self.plugin.parse(&Event(event));
            parsed.map_err(|why| format!("event {number} of {count}: {why}"))
        };
        let parsed: Vec<_> = batch.into_iter().zip(1..).map(parse).collect::<Result<_, _>>()?;
        parsed.into_iter().for_each(|event| self.plugin.apply(event));
        Ok(())
    }
}
