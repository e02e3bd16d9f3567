//! Byte streams that the host holds for a guest: TCP, TLS or a Unix socket. They stay open from call
//! to call, and end with the instance.

mod connection;
mod opener;
mod recorded;

use std::sync::Arc;

use bytes::Bytes;
use connection::Connection;
use foldhash::HashMap;
pub(super) use opener::Opener;
use recorded::Received;
use wasmtime::component::LinkerInstance;

use crate::sandbox::bindings::host::IoError;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;
use crate::sys::quota::Lease;

pub struct Streams {
    scope: Arc<Scope>,
    opener: Opener,
    open: HashMap<u32, Stream>,
    last_id: u32,
}

struct Stream {
    /// What a recording calls it.
    name: String,
    /// A replay has none.
    connection: Option<Connection>,
    /// What has come, and the guest has not yet asked for.
    unread: Bytes,
    /// A recording files what is read under this count, so no reply is played before its request.
    writes: u64,
    _place: [Lease; 2],
}

impl Streams {
    pub(super) fn new(scope: Arc<Scope>, opener: Opener) -> Self {
        Self { scope, opener, open: HashMap::default(), last_id: 0 }
    }

    async fn connect(&mut self, address: String, timeout_ms: u32) -> Result<u32, AccessError> {
        let id = self.last_id.checked_add(1).ok_or(AccessError::TooLarge)?;
        let _place = self.scope.take_place(1)?;
        let connection = self.opener.open(&address, timeout_ms).await?;
        let name = format!("stream {id} to {address}");
        self.open.insert(id, Stream { name, connection, unread: Bytes::new(), writes: 0, _place });
        self.last_id = id;
        Ok(id)
    }

    async fn read(&mut self, id: u32, most: u32, timeout_ms: u32) -> Result<Vec<u8>, AccessError> {
        let stream = self.open.get_mut(&id).ok_or_else(closed)?;
        if let Some(connection) = &stream.connection {
            connection.check()?;
        }
        if stream.unread.is_empty() && most > 0 {
            let patience = self.scope.patience_with_server(timeout_ms);
            let asked = format!("{}, after {} writes", stream.name, stream.writes);
            let connection = stream.connection.as_ref();
            let read = async |_| connection.ok_or_else(closed)?.read(patience).await.map(Received);
            stream.unread = self.scope.answer(asked, read).await?.0.into();
        }
        Ok(stream.unread.split_to(stream.unread.len().min(most as usize)).into())
    }

    async fn write(&mut self, id: u32, bytes: &[u8], timeout_ms: u32) -> Result<(), AccessError> {
        let stream = self.open.get_mut(&id).ok_or_else(closed)?;
        stream.writes += 1;
        let patience = self.scope.patience_with_server(timeout_ms);
        let connection = stream.connection.as_ref();
        let write = async |_| connection.ok_or_else(closed)?.write(bytes, patience).await;
        self.scope.answer(stream.name.clone(), write).await
    }

    async fn finish_writing(&mut self, id: u32) {
        if let Some(Stream { connection: Some(connection), .. }) = self.open.get_mut(&id) {
            connection.finish_writing(self.scope.patience_with_server(0)).await;
        }
    }
}

fn closed() -> AccessError {
    AccessError::Other("the stream is closed".into())
}

pub fn link<T: Send>(
    streams: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Streams,
) -> wasmtime::Result<()> {
    streams.func_wrap_async("connect", move |mut store, (address, timeout_ms)| {
        Box::new(async move {
            Ok((get(store.data_mut()).connect(address, timeout_ms).await.map_err(IoError::from),))
        })
    })?;
    streams.func_wrap_async("read", move |mut store, (id, most, timeout_ms)| {
        Box::new(async move {
            Ok((get(store.data_mut()).read(id, most, timeout_ms).await.map_err(IoError::from),))
        })
    })?;
    streams.func_wrap_async(
        "write",
        move |mut store, (id, bytes, timeout_ms): (_, Vec<u8>, _)| {
            Box::new(async move {
                Ok((get(store.data_mut())
                    .write(id, &bytes, timeout_ms)
                    .await
                    .map_err(IoError::from),))
            })
        },
    )?;
    streams.func_wrap_async("finish-writing", move |mut store, (id,)| {
        Box::new(async move {
            get(store.data_mut()).finish_writing(id).await;
            Ok(())
        })
    })?;
    streams.func_wrap("close", move |mut store, (id,): (u32,)| {
        get(store.data_mut()).open.remove(&id);
        Ok(())
    })
}
