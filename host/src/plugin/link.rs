//! Checks a compiled plugin against the WIT, and links it.

use wasmtime::component::Component;
use wasmtime_wasi::p2::bindings::CommandPre;

use super::code::Code;
use super::diagnostics;
use crate::sandbox::{Command, Imports, Linked, Typed, events, source, values};

const SOURCE: &str = "gaugebox:metrics/source@1.0.0";
const EVENTS: &str = "gaugebox:metrics/events@1.0.0";
const VALUES: &str = "gaugebox:system/values@1.0.0";
const RUN: &str = "wasi:cli/run@0.2.0";

/// An error says what to change.
pub fn link(imports: &Imports, code: &Code) -> Result<Linked, String> {
    match code {
        Code::Component(component) => link_component(imports, component),
        Code::Module(module) => {
            let linked = Imports::link_module(module);
            linked.map(|module| Linked::Program(Command::Module(module))).map_err(|error| {
                format!("does not fit WASI preview 1 ({error:#}); build it with a stock toolchain")
            })
        }
    }
}

fn link_component(imports: &Imports, component: &Component) -> Result<Linked, String> {
    let has = |interface| component.get_export_index(None, interface).is_some();
    let kind = component.component_type();
    if !has(SOURCE) && !has(RUN) {
        let exports: Vec<_> = kind.exports(component.engine()).map(|(name, _)| name).collect();
        return Err(diagnostics::of_exports(&exports));
    }
    for (interface, function) in
        [(SOURCE, "init"), (SOURCE, "get-metrics"), (EVENTS, "on-events"), (VALUES, "get-values")]
    {
        if let Some(index) = component.get_export_index(None, interface)
            && component.get_export_index(Some(&index), function).is_none()
        {
            return Err(diagnostics::of_missing_function(interface, function));
        }
    }

    let link = || {
        let instance = imports.link_component(component)?;
        if !has(SOURCE) {
            return CommandPre::new(instance)
                .map(|command| Linked::Program(Command::Component(command)));
        }
        let events = has(EVENTS).then(|| events::GuestIndices::new(&instance)).transpose()?;
        let values = has(VALUES).then(|| values::GuestIndices::new(&instance)).transpose()?;
        let source = source::GuestIndices::new(&instance)?;
        Ok(Linked::Typed(Typed { instance, source, events, values }))
    };
    link().map_err(|error| {
        // wasmtime's errors have no types to tell them by.
        let detail = format!("{error:#}");
        let cause = error.root_cause().to_string();
        let mut wanted = kind.imports(component.engine()).map(|(name, _)| name);
        match wanted.find(|name| detail.contains(&format!("`{name}`"))) {
            Some(name) if cause.contains("is missing") => {
                let item = detail.split_once("export `").and_then(|(_, rest)| rest.split_once('`'));
                diagnostics::of_import(
                    &item.map_or(name.into(), |(function, _)| format!("{name}#{function}")),
                )
            }
            _ => diagnostics::of_types(&detail),
        }
    })
}
