//! A real PostgreSQL and a real HAProxy on loopback, for the tests and benchmarks of fleets.

mod database;
mod proxy;

use std::net::{Ipv4Addr, SocketAddr};
use std::process::Command;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

pub use database::{Database, PASSWORD};
use oriel_client::Client;
pub use proxy::Fleet;

/// A client that reports each failure, and does not try again.
pub async fn impatient(url: String) -> Client {
    Client::builder(url).retry(false).connect().await.unwrap()
}

/// A loopback address that nothing else uses, for what must be known before it is bound or be bound twice.
pub fn own_address() -> SocketAddr {
    static NEXT: AtomicU8 = AtomicU8::new(1);
    let [.., high, low] = std::process::id().to_be_bytes();
    (Ipv4Addr::new(127, high | 1, low, NEXT.fetch_add(1, Ordering::Relaxed)), 20051).into()
}

pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt().await {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Sends a signal, such as `STOP`, to a process that the caller started.
pub fn signal(pid: u32, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success());
}
