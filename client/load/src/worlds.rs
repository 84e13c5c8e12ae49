//! The worlds of a run. Boxes only ever go into worlds of the run's own, so no way of ending it can leave one behind.

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::join_all;
use oriel_client::{BlobId, Client, World, v1};

use crate::{Error, Scenario, scenario::WorldSource};

/// How long a server that may be gone is given to free them.
const FREEING_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Worlds {
    pub all: Vec<World>,
    are_made: bool,
}

impl Worlds {
    /// Each world is listed as soon as it is made, so that [`free`](Self::free) finds it if this fails or is dropped.
    pub async fn prepare(&mut self, scenario: &Scenario, client: &Client) -> Result<(), Error> {
        self.are_made = scenario.makes_worlds();
        if let (WorldSource::World(id), false) = (&scenario.place, self.are_made) {
            self.all.push(client.world(id).await?);
            return Ok(());
        }
        for _ in 0..scenario.worlds {
            let world = match scenario.durable {
                true => client.create_world("").await?,
                false => client.temporary_world().await?,
            };
            self.all.push(world.clone());
            match &scenario.place {
                WorldSource::Scene(file) => {
                    drop(world.import(file).await.map_err(|error| Error::in_file(file, error))?)
                }
                WorldSource::World(id) => copy(&client.world(id).await?, &world).await?,
            }
        }
        Ok(())
    }

    pub async fn free(self) {
        let made = self.all.iter().filter(|_| self.are_made);
        let _ = tokio::time::timeout(FREEING_LIMIT, join_all(made.map(World::delete))).await;
    }
}

async fn copy(from: &World, to: &World) -> Result<(), Error> {
    let mut ops = from.snapshot().await?.ops;
    let mut blobs = BTreeSet::new();
    for buffer in ops.iter_mut().flat_map(v1::Op::buffers_mut) {
        if let Some(v1::buffer::Source::Blob(name)) = &buffer.source {
            blobs.insert(name.parse::<BlobId>().map_err(Error::new)?);
        }
    }
    // In a fleet the copy may be on a node that lacks them.
    for blob in to.find_missing(&Vec::from_iter(blobs)).await? {
        to.upload(from.download(blob).await?).await?;
    }
    to.edit_in_batches(ops).await?;
    Ok(())
}
