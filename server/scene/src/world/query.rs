//! Finds entities and lists assets, a page at a time.

use std::sync::Arc;

use oriel_proto::{Reference, v1};
use prost::Message;

use super::World;
use super::index::Term;
use crate::asset::{AssetContent, AssetKind};
use crate::{Aabb, At, Entity, EntityKey, Error, check};

const DEFAULT_PAGE_SIZE: u32 = 100;
/// The most that a page holds, and the most candidates that it looks at, which bounds its cost in any world.
const MOST_PAGE_SIZE: u32 = 10_000;
/// A page ends once it has this many bytes. With one more item of the largest size it still fits a message.
const PAGE_BYTES: usize = 1 << 20;

pub struct QueryPage<T> {
    pub items: Vec<T>,
    /// The token of the next page, which is empty on the last page.
    pub next_token: String,
}

impl<T: Message> QueryPage<T> {
    /// `read` gives a candidate's token, and its item if it is wanted.
    fn fill<C, Token: ToString>(
        size: u32,
        candidates: impl Iterator<Item = C>,
        read: impl Fn(C) -> (Token, Option<T>),
    ) -> Result<Self, Error> {
        let size =
            check::within(if size == 0 { DEFAULT_PAGE_SIZE } else { size }, 1..=MOST_PAGE_SIZE).at("page_size")?;
        let (mut items, mut bytes, mut candidates) = (Vec::new(), 0, (1..).zip(candidates).peekable());
        while let Some((seen, candidate)) = candidates.next() {
            let (token, item) = read(candidate);
            bytes += item.as_ref().map_or(0, Message::encoded_len);
            items.extend(item);
            let is_full = items.len() == size as usize || bytes >= PAGE_BYTES || seen == MOST_PAGE_SIZE;
            if is_full && candidates.peek().is_some() {
                return Ok(Self { items, next_token: token.to_string() });
            }
        }
        Ok(Self { items, next_token: String::new() })
    }
}

/// The conditions of a query that need no camera.
pub struct Query<'a> {
    request: &'a v1::QueryEntitiesRequest,
    lower_case_name: String,
    components: Vec<&'static str>,
    asset: Option<Reference<'a>>,
    pub bounds: Option<Aabb>,
}

impl<'a> Query<'a> {
    pub fn parse(request: &'a v1::QueryEntitiesRequest) -> Result<Self, Error> {
        let component = |name: &String| {
            let known = v1::Entity::COMPONENTS;
            let unknown = || Error::invalid(format_args!("{name:?} is not one of {}", known.join(", ")));
            known.iter().copied().find(|known| known == name).ok_or_else(unknown)
        };
        let mut components = check::each("components", &request.components, component)?;
        components.sort_unstable();
        components.dedup();
        let asset = request.asset.as_ref().map(|asset| asset.reference().ok_or_else(check::missing));
        Ok(Self {
            request,
            lower_case_name: check::reference(&request.name).at("name")?.to_lowercase(),
            components,
            asset: asset.transpose().at("asset.kind")?,
            bounds: request.bounds.map(check::bounds).transpose().at("bounds")?,
        })
    }

    /// Returns index terms, each of which lists every entity that the query can find.
    fn terms(&self) -> impl Iterator<Item = Term> {
        let parent = self.request.parent.as_deref().map(|id| Term::Parent((!id.is_empty()).then(|| id.into())));
        let mesh =
            self.asset.filter(|asset| matches!(asset, Reference::Mesh(_))).map(|mesh| Term::Mesh(mesh.id().into()));
        let rare = self.components.iter().filter(|name| !Entity::COMMON_COMPONENTS.contains(name));
        rare.map(|name| Term::Component(name)).chain(parent).chain(mesh)
    }

    fn accepts(&self, world: &World, key: EntityKey) -> bool {
        let entity = world.entity(key);
        let is_named = |text: &str| text.to_lowercase().contains(&self.lower_case_name);
        self.request.parent.as_deref().is_none_or(|parent| entity.parent().map_or("", |own| own) == parent)
            && self.components.iter().all(|name| entity.has_component(name))
            && self.bounds.is_none_or(|bounds| world.bounds(key).is_some_and(|own| own.intersects(&bounds)))
            && (self.lower_case_name.is_empty() || is_named(entity.name()) || is_named(entity.id()))
            && self.asset.is_none_or(|asset| uses(world, key, asset))
    }
}

