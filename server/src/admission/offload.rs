//! Keeps the decoding of a large message from holding up the other calls of a network thread.
//!
//! tonic decodes a message in the poll that takes its last bytes. So the body holds those back, and the task around it
//! polls again once it has handed its thread's other work to another.

use std::cell::Cell;
use std::pin::pin;

use tokio::runtime::{Handle, RuntimeFlavor};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Permission {
    /// Nobody is there to ask, or the thread may block already.
    Granted,
    NotAsked,
    Asked,
}

thread_local! {
    static PERMISSION: Cell<Permission> = const { Cell::new(Permission::Granted) };
}

/// Whether this poll may take long. If not, return `Pending`: the task is polled again at once.
pub(super) fn may_block() -> bool {
    let is_granted = PERMISSION.get() == Permission::Granted;
    if !is_granted {
        PERMISSION.set(Permission::Asked);
    }
    is_granted
}

/// Runs a task that reads a client's messages. A runtime with one thread has no other to hand its work to.
pub(crate) async fn reading<T>(task: impl Future<Output = T>) -> T {
    let mut task = pin!(task);
    if Handle::current().runtime_flavor() != RuntimeFlavor::MultiThread {
        return task.await;
    }
    let poll = std::future::poll_fn(|context| {
        let outer = Restore(PERMISSION.replace(Permission::NotAsked));
        let poll = task.as_mut().poll(context);
        if poll.is_ready() || PERMISSION.replace(Permission::Granted) != Permission::Asked {
            return poll;
        }
        let poll = tokio::task::block_in_place(|| task.as_mut().poll(context));
        drop(outer);
        poll
    });
    poll.await
}

/// Puts the thread's permission back, also after a panic.
struct Restore(Permission);

impl Drop for Restore {
    fn drop(&mut self) {
        PERMISSION.set(self.0);
    }
}

#[cfg(test)]
mod tests {
    use std::task::Poll;
    use std::time::Duration;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn other_tasks_of_the_only_worker_run_while_a_message_is_decoded() {
        let decode = std::future::poll_fn(|_| {
            if !may_block() {
                return Poll::Pending;
            }
            let (sender, receiver) = std::sync::mpsc::sync_channel(1);
            tokio::spawn(async move { sender.send(()) });
            Poll::Ready(receiver.recv_timeout(Duration::from_secs(60)))
        });
        tokio::spawn(reading(decode)).await.unwrap().unwrap();
    }
}
