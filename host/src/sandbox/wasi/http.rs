//! Stubs for `wasi:http`, which default JavaScript builds import whether or not they use it.

use std::borrow::Cow;

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Linker, ResourceType};

/// All of WASI has about 30 types of resource.
const MAX_RESOURCES: usize = 1000;

#[derive(Debug, thiserror::Error)]
#[error(
    "used wasi:http, as `fetch` does, which gaugebox does not offer; \
     call `send-request` of gaugebox:metrics/host, and grant the URL in allow.http"
)]
pub struct NoWasiHttp;

/// The linker, with whatever this component imports of `wasi:http`.
pub fn with_http_stubs<'a, T>(
    linker: &'a Linker<T>,
    component: &Component,
) -> wasmtime::Result<Cow<'a, Linker<T>>> {
    let engine = linker.engine();
    let kind = component.component_type();
    let mut linker = Cow::Borrowed(linker);
    // An interface also lists the resources that it takes from earlier ones, which stay theirs.
    let mut resources = Vec::new();
    for (interface, import) in kind.imports(engine) {
        let ComponentItem::ComponentInstance(items) = import.ty else { continue };
        let is_http = interface.starts_with("wasi:http/");
        let mut stubs = is_http.then(|| linker.to_mut().instance(interface)).transpose()?;
        for (name, item) in items.exports(engine) {
            match (item.ty, &mut stubs) {
                (ComponentItem::ComponentFunc(_), Some(stubs)) => {
                    stubs.func_new(name, |_, _, _, _| Err(NoWasiHttp.into()))?;
                }
                (ComponentItem::Resource(resource), stubs) if !resources.contains(&resource) => {
                    wasmtime::ensure!(resources.len() < MAX_RESOURCES, "too many resource types");
                    resources.push(resource);
                    if let Some(stubs) = stubs {
                        stubs.resource(name, ResourceType::host::<NoWasiHttp>(), |_, _| Ok(()))?;
                    }
                }
                _ => {}
            }
        }
    }
    Ok(linker)
}
