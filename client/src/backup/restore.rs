//! Builds a world from a backup: it passes through each of its versions in turn, and ends as it was copied.

use oriel_proto::v1::{self, op::Kind};
use tonic::Code;

use super::{Backup, SavedWorld, State, blobs_named_by};
use crate::{Client, Edit, Error, Result, World, json};

impl Backup {
    /// Makes the durable world `name` from the one that had the id `id`, and checks it against the backup.
    ///
    /// It never writes over a world, and a failure deletes the one that it made. The new world has a uid and revisions
    /// of its own.
    pub async fn restore(&self, id: &str, client: &Client, name: &str) -> Result<World> {
        let saved = self.worlds.iter().find(|world| world.id == id);
        let saved = saved.ok_or_else(|| Error::local(Code::NotFound, format!("the backup has no world {id:?}")))?;
        let world = client.create_world(name).await?;
        if let Err(error) = self.fill(&world, saved).await {
            let _ = world.delete().await;
            return Err(error);
        }
        Ok(world)
    }

    async fn fill(&self, world: &World, saved: &SavedWorld) -> Result<()> {
        let mut last = Vec::new();
        for (version, state) in &saved.versions {
            last = self.replace_content(world, &last, state).await?;
            world
                .save(json::from_value(version).map_err(|error| Error::local(Code::DataLoss, error.to_string()))?)
                .await?;
        }
        self.replace_content(world, &last, &saved.current).await.map(drop)
    }

    /// `last` is the snapshot of what the world holds. Returns that of the new state.
    async fn replace_content(&self, world: &World, last: &[v1::Op], state: &State) -> Result<Vec<v1::Op>> {
        let mut ops = self.ops(state).await?;
        let blobs = blobs_named_by(&mut ops).into_iter().chain(state.parts.iter().cloned());
        let blobs: Vec<_> = blobs.filter_map(|name| name.parse().ok()).collect();
        for blob in world.find_missing(&blobs).await? {
            world.upload(self.folder.read_blob(&blob.to_string()).await?).await?;
        }
        world.edit_in_batches(last.iter().filter_map(removal)).await?;
        world.edit(Edit::new().ops(state.parts.iter().cloned().map(Kind::ApplyBlob))).await?;
        let restored = world.snapshot().await?.ops;
        if !restored.iter().filter_map(without_defaults).eq(ops.iter().filter_map(without_defaults)) {
            return Err(Error::local(
                Code::DataLoss,
                format!("the world {:?} does not hold what the backup does", world.id()),
            ));
        }
        Ok(ops)
    }
}

/// The op that takes away what one of a snapshot's made, unless that goes with its parent.
fn removal(op: &v1::Op) -> Option<Kind> {
    Some(match op.kind.as_ref()? {
        Kind::Spawn(entity) if entity.parent().is_empty() => Kind::Despawn(entity.id.clone()),
        Kind::PutMesh(mesh) => Kind::RemoveMesh(mesh.id.clone()),
        Kind::PutMaterial(material) => Kind::RemoveMaterial(material.id.clone()),
        Kind::PutTexture(texture) => Kind::RemoveTexture(texture.id.clone()),
        Kind::PutClip(clip) => Kind::RemoveClip(clip.id.clone()),
        Kind::SetSettings(v1::WorldSettings { extraction, lod, field, environment, imports }) => {
            Kind::SetSettings(v1::WorldSettings {
                extraction: extraction.as_ref().map(|_| Default::default()),
                lod: lod.map(|_| Default::default()),
                field: field.map(|_| Default::default()),
                environment: environment.as_ref().map(|_| Default::default()),
                imports: imports.iter().map(|record| v1::ImportRecord { base: None, ..record.clone() }).collect(),
            })
        }
        _ => return None,
    })
}

/// A section of the settings that was reset is empty, which means the same as absent.
fn without_defaults(op: &v1::Op) -> Option<v1::Op> {
    let Some(Kind::SetSettings(mut settings)) = op.kind.clone() else { return Some(op.clone()) };
    settings.extraction.take_if(|section| *section == Default::default());
    settings.lod.take_if(|section| *section == Default::default());
    settings.field.take_if(|section| *section == Default::default());
    settings.environment.take_if(|section| *section == Default::default());
    (settings != Default::default()).then(|| Kind::SetSettings(settings).into())
}
