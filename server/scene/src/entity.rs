use std::sync::Arc;

use oriel_proto::v1;
use prost::Message;

use crate::{
    Aabb, Animation, At, Changed, Cull, Error, Instance, Light, Limits, LodSwitch, Occluder, Portal, Projection, Room,
    check,
};

/// The validated components of an entity. It is immutable, small, and gives back the message that it came from.
#[derive(Debug)]
pub struct Entity {
    pub(crate) id: Arc<str>,
    parent: Option<Arc<str>>,
    name: Option<Box<str>>,
    /// The translation, the rotation and the scale.
    transform: Option<(Option<v1::Vec3>, Option<v1::Quat>, Option<v1::Vec3>)>,
    hidden: Option<bool>,
    pub(crate) instance: Option<Arc<Instance>>,
    lod_switch: Option<Arc<LodSwitch>>,
    cull: Option<v1::CullInstance>,
    animated: Option<Box<AnimationComponents>>,
    rare: Option<Box<RareComponents>>,
}

/// The components that most worlds do not use at all, and that others have on most entities.
#[derive(Debug, Default, PartialEq)]
struct AnimationComponents {
    translation_offset: Option<v1::Offset>,
    animation_target: Option<Box<str>>,
}

/// The components that few entities have.
#[derive(Debug)]
struct RareComponents {
    source: v1::Entity,
    room: Option<Room>,
    portal: Option<Portal>,
    occluder: Option<Occluder>,
    light: Option<Light>,
    camera: Option<Projection>,
    notifier: Option<Aabb>,
    animation: Option<Animation>,
    variant: Option<Arc<str>>,
}

impl RareComponents {
    fn parse(source: v1::Entity) -> Result<Self, Error> {
        check::user_data(source.user_data.as_ref()).at("user_data")?;
        for extras in source.file.iter().flat_map(|file| {
            [&file.asset_extras, &file.extras, &file.scene_extras, &file.camera_extras, &file.light_extras]
        }) {
            check::user_data(extras.as_ref()).at("file")?;
        }
        check::reference(source.original_id()).at("original_id")?;
        check::reference(source.variant()).at("variant")?;
        let weights = source.morph.as_ref().map_or(&[][..], |morph| &morph.weights);
        check::each("morph.weights", weights, |&weight| check::coordinate(weight))?;
        Ok(Self {
            animation: source.animation.as_deref().map(Animation::parse).transpose().at("animation")?,
            variant: source.variant.as_deref().filter(|name| !name.is_empty()).map(Into::into),
            room: source.room.as_ref().map(Room::parse).transpose().at("room")?,
            portal: source.portal.as_ref().map(Portal::parse).transpose().at("portal")?,
            occluder: source.occluder.as_ref().map(Occluder::parse).transpose().at("occluder")?,
            light: source.light.as_ref().map(Light::parse).transpose().at("light")?,
            camera: source.camera.as_ref().map(Projection::parse).transpose().at("camera")?,
            notifier: source.notifier.map(check::bounds).transpose().at("notifier")?,
            source,
        })
    }
}

/// Takes a neighbour's copy of a component when it is equal, since a million instances mostly repeat a few.
fn shared<S: PartialEq, T>(
    source: Option<S>,
    like: Option<&Arc<T>>,
    source_of: fn(&T) -> &S,
    parse: fn(S) -> Result<T, Error>,
) -> Result<Option<Arc<T>>, Error> {
    match (source, like) {
        (None, _) => Ok(None),
        (Some(source), Some(like)) if *source_of(like) == source => Ok(Some(like.clone())),
        (Some(source), _) => Ok(Some(Arc::new(parse(source)?))),
    }
}

impl Entity {
    pub(crate) const COMMON_COMPONENTS: [&str; 8] =
        ["parent", "name", "transform", "hidden", "instance", "lod_switch", "cull", "animation_target"];

    /// Validates what can be validated without a world. Parts equal to those of `like` share its memory.
    pub fn parse(source: v1::Entity, like: Option<&Self>) -> Result<Self, Error> {
        check::id(&source.id).at("id")?;
        let id = like.map(|like| &like.id).filter(|id| ***id == source.id).cloned();
        let id = id.unwrap_or_else(|| source.id.as_str().into());
        Self::parse_components(id.clone(), source, like).map_err(|error| error.about(&id))
    }

