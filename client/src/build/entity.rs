use glam::{DVec3, Quat, Vec3};
use oriel_proto::v1;

use super::{point, points, strings};

builder! {
    /// An entity to spawn or put, or the components that an update sets.
    Entity(Entity)
}

impl Entity {
    /// An entity with no components.
    pub fn new(id: impl Into<String>) -> Self {
        Self(v1::Entity { id: id.into(), ..Default::default() })
    }

    /// Names it for people.
    pub fn named(self, name: impl Into<String>) -> Self {
        self.with(|entity| entity.name = Some(name.into()))
    }

    /// Sets one key of its user data.
    pub fn data(self, key: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
        let value = oriel_proto::user_data::value_from_json(value.into());
        self.with(|entity| _ = entity.user_data.get_or_insert_default().fields.insert(key.into(), value))
    }

    /// Makes its transform relative to this entity.
    pub fn parent(self, parent: impl Into<String>) -> Self {
        self.with(|entity| entity.parent = Some(parent.into()))
    }

    /// Sets the whole transform, for instance from a `glam::Affine3A`.
    pub fn transform(self, transform: impl Into<v1::Transform>) -> Self {
        self.with(|entity| entity.transform = Some(transform.into()))
    }

    /// Sets the translation. An update replaces the transform whole, unless it names its fields.
    pub fn at(self, translation: impl Into<Vec3>) -> Self {
        self.at_exact(translation.into().as_dvec3())
    }

    /// Sets the translation in double precision, for places far from the origin.
    pub fn at_exact(self, translation: impl Into<DVec3>) -> Self {
        let transform = self.0.transform.unwrap_or_default().with_exact_translation(translation.into());
        self.transform(transform)
    }

    /// Sets the rotation.
    pub fn rotation(self, rotation: Quat) -> Self {
        self.with(|entity| entity.transform.get_or_insert_default().rotation = Some(rotation.into()))
    }

    /// Sets the scale.
    pub fn scale(self, scale: impl Into<Vec3>) -> Self {
        self.with(|entity| entity.transform.get_or_insert_default().scale = Some(point(scale)))
    }

    /// Hides or shows it, with its descendants.
    pub fn hidden(self, hidden: bool) -> Self {
        self.with(|entity| entity.hidden = Some(hidden))
    }

    /// Places this mesh.
    pub fn mesh(self, mesh: impl Into<String>) -> Self {
        self.with(|entity| entity.instance.get_or_insert_default().mesh = mesh.into())
    }

    /// Overrides the material of the mesh's first primitive.
    pub fn material(self, material: impl Into<String>) -> Self {
        self.materials([material])
    }

    /// Overrides the mesh's materials, by primitive.
    pub fn materials(self, materials: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|entity| entity.instance.get_or_insert_default().materials = strings(materials))
    }

    /// Has it and its descendants draw with this material variant.
    pub fn variant(self, name: impl Into<String>) -> Self {
        self.with(|entity| entity.variant = Some(name.into()))
    }

    /// Sets the weights of its mesh's morph targets.
    pub fn weights(self, weights: impl IntoIterator<Item = f32>) -> Self {
        self.with(|entity| entity.morph = Some(v1::Morph { weights: weights.into_iter().collect() }))
    }

    /// Makes it the root of a rig, which plays as this [`Animation`](crate::Animation) says.
    pub fn animation(self, animation: impl Into<v1::Animation>) -> Self {
        self.with(|entity| entity.animation = Some(Box::new(animation.into())))
    }

    /// Gives it the name by which the clips and the skins of its rig know it.
    pub fn animation_target(self, name: impl Into<String>) -> Self {
        self.with(|entity| entity.animation_target = Some(name.into()))
    }

    /// Says where the instance appears.
    pub fn stages(self, stages: impl IntoIterator<Item = v1::Stage>) -> Self {
        let stages = stages.into_iter().map(i32::from).collect();
        self.with(|entity| entity.instance.get_or_insert_default().stages = stages)
    }

    /// Switches between the mesh's levels at these `(border, play)` distances, nearest first.
    pub fn lod(self, band: v1::LodBand, boundaries: impl IntoIterator<Item = (f32, f32)>) -> Self {
        let boundaries = boundaries.into_iter().map(|(border, play)| v1::LodBoundary { border, play }).collect();
        self.with(|entity| entity.lod_switch = Some(v1::LodSwitch { boundaries, scale: None, band: band.into() }))
    }

    /// Says how the instance finds its rooms.
    pub fn portal_mode(self, mode: v1::PortalMode) -> Self {
        self.with(|entity| entity.cull.get_or_insert_default().portal_mode = mode.into())
    }

    /// Makes it a room: the convex hull of these local points.
    pub fn room(self, hull: impl IntoIterator<Item = impl Into<Vec3>>) -> Self {
        self.with(|entity| entity.room = Some(v1::Room { points: points(hull) }))
    }

    /// Makes it a room in the shape of this local box.
    pub fn box_room(self, min: impl Into<Vec3>, max: impl Into<Vec3>) -> Self {
        let (min, max) = (min.into(), max.into());
        let corner = |bits: u8| Vec3::select(glam::BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0), max, min);
        self.room((0..8).map(corner))
    }

    /// Makes it a room whose hull is estimated from its contents and portals.
    pub fn estimated_room(self) -> Self {
        self.with(|entity| entity.room = Some(v1::Room::default()))
    }

    /// Gives the rooms below it a priority.
    pub fn room_group(self, priority: i32) -> Self {
        self.with(|entity| entity.room_group = Some(v1::RoomGroup { priority }))
    }

    /// Makes it a [`Portal`](crate::Portal) out of its nearest ancestor room.
    pub fn portal(self, portal: impl Into<v1::Portal>) -> Self {
        self.with(|entity| entity.portal = Some(portal.into()))
    }

    /// Culls what is wholly behind a sphere around its origin.
    pub fn sphere_occluder(self, radius: f32) -> Self {
        self.occluder(v1::occluder::Shape::SphereRadius(radius))
    }

    /// Culls what is wholly behind this convex polygon, from either side.
    pub fn polygon_occluder(self, outline: impl IntoIterator<Item = impl Into<Vec3>>) -> Self {
        let outline = Some(v1::Polygon { points: points(outline) });
        self.occluder(v1::occluder::Shape::Polygon(v1::OccluderPolygon { outline, ..Default::default() }))
    }

    /// Culls what is wholly behind this shape.
    pub fn occluder(self, shape: v1::occluder::Shape) -> Self {
        self.with(|entity| entity.occluder = Some(v1::Occluder { shape: Some(shape) }))
    }

    /// Makes it a [`Light`](crate::Light), which shines down its -Z.
    pub fn light(self, light: impl Into<v1::Light>) -> Self {
        self.with(|entity| entity.light = Some(light.into()))
    }

    /// Turns its -Z, down which lights shine and cameras look, the shortest way to this direction.
    pub fn facing(self, direction: impl Into<Vec3>) -> Self {
        self.rotation(Quat::from_rotation_arc(Vec3::NEG_Z, direction.into().normalize_or(Vec3::NEG_Z)))
    }

    /// Lets a view look through it.
    pub fn camera(self, projection: v1::Projection) -> Self {
        self.with(|entity| entity.camera = Some(projection))
    }

    /// Gives it a local box that gets presence events.
    pub fn notifier(self, min: impl Into<Vec3>, max: impl Into<Vec3>) -> Self {
        self.with(|entity| entity.notifier = Some(v1::Bounds { min: Some(point(min)), max: Some(point(max)) }))
    }
}
