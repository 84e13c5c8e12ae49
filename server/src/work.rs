//! Runs slow work off tokio's workers, and turns a panic into the failure of one request.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Semaphore;

use crate::error::Error;

/// Runs `work` here.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
}

/// Runs `work` on another thread, to its end, even if the caller goes away.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let value = spawn(Box::new(move || Ok(Box::new(work()?)))).await?;
    Ok(*value.downcast().expect("the value is the work's own"))
}

type AnyOutcome = Result<Box<dyn Any + Send>, Error>;

/// It is not generic, since tokio compiles a whole kind of task for each type of closure.
async fn spawn(work: Box<dyn FnOnce() -> AnyOutcome + Send>) -> AnyOutcome {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(|| guarded(work))).await.unwrap_or(Err(Error::ShuttingDown))
}

/// Runs `work` on another thread, where it can ask between its steps whether anybody still waits.
pub(crate) async fn cancellable<T: Send + 'static>(
    work: impl FnOnce(&Caller) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let caller = Caller::default();
    let _gone_on_drop = CancelOnDrop(caller.0.clone());
    blocking(move || caller.check().and_then(|()| work(&caller))).await
}

/// Runs [`cancellable`] work a few pieces at a time, in order, so that nobody takes every thread.
pub(crate) struct Bulkhead {
    places: Arc<Semaphore>,
    size: usize,
}

impl Bulkhead {
    pub fn new(size: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(size)), size }
    }

    pub fn is_idle(&self) -> bool {
        self.places.available_permits() == self.size
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Caller) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let place = self.places.clone().acquire_owned().await.map_err(|_| Error::ShuttingDown)?;
        cancellable(move |caller| {
            let _place = place;
            work(caller)
        })
        .await
    }
}

/// Whoever waits for a piece of work. Asking takes no lock, so inner loops may do it.
#[derive(Default)]
pub(crate) struct Caller(Arc<AtomicBool>);

/// Tells a [`Caller`]'s work that nobody waits any more, when it is dropped.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Release);
    }
}

impl Caller {
    pub fn has_gone(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    pub fn check(&self) -> Result<(), Error> {
        if self.has_gone() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn a_panic_is_an_error_with_its_message() {
        let error = blocking::<()>(|| panic!("index {} is out of range", 7)).await.unwrap_err();
        assert!(matches!(error, Error::Panicked(message) if message == "index 7 is out of range"));
    }

    #[tokio::test]
    async fn work_learns_that_its_caller_has_gone() {
        let ((started, has_started), (resume, resumed), (report, outcome)) =
            (oneshot::channel(), oneshot::channel::<()>(), oneshot::channel());
        let work = cancellable(move |caller| {
            started.send(caller.check()).unwrap();
            resumed.blocking_recv().unwrap();
            report.send(caller.check()).unwrap();
            Ok(())
        });
        tokio::select! {
            _ = work => unreachable!("the work is held up"),
            before = has_started => before.unwrap().unwrap(),
        }
        resume.send(()).unwrap();
        assert!(matches!(outcome.await.unwrap(), Err(Error::Cancelled)));
    }
}