fn uses(world: &World, key: EntityKey, asset: Reference<'_>) -> bool {
    if let Reference::Clip(id) = asset {
        return world.entity(key).clips().any(|clip| clip == id);
    }
    let Some(instance) = world.model_of(key).map(|model| world.model(model)) else { return false };
    let fallback = world.settings().fallback_material.as_deref();
    let levels = world.mesh(instance.mesh()).into_iter().flat_map(|mesh| &mesh.levels);
    let mut materials = (levels.flat_map(|level| level.primitives.iter().enumerate()))
        .filter_map(|(index, primitive)| instance.material(index, primitive).or(fallback));
    match asset {
        Reference::Material(id) => materials.any(|material| material == id),
        Reference::Texture(id) => (materials.filter_map(|material| world.material(material)))
            .any(|material| material.maps.iter().flatten().any(|map| map.texture == id)),
        mesh => instance.mesh() == mesh.id(),
    }
}

impl World {
    /// A page of the entities that a query finds in a settled world, among `candidates` if there are any.
    pub fn query(
        &mut self,
        query: &Query<'_>,
        candidates: Option<Vec<EntityKey>>,
    ) -> Result<QueryPage<v1::Entity>, Error> {
        let v1::QueryEntitiesRequest { page_size, page_token: after, parent, .. } = query.request;
        if let Some(parent) = parent.as_deref().filter(|parent| !parent.is_empty() && self.key(parent).is_none()) {
            return Err(Error::not_found("entity", parent).at("parent"));
        }
        if candidates.is_none() {
            self.tree.build_index();
        }
        let read = |key| (self.id(key), query.accepts(self, key).then(|| self.entity(key).to_proto()));
        let Some(mut candidates) = candidates else {
            let index = self.tree.index();
            let term = query.terms().min_by_key(|term| index.count(term));
            let ids = index.after(&term.unwrap_or(Term::Any), after);
            return QueryPage::fill(*page_size, ids.filter_map(|id| self.key(id)), read);
        };
        candidates.retain(|&key| **self.id(key) > **after);
        let looked_at = MOST_PAGE_SIZE as usize + 1;
        if candidates.len() > looked_at {
            candidates.select_nth_unstable_by_key(looked_at, |&key| self.id(key));
            candidates.truncate(looked_at);
        }
        candidates.sort_unstable_by_key(|&key| self.id(key));
        QueryPage::fill(*page_size, candidates.into_iter(), read)
    }

    /// The ids of the portals that name this room.
    pub(crate) fn portals_to(&mut self, room: &str) -> Vec<Arc<str>> {
        self.tree.build_index();
        self.tree.index().after(&Term::LinkedRoom(room.into()), "").cloned().collect()
    }

    pub fn list_assets(&self, request: &v1::ListAssetsRequest) -> Result<QueryPage<v1::AssetInfo>, Error> {
        let (noun, after) = request.page_token.split_once(' ').unwrap_or((AssetKind::Texture.noun(), ""));
        let first = AssetKind::ALL.into_iter().find(|kind| kind.noun() == noun);
        let first = first.ok_or_else(|| Error::invalid("is not from this call").at("page_token"))?;
        let kinds = AssetKind::ALL.into_iter().filter(|kind| (first..AssetKind::Import).contains(kind));
        let assets = kinds.flat_map(|kind| self.assets.after(kind, if kind == first { after } else { "" }));
        QueryPage::fill(request.page_size, assets, |asset| {
            let named = match asset.kind {
                AssetKind::Texture => v1::asset_ref::Kind::Texture,
                AssetKind::Material => v1::asset_ref::Kind::Material,
                AssetKind::Clip => v1::asset_ref::Kind::Clip,
                _ => v1::asset_ref::Kind::Mesh,
            };
            let (duration, variants) = match &asset.content {
                AssetContent::Clip(clip) => (clip.duration, Vec::new()),
                AssetContent::Mesh(mesh) => (0.0, mesh.variants().into_iter().map(Into::into).collect()),
                _ => Default::default(),
            };
            let info = v1::AssetInfo {
                duration,
                variants,
                asset: Some(named(asset.id.to_string()).into()),
                name: asset.labels().0.to_owned(),
                user_data: asset.labels().1.cloned(),
                payload_bytes: asset.payload_bytes(),
            };
            (format!("{} {}", asset.kind.noun(), asset.id), Some(info))
        })
    }
}
