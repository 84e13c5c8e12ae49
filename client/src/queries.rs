//! Finding entities, and listing and picturing assets.

use bytes::Bytes;
use oriel_proto::v1;

use crate::client::answer;
use crate::{Result, World};

/// For a caller who wants everything, few large pages are quickest.
const WHOLE_PAGE: u32 = 10_000;

impl World {
    /// Every entity that a [`Query`](crate::Query) finds, in id order. Edits may come between its pages.
    pub async fn query(&self, query: impl Into<v1::QueryEntitiesRequest>) -> Result<Vec<v1::Entity>> {
        let (mut request, mut entities) =
            (v1::QueryEntitiesRequest { page_size: WHOLE_PAGE, ..query.into() }, Vec::new());
        loop {
            let page = self.query_page(request.clone()).await?;
            entities.extend(page.entities);
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                return Ok(entities);
            }
        }
    }

    /// The one page that the query's `page_size` and `page_token` ask for.
    pub async fn query_page(&self, query: impl Into<v1::QueryEntitiesRequest>) -> Result<v1::QueryEntitiesResponse> {
        let request = v1::QueryEntitiesRequest { world: self.name(), ..query.into() };
        self.client.retry(|| async { answer(self.client.world_service().query_entities(request.clone()).await) }).await
    }

    /// Lists the world's textures, then its materials, meshes and clips, each in id order and without their content.
    pub async fn assets(&self) -> Result<Vec<v1::AssetInfo>> {
        let mut request = v1::ListAssetsRequest { world: self.name(), page_size: WHOLE_PAGE, ..Default::default() };
        let mut assets = Vec::new();
        loop {
            let call = || async { answer(self.client.world_service().list_assets(request.clone()).await) };
            let page = self.client.retry(call).await?;
            assets.extend(page.assets);
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() {
                return Ok(assets);
            }
        }
    }

    /// A square PNG of one asset, up to 512 pixels a side.
    pub async fn thumbnail(&self, asset: impl Into<v1::AssetRef>, size: u32) -> Result<Bytes> {
        let request = v1::GetThumbnailRequest { world: self.name(), asset: Some(asset.into()), size };
        let call = || async { answer(self.client.render_service().get_thumbnail(request.clone()).await) };
        Ok(self.client.retry(call).await?.png)
    }
}
