use glam::{Vec2, Vec3};
use oriel_proto::v1;

use super::point;

builder! {
    /// The entities that meet every condition that is added.
    #[derive(Default)]
    Query(QueryEntitiesRequest)
}

impl Query {
    /// A query that finds every entity.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the children of this entity, or with `""` the entities without a parent.
    pub fn children_of(self, parent: impl Into<String>) -> Self {
        self.with(|query| query.parent = Some(parent.into()))
    }

    /// Keeps the entities whose name or id contains this text, in any letter case.
    pub fn named(self, text: impl Into<String>) -> Self {
        self.with(|query| query.name = text.into())
    }

    /// Keeps the entities that have this component, given by its field name.
    pub fn having(self, component: impl Into<String>) -> Self {
        self.with(|query| query.components.push(component.into()))
    }

    /// Keeps the entities that draw with this asset, directly or through a mesh or a material.
    pub fn using(self, asset: impl Into<v1::AssetRef>) -> Self {
        self.with(|query| query.asset = Some(asset.into()))
    }

    /// Keeps the instances whose world box meets this one.
    pub fn in_box(self, min: impl Into<Vec3>, max: impl Into<Vec3>) -> Self {
        self.with(|query| query.bounds = Some(v1::Bounds { min: Some(point(min)), max: Some(point(max)) }))
    }

    /// Keeps the instances whose world box shows between these pixels of a view's picture, whatever is in front.
    pub fn in_rectangle(self, view: impl Into<v1::View>, min: impl Into<Vec2>, max: impl Into<Vec2>) -> Self {
        let (view, min, max) = (Some(view.into()), Some(min.into().into()), Some(max.into().into()));
        self.with(|query| query.rectangle = Some(v1::ScreenRectangle { view, min, max }))
    }
}
