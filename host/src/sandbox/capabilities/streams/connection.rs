//! An open connection, which closes the moment that its grant is revoked, between calls too.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;
use crate::sys::connect::Stream;

const MOST_IN_A_READ: usize = 64 << 10;

pub struct Connection {
    scope: Arc<Scope>,
    check: Arc<dyn Fn() -> Result<(), AccessError> + Send + Sync>,
    /// Once it is closed, this says why.
    stream: Arc<Mutex<Result<Box<dyn Stream>, AccessError>>>,
    _closer: AbortOnDropHandle<()>,
}

impl Connection {
    /// It stays open for as long as `check` passes.
    pub fn new(
        scope: Arc<Scope>,
        stream: Box<dyn Stream>,
        check: impl Fn() -> Result<(), AccessError> + Send + Sync + 'static,
    ) -> Self {
        let check = Arc::new(check);
        let stream = Arc::new(Mutex::new(Ok(stream)));
        let closer = {
            let (scope, check, stream) = (scope.clone(), check.clone(), Arc::downgrade(&stream));
            async move {
                let refusal = scope.until_refused(&*check).await;
                if let Some(stream) = stream.upgrade() {
                    *stream.lock().await = Err(refusal);
                }
            }
        };
        Self { scope, check, stream, _closer: AbortOnDropHandle::new(tokio::spawn(closer)) }
    }

    pub fn check(&self) -> Result<(), AccessError> {
        (self.check)()
    }

    pub async fn read(&self, patience: Duration) -> Result<Vec<u8>, AccessError> {
        let mut stream = self.stream.lock().await;
        let stream = stream.as_mut().map_err(|why| why.clone())?;
        let mut bytes = Vec::with_capacity(MOST_IN_A_READ);
        let read = async {
            match stream.read_buf(&mut bytes).await {
                // Many servers close without telling TLS first.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
                read => read.map(drop),
            }
        };
        self.while_granted(patience, read).await?;
        bytes.shrink_to_fit();
        Ok(bytes)
    }

    /// An error closes it, as nobody knows how much was sent.
    pub async fn write(&self, bytes: &[u8], patience: Duration) -> Result<(), AccessError> {
        let mut slot = self.stream.lock().await;
        let stream = slot.as_mut().map_err(|why| why.clone())?;
        let write = async {
            stream.write_all(bytes).await?;
            stream.flush().await
        };
        let written = self.while_granted(patience, write).await;
        if written.is_err() {
            *slot = Err(AccessError::Unreachable("an earlier write failed".into()));
        }
        written
    }

    pub async fn finish_writing(&self, patience: Duration) {
        if let Ok(stream) = &mut *self.stream.lock().await {
            // If the other side has closed already, what it sent before that can still be read.
            let _ = self.while_granted(patience, stream.shutdown()).await;
        }
    }

    async fn while_granted(
        &self,
        patience: Duration,
        work: impl Future<Output = io::Result<()>>,
    ) -> Result<(), AccessError> {
        let work = async { work.await.map_err(AccessError::unreachable) };
        self.scope.while_granted(&*self.check, patience, work).await
    }
}