    fn parse_components(id: Arc<str>, mut source: v1::Entity, like: Option<&Self>) -> Result<Self, Error> {
        Limits::check("op_bytes", Limits::OP_BYTES, source.encoded_len() as u64)?;
        source.id = String::new();
        let parent = source.parent.take().map(|parent| {
            let same = like.and_then(|like| like.parent.as_ref()).filter(|other| ***other == parent);
            same.cloned().unwrap_or_else(|| parent.into())
        });
        parent.as_deref().map(check::reference).transpose().at("parent")?;
        source.transform.as_ref().map(check::transform).transpose().at("transform")?;
        source.cull.map(|cull| check::known::<v1::PortalMode>(cull.portal_mode)).transpose().at("cull.portal_mode")?;
        check::reference(source.animation_target()).at("animation_target")?;
        let animated = AnimationComponents {
            translation_offset: source.transform.and_then(|transform| transform.translation_offset),
            animation_target: source.animation_target.take().map(Into::into),
        };
        let (instance, lod_switch) =
            like.map_or((None, None), |like| (like.instance.as_ref(), like.lod_switch.as_ref()));
        Ok(Self {
            id,
            parent,
            name: source.name.take().map(Into::into),
            transform: source.transform.take().map(|own| (own.translation, own.rotation, own.scale)),
            animated: (animated != AnimationComponents::default()).then(|| Box::new(animated)),
            hidden: source.hidden.take(),
            instance: shared(source.instance.take(), instance, Instance::source, Instance::parse).at("instance")?,
            lod_switch: shared(source.lod_switch.take(), lod_switch, LodSwitch::source, LodSwitch::parse)
                .at("lod_switch")?,
            cull: source.cull.take(),
            rare: if source == v1::Entity::default() { None } else { Some(Box::new(RareComponents::parse(source)?)) },
        })
    }

    /// The message that it was parsed from.
    pub fn to_proto(&self) -> v1::Entity {
        v1::Entity {
            id: self.id.to_string(),
            parent: self.parent.as_deref().map(str::to_owned),
            name: self.name.as_deref().map(str::to_owned),
            transform: self.transform(),
            animation_target: self.animated.as_ref().and_then(|own| own.animation_target.as_deref()).map(Into::into),
            hidden: self.hidden,
            instance: self.instance().map(|instance| instance.source().clone()),
            lod_switch: self.lod_switch().map(|switch| switch.source().clone()),
            cull: self.cull,
            ..self.rare.as_ref().map(|rare| rare.source.clone()).unwrap_or_default()
        }
    }

    pub(crate) fn differences(&self, other: &Self) -> Changed {
        let flag = |differs, flag| if differs { flag } else { Changed::empty() };
        flag(self.parent() != other.parent(), Changed::PARENT)
            | flag(self.transform() != other.transform(), Changed::TRANSFORM)
            | flag(self.hidden() != other.hidden(), Changed::HIDDEN)
            | flag(self.instance != other.instance, Changed::INSTANCE)
            | flag(self.lod_switch != other.lod_switch, Changed::LOD_SWITCH)
            | flag(self.cull() != other.cull(), Changed::CULL)
            | flag(self.room() != other.room(), Changed::ROOM)
            | flag(self.room_group() != other.room_group(), Changed::ROOM_GROUP | Changed::ANCESTRY)
            | flag(self.heritage() != other.heritage(), Changed::ANCESTRY)
            | flag(self.animation() != other.animation(), Changed::ANIMATION)
            | flag(self.weights() != other.weights(), Changed::MORPH)
            | flag(self.portal() != other.portal(), Changed::PORTAL)
            | flag(self.occluder() != other.occluder(), Changed::OCCLUDER)
            | flag(self.light() != other.light(), Changed::LIGHT)
            | flag(self.camera() != other.camera(), Changed::CAMERA)
            | flag(self.notifier() != other.notifier(), Changed::NOTIFIER)
    }

    /// What of it bears on its descendants, besides its place, its hiddenness and its room group.
    fn heritage(&self) -> impl PartialEq {
        let is_estimated_room = self.room().map(|room| room.points.is_empty());
        (is_estimated_room, self.animation().is_some(), self.animation_target(), self.variant())
    }

