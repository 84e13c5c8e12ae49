//! What refers to which asset. No index holds that, so ask once for all the assets of an edit.

use oriel_proto::v1::{self, op::Kind};

use crate::asset::{AssetKind, Stored};
use crate::{Entity, Settings, World};

/// An asset, whether it is there or not.
pub(super) type AssetId<'a> = (AssetKind, &'a str);

/// Something that can refer to assets.
#[derive(Clone, Copy)]
pub(super) enum User<'a> {
    Entity(&'a Entity),
    Asset(&'a Stored),
    Settings(&'a Settings),
}

impl<'a> User<'a> {
    pub fn all_in(world: &'a World) -> impl Iterator<Item = Self> {
        let entities = world.keys().map(|key| Self::Entity(world.entity(key)));
        entities.chain(world.assets.all().map(Self::Asset)).chain([Self::Settings(world.settings())])
    }

    pub fn for_each_asset(self, mut visit: impl FnMut(AssetId<'_>)) {
        let mut visit_op =
            |op: &v1::Op| op.references().into_iter().filter_map(AssetKind::named_by).for_each(&mut visit);
        match self {
            Self::Asset(asset) => visit_op(&asset.op),
            Self::Settings(settings) => visit_op(&Kind::SetSettings(settings.source.clone()).into()),
            Self::Entity(entity) => {
                entity.clips().for_each(|id| visit((AssetKind::Clip, id)));
                let Some(instance) = entity.instance() else { return };
                visit((AssetKind::Mesh, instance.mesh()));
                instance.source().materials.iter().for_each(|id| visit((AssetKind::Material, id)));
            }
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Entity(entity) => format!("the entity {:?}", entity.id()),
            Self::Asset(asset) => format!("the {} {:?}", asset.kind.noun(), asset.id),
            Self::Settings(_) => "the settings".into(),
        }
    }
}
