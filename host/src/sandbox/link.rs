//! Checks a compiled plugin against the WIT, and links it.

use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime_wasi::p2::bindings::CommandPre;

use super::bindings::{events, source};
use super::code::Code;
use super::imports::Guest;
use super::program::Command;
use super::{misfit, wasi};

const SOURCE: &str = "gaugebox:metrics/source@1.0.0";
const EVENTS: &str = "gaugebox:metrics/events@1.0.0";
const RUN: &str = "wasi:cli/run@0.2.0";

pub enum Linked {
    Typed(Typed),
    /// A WASI command that prints Prometheus text.
    Program(Command),
}

pub struct Typed {
    pub instance: InstancePre<Guest>,
    pub source: source::GuestIndices,
    pub events: Option<events::GuestIndices>,
}

/// An error says what to change.
pub fn link(linker: &Linker<Guest>, code: &Code) -> Result<Linked, String> {
    match code {
        Code::Component(component) => link_component(linker, component),
        Code::Module(module) => {
            let linked = wasi::preview1::linker(module).and_then(|it| it.instantiate_pre(module));
            linked.map(|it| Linked::Program(Command::Module(it))).map_err(|error| {
                format!("does not fit WASI preview 1 ({error:#}); build it with a stock toolchain")
            })
        }
    }
}

fn link_component(linker: &Linker<Guest>, component: &Component) -> Result<Linked, String> {
    let has = |interface| component.get_export_index(None, interface).is_some();
    let kind = component.component_type();
    if !has(SOURCE) && !has(RUN) {
        let exports: Vec<_> = kind.exports(linker.engine()).map(|(name, _)| name).collect();
        return Err(misfit::of_exports(&exports));
    }
    for (interface, function) in [(SOURCE, "init"), (SOURCE, "get-metrics"), (EVENTS, "on-events")]
    {
        if let Some(index) = component.get_export_index(None, interface)
            && component.get_export_index(Some(&index), function).is_none()
        {
            return Err(misfit::of_missing_function(interface, function));
        }
    }

    let link = || {
        let instance = wasi::with_http_stubs(linker, component)?.instantiate_pre(component)?;
        if !has(SOURCE) {
            return CommandPre::new(instance).map(|it| Linked::Program(Command::Component(it)));
        }
        let events = has(EVENTS).then(|| events::GuestIndices::new(&instance)).transpose()?;
        Ok(Linked::Typed(Typed { source: source::GuestIndices::new(&instance)?, events, instance }))
    };
    link().map_err(|error| {
        // wasmtime's errors have no types to tell them by.
        let (detail, cause) = (format!("{error:#}"), error.root_cause().to_string());
        let mut imports = kind.imports(linker.engine()).map(|(name, _)| name);
        match imports.find(|name| detail.contains(&format!("`{name}`"))) {
            Some(name) if cause.contains("is missing") => {
                let item = detail.split_once("export `").and_then(|(_, it)| it.split_once('`'));
                misfit::of_import(&item.map_or(name.into(), |(it, _)| format!("{name}#{it}")))
            }
            _ => misfit::of_types(&detail),
        }
    })
}
