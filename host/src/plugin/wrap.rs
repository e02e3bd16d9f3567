//! Decides what to compile of a file. A core module that exports the WIT's functions is made a
//! component here, so that a Go or C author needs no tool but the compiler.

use std::borrow::Cow;

pub use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER;
use wit_component::{ComponentEncoder, StringEncoding};

use super::WIT;
use super::diagnostics::{self, Fault};
use super::outline::Outline;
use crate::sandbox::PREVIEW1_MODULE;

/// A component, or a module that is a program, comes back as it is.
pub fn prepare(wasm: &[u8]) -> Result<Cow<'_, [u8]>, Fault> {
    let outline = Outline::of(wasm).map_err(|error| Fault::Invalid(error.to_string()))?;
    if let Some(name) = outline.part_of_wasi_0_3() {
        return Err(Fault::WrongInterface(diagnostics::of_wasi_0_3(name)));
    }
    if outline.is_component {
        return Ok(wasm.into());
    }
    let is_typed = outline.is_typed();
    let is_offered = |module: &str| {
        let has_bindings = module.starts_with("gaugebox:") || outline.describes_its_world;
        module == PREVIEW1_MODULE || (is_typed && has_bindings && module != "env")
    };
    let unknown_import = outline.imports.iter().find(|(module, _)| !is_offered(module));
    let is_program = outline.exports.contains(&"_start");
    let why = match unknown_import {
        // Its exports tell more: it is most likely a plugin for another version of the WIT.
        Some((module, _)) if module.starts_with("gaugebox:") && !is_program => {
            diagnostics::of_exports(&outline.exports)
        }
        Some((module, name)) => diagnostics::of_core_import(module, name),
        None if is_typed && is_program && !outline.exports.contains(&"_initialize") => {
            diagnostics::NOT_A_REACTOR.into()
        }
        None if is_typed => return into_component(wasm, &outline).map(Cow::Owned),
        None if is_program => return Ok(wasm.into()),
        None => diagnostics::of_exports(&outline.exports),
    };
    Err(Fault::WrongInterface(why))
}

fn into_component(wasm: &[u8], outline: &Outline) -> Result<Vec<u8>, Fault> {
    let encode = || {
        let mut module = wasm.to_vec();
        if !outline.describes_its_world {
            let mut wit = wit_parser::Resolve::new();
            let [metrics, system] = WIT.map(|(path, text)| wit.push_str(path, text));
            let world =
                if outline.takes_events() { "system-event-plugin" } else { "system-plugin" };
            let world = wit.select_world(&[metrics.and(system)?], Some(world))?;
            wit_component::embed_component_metadata(
                &mut module,
                &wit,
                world,
                StringEncoding::UTF8,
            )?;
        }
        ComponentEncoder::default().module(&module)?.adapter(PREVIEW1_MODULE, ADAPTER)?.encode()
    };
    encode().map_err(|error| {
        // The outer ones only name the encoder's steps.
        let causes: Vec<_> = error.chain().map(ToString::to_string).collect();
        Fault::WrongInterface(diagnostics::of_types(
            &causes[causes.len().saturating_sub(2)..].join(": "),
        ))
    })
}
