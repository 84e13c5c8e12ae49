//! Keeping a world as it is now, reading it as it was, and forking it.

use oriel_proto::v1;

use crate::client::{answer, split_id};
use crate::{Error, Result, World};

impl World {
    /// Keeps the world as it is now under a name that is free. [`Edit::restore_version`](crate::Edit::restore_version)
    /// brings it back. `author` may be empty.
    pub async fn save_version(&self, name: &str, author: &str) -> Result<v1::Version> {
        self.save(v1::Version { name: name.into(), author: author.into(), ..Default::default() }).await
    }

    pub(crate) async fn save(&self, v1::Version { name, author, save_time, .. }: v1::Version) -> Result<v1::Version> {
        let request =
            v1::SaveVersionRequest { world: self.name(), world_uid: self.uid.to_string(), name, author, save_time };
        let call = || async { answer(self.client.world_service().save_version(request.clone()).await) };
        self.client.retry(call).await?.version.ok_or_else(|| Error::protocol("it has no version"))
    }

    /// Lists the world's versions, oldest first.
    pub async fn versions(&self) -> Result<Vec<v1::Version>> {
        let request = v1::ListVersionsRequest { world: self.name() };
        let call = || async { answer(self.client.world_service().list_versions(request.clone()).await) };
        Ok(self.client.retry(call).await?.versions)
    }

    /// Deletes a version for good.
    pub async fn delete_version(&self, name: &str) -> Result<()> {
        let request =
            v1::DeleteVersionRequest { world: self.name(), world_uid: self.uid.to_string(), name: name.into() };
        answer(self.client.world_service().delete_version(request).await).map(drop)
    }

    /// One of the world's versions, as a world that can be drawn, queried, exported and forked, but not changed.
    pub fn version(&self, name: &str) -> Self {
        let (world, node) = split_id(&self.id);
        Self { id: format!("{world}/{name}{node}").into(), ..self.clone() }
    }

    /// Makes a durable world on the same node that starts with this one's content. An empty name is generated.
    pub async fn fork(&self, name: &str) -> Result<Self> {
        let request = v1::CreateWorldRequest { name: name.to_owned(), idle_ttl: None, source: self.name() };
        self.client.handle(answer(self.client.world_service().create_world(request).await)?.world)
    }
}
