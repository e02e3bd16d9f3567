//! Work that a guest starts, and asks after when it likes.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use tokio_util::task::AbortOnDropHandle;

use crate::sandbox::error::AccessError;

/// A task of its own, so that it ends in time even if the guest never asks.
pub enum Background<T> {
    Running(AbortOnDropHandle<Result<T, AccessError>>),
    Done(Result<T, AccessError>),
}

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl Future<Output = Result<T, AccessError>> + Send + 'static) -> Self {
        Self::Running(AbortOnDropHandle::new(tokio::spawn(work)))
    }

    pub async fn wait(&mut self) {
        std::future::poll_fn(|context| self.poll(context)).await;
    }

    pub fn outcome(&mut self) -> Option<&mut Result<T, AccessError>> {
        let _ = self.poll(&mut Context::from_waker(Waker::noop()));
        match self {
            Self::Running(_) => None,
            Self::Done(outcome) => Some(outcome),
        }
    }

    fn poll(&mut self, context: &mut Context) -> Poll<()> {
        let Self::Running(task) = self else { return Poll::Ready(()) };
        Pin::new(task).poll(context).map(|joined| {
            *self = Self::Done(
                joined.unwrap_or_else(|error| Err(AccessError::Other(error.to_string()))),
            );
        })
    }
}