    pub fn id(&self) -> &Arc<str> {
        &self.id
    }

    /// The entity's display name, which may be empty.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    pub(crate) fn original_id(&self) -> Option<&str> {
        self.rare.as_ref()?.source.original_id.as_deref()
    }

    /// The names of the components that it has and that most entities lack.
    pub(crate) fn rare_components(&self) -> impl Iterator<Item = &'static str> {
        self.rare.iter().flat_map(|rare| rare.source.components())
    }

    pub(crate) fn has_component(&self, name: &str) -> bool {
        let common = [
            self.parent().is_some(),
            self.name.is_some(),
            self.transform.is_some(),
            self.hidden(),
            self.instance.is_some(),
            self.lod_switch.is_some(),
            self.cull.is_some(),
            self.animation_target().is_some(),
        ];
        let place = Self::COMMON_COMPONENTS.iter().position(|common| *common == name);
        place.map_or_else(|| self.rare_components().any(|own| own == name), |place| common[place])
    }

    /// The parent's id.
    pub fn parent(&self) -> Option<&Arc<str>> {
        self.parent.as_ref().filter(|parent| !parent.is_empty())
    }

    #[inline]
    pub(crate) fn transform(&self) -> Option<v1::Transform> {
        let translation_offset = self.animated.as_ref().and_then(|own| own.translation_offset);
        self.transform.map(|(translation, rotation, scale)| v1::Transform {
            translation,
            rotation,
            scale,
            translation_offset,
        })
    }

    pub fn animation(&self) -> Option<&Animation> {
        self.rare.as_ref()?.animation.as_ref()
    }

    /// The ids of the clips that it plays or offers.
    pub(crate) fn clips(&self) -> impl Iterator<Item = &str> {
        let animation = self.rare.iter().filter_map(|rare| rare.source.animation.as_deref());
        animation.flat_map(|own| own.clips.iter().chain([&own.clip])).map(String::as_str).filter(|id| !id.is_empty())
    }

    pub(crate) fn animation_target(&self) -> Option<&str> {
        self.animated.as_ref()?.animation_target.as_deref().filter(|name| !name.is_empty())
    }

    /// The weights of its mesh's morph targets.
    pub(crate) fn weights(&self) -> Option<&[f32]> {
        Some(&self.rare.as_ref()?.source.morph.as_ref()?.weights)
    }

    /// Returns `Some(None)` if the entity names the empty variant, which stands for none.
    pub(crate) fn variant(&self) -> Option<Option<&Arc<str>>> {
        self.rare.as_ref().filter(|rare| rare.source.variant.is_some()).map(|rare| rare.variant.as_ref())
    }

    /// Whether the entity itself is hidden. [`crate::World::is_hidden`] counts its ancestors too.
    pub fn hidden(&self) -> bool {
        self.hidden.unwrap_or(false)
    }

    pub fn instance(&self) -> Option<&Instance> {
        self.instance.as_deref()
    }

    pub fn lod_switch(&self) -> Option<&LodSwitch> {
        self.lod_switch.as_deref()
    }

    /// The entity's culling settings, with defaults filled in.
    pub fn cull(&self) -> Cull {
        self.cull.unwrap_or_default().into()
    }

    pub fn room(&self) -> Option<&Room> {
        self.rare.as_ref()?.room.as_ref()
    }

    /// The group's priority.
    pub fn room_group(&self) -> Option<i32> {
        Some(self.rare.as_ref()?.source.room_group?.priority)
    }

    pub fn portal(&self) -> Option<&Portal> {
        self.rare.as_ref()?.portal.as_ref()
    }

    pub fn occluder(&self) -> Option<&Occluder> {
        self.rare.as_ref()?.occluder.as_ref()
    }

    /// The light as it was set. [`crate::World::light`] gives it as it is posed.
    pub fn light(&self) -> Option<&Light> {
        self.rare.as_ref()?.light.as_ref()
    }

    pub fn camera(&self) -> Option<&Projection> {
        self.rare.as_ref()?.camera.as_ref()
    }

    /// The notifier's box, in local space.
    pub fn notifier(&self) -> Option<Aabb> {
        self.rare.as_ref()?.notifier
    }
}
