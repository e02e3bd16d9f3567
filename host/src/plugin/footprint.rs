//! Bounds what it costs to instantiate a component.
//!
//! Each core instance gets its own globals, function references and initial data. wasmtime's
//! limiter counts none of that, and setting it up never yields. A component can instantiate one
//! module hundreds of times, so a megabyte can ask for gigabytes.

use wasmparser::{
    ComponentAlias, ComponentExternalKind as Kind, ComponentInstance, ComponentOuterAliasKind,
    ComponentTypeRef, Instance, Parser, Payload,
};

use crate::sandbox::MAX_INSTANCES;

/// A Python plugin comes to about half a MiB, and a JavaScript or Go one to less.
const MAX_WEIGHT: usize = 8 << 20;
/// Data is only copied, where a declaration is built into something several times its size.
const DATA_DISCOUNT: usize = 64;

/// A module or a component. Its weight is the bytes of its declarations, and of those of each
/// thing that it instantiates.
#[derive(Default)]
struct Unit {
    weight: usize,
    is_module: bool,
    /// The weights of the modules, and of the components, that it defines.
    modules: Vec<usize>,
    components: Vec<usize>,
}

/// An invalid component passes, as the compiler says better what is wrong with it.
pub fn check(wasm: &[u8]) -> Result<(), String> {
    match weigh(wasm) {
        Ok(weight) if weight > MAX_WEIGHT => Err(format!(
            "declares too much to instantiate: over {} MiB of globals, functions, imports and \
             table entries, counted for each instance; build it smaller",
            MAX_WEIGHT >> 20
        )),
        _ => Ok(()),
    }
}

fn weigh(wasm: &[u8]) -> wasmparser::Result<usize> {
    let mut unit = Unit::default();
    let mut outer = Vec::new();
    let mut all_once = 0_usize;
    let mut is_indirect = false;
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        let own = own_weight(&payload);
        all_once += own;
        is_indirect |= passes_code_around(&payload)?;
        unit.weight =
            unit.weight.saturating_add(own).saturating_add(instantiated(&payload, &unit)?);
        match payload {
            Payload::ModuleSection { .. } | Payload::ComponentSection { .. } => {
                let is_module = matches!(payload, Payload::ModuleSection { .. });
                outer.push(std::mem::replace(&mut unit, Unit { is_module, ..Unit::default() }));
            }
            Payload::End(_) => {
                let Some(parent) = outer.pop() else { break };
                let ended = std::mem::replace(&mut unit, parent);
                if ended.is_module { &mut unit.modules } else { &mut unit.components }
                    .push(ended.weight);
            }
            _ => {}
        }
    }
    // No usual toolchain does that, so the worst is assumed.
    Ok(if is_indirect { all_once.saturating_mul(MAX_INSTANCES) } else { unit.weight })
}

fn own_weight(payload: &Payload) -> usize {
    match payload {
        Payload::DataSection(data) => {
            data.range().len() / DATA_DISCOUNT + data.count() as usize * 4
        }
        Payload::CodeSectionStart { .. }
        | Payload::CustomSection(_)
        | Payload::ModuleSection { .. }
        | Payload::ComponentSection { .. } => 0,
        other => other.as_section().map_or(0, |(_, range)| range.len()),
    }
}

fn instantiated(payload: &Payload, unit: &Unit) -> wasmparser::Result<usize> {
    let mut weight = 0_usize;
    let mut add = |defined: &[usize], index: u32| {
        weight = weight.saturating_add(defined.get(index as usize).copied().unwrap_or(0));
    };
    match payload {
        Payload::InstanceSection(instances) => {
            for instance in instances.clone() {
                if let Instance::Instantiate { module_index, .. } = instance? {
                    add(&unit.modules, module_index);
                }
            }
        }
        Payload::ComponentInstanceSection(instances) => {
            for instance in instances.clone() {
                if let ComponentInstance::Instantiate { component_index, .. } = instance? {
                    add(&unit.components, component_index);
                }
            }
        }
        _ => {}
    }
    Ok(weight)
}

/// Whether it imports, exports or aliases a module or a component, after which an index no longer
/// says what is instantiated.
fn passes_code_around(payload: &Payload) -> wasmparser::Result<bool> {
    let is_code = |kind| matches!(kind, Kind::Module | Kind::Component);
    match payload {
        Payload::ComponentImportSection(imports) => any(imports.clone(), |import| {
            matches!(import.ty, ComponentTypeRef::Module(_) | ComponentTypeRef::Component(_))
        }),
        Payload::ComponentExportSection(exports) => {
            any(exports.clone(), |export| is_code(export.kind))
        }
        Payload::ComponentAliasSection(aliases) => any(aliases.clone(), |alias| match alias {
            ComponentAlias::InstanceExport { kind, .. } => is_code(kind),
            ComponentAlias::Outer { kind, .. } => {
                matches!(
                    kind,
                    ComponentOuterAliasKind::CoreModule | ComponentOuterAliasKind::Component
                )
            }
            ComponentAlias::CoreInstanceExport { .. } => false,
        }),
        _ => Ok(false),
    }
}

fn any<T>(
    items: impl IntoIterator<Item = wasmparser::Result<T>>,
    holds: impl Fn(T) -> bool,
) -> wasmparser::Result<bool> {
    items.into_iter().try_fold(false, |found, item| Ok(found | holds(item?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_counts_each_time_that_it_is_instantiated_however_it_is_reached() {
        // 100 kB of globals.
        let module = format!("(core module $m {})", "(global i32 (i32.const 0))".repeat(20_000));
        let instances = |count| "(core instance (instantiate $m))".repeat(count);
        let passes =
            |text: String| check(&wat::parse_str(format!("(component {text})")).unwrap()).is_ok();
        assert!(passes(format!("{module} {}", instances(83))));
        assert!(!passes(format!("{module} {}", instances(84))));

        let nested = |times| {
            format!(
                "(component $c {module} {}) {}",
                instances(10),
                "(instance (instantiate $c))".repeat(times)
            )
        };
        assert!(passes(nested(8)) && !passes(nested(9)));
        assert!(!passes(format!(
            "{module} (component (alias outer 1 0 (core module $m)) {})",
            instances(1)
        )));
    }
}
