//! Tells the page each second whether the server answers. The streams ride out an outage in silence, so they cannot.

use std::time::Duration;

use oriel_client::Client;
use tokio::time::{sleep, timeout};

use crate::message::{Failure, Outbox, ToPage};

const PERIOD: Duration = Duration::from_secs(1);
/// With the period, this stays below `SILENCE_MS` in `page/state/bridge.js`.
const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) async fn send(client: &Client, outbox: &Outbox) -> Result<(), Failure> {
    loop {
        sleep(PERIOD).await;
        let outage = match timeout(PATIENCE, client.is_serving()).await {
            Err(_) => Some("The server does not answer.".to_owned()),
            Ok(Ok(false)) => Some("The server is shutting down.".to_owned()),
            Ok(Err(error)) if error.is_transient() => Some(error.to_string()),
            // A refusal is an answer too.
            Ok(_) => None,
        };
        outbox.send(ToPage::Pulse { outage }.into()).await?;
    }
}
