//! The WIT's functions for files.

use wasmtime::component::LinkerInstance;

use super::Files;
use crate::sandbox::bindings::host::IoError;
use crate::sandbox::error::AccessError;

/// Those of `gaugebox:metrics/host`.
pub fn link<T: Send>(
    host: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Files,
) -> wasmtime::Result<()> {
    host.func_wrap_async("read-files", move |mut store, (paths,)| {
        Box::new(async move {
            let files = get(store.data_mut());
            let contents = files.access.scope.answer_each(paths, |paths| files.read(paths)).await;
            Ok((for_guest(contents),))
        })
    })?;
    host.func_wrap_async("stat-files", move |mut store, (paths,)| {
        Box::new(async move {
            let files = get(store.data_mut());
            let infos = files.access.scope.answer_each(paths, |paths| files.describe(paths)).await;
            Ok((for_guest(infos),))
        })
    })?;
    host.func_wrap_async("list-dir", move |mut store, (path,)| {
        Box::new(async move {
            let files = &*get(store.data_mut());
            let list = |path| async {
                Ok(files.list(path).await?.into_iter().map(|(entry, _)| entry).collect::<Vec<_>>())
            };
            Ok((files.access.scope.answer(path, list).await.map_err(IoError::from),))
        })
    })?;
    host.func_wrap_async("get-disk-usage", move |mut store, (path,)| {
        Box::new(async move {
            let files = get(store.data_mut());
            let usages = files.access.scope.answer_each(vec![path], |path| files.disk_usages(path));
            Ok((usages.await.remove(0).map_err(IoError::from),))
        })
    })
}

/// Those of `gaugebox:system/files`.
pub fn link_system<T: Send>(
    system: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Files,
) -> wasmtime::Result<()> {
    system.func_wrap_async("read-part", move |mut store, (path, offset, most)| {
        Box::new(async move {
            Ok((get(store.data_mut()).read_part(path, offset, most).await.map_err(IoError::from),))
        })
    })?;
    system.func_wrap_async("read-lines", move |mut store, (path, start)| {
        Box::new(async move {
            Ok((get(store.data_mut()).read_lines(path, start).await.map_err(IoError::from),))
        })
    })?;
    system.func_wrap_async("get-disk-usages", move |mut store, (paths,)| {
        Box::new(async move {
            let files = get(store.data_mut());
            let usages = files.access.scope.answer_each(paths, |paths| files.disk_usages(paths));
            Ok((for_guest(usages.await),))
        })
    })?;
    system.func_wrap_async("read-links", move |mut store, (paths,)| {
        Box::new(async move {
            let files = get(store.data_mut());
            let texts =
                files.access.scope.answer_each(paths, |paths| files.read_links(paths)).await;
            Ok((for_guest(texts),))
        })
    })
}

fn for_guest<T>(results: Vec<Result<T, AccessError>>) -> Vec<Result<T, IoError>> {
    results.into_iter().map(|result| result.map_err(IoError::from)).collect()
}
