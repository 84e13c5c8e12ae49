//! A world with its visibility.

use std::collections::BTreeSet;

use glam::Vec3;
use oriel_client::{Camera, Edit, v1};
use oriel_scene::{CameraSpec, Culling, World};
use oriel_visibility::{Culled, Visibility};

pub const WIDTH: u32 = 32;
pub const HEIGHT: u32 = 18;

#[derive(Default)]
pub struct Stage {
    pub world: World,
    pub visibility: Visibility,
}

/// A camera that looks from the first room of a corridor along its doors.
pub fn down_the_corridor() -> Camera {
    Camera::look_at([1.0, 1.0, 0.0], [9.0, 1.0, 0.0])
}

impl Stage {
    pub fn new(edit: Edit) -> Self {
        let mut stage = Self::default();
        stage.edit(edit);
        stage
    }

    pub fn edit(&mut self, edit: Edit) {
        self.try_edit(edit).expect("the edit is valid");
    }

    pub fn try_edit(&mut self, edit: Edit) -> Result<(), oriel_scene::Error> {
        let outcome = self.world.apply_inline(v1::EditRequest::from(edit).ops);
        let changes = self.world.settle();
        self.visibility.update(&self.world, &changes, &[], |key| self.world.bounds(key).is_some());
        outcome.map(drop)
    }

    pub fn afresh(&self) -> Self {
        Self::new(Edit::new().ops(self.world.snapshot().into_ops()))
    }

    pub fn resolve(&self, camera: &Camera) -> oriel_scene::Camera {
        CameraSpec::parse(camera)
            .and_then(|camera| camera.resolve(&self.world, WIDTH, HEIGHT))
            .expect("the camera is valid")
    }

    pub fn cull_with(&self, camera: &Camera, culling: Culling) -> Culled {
        self.visibility.cull(&self.world, &self.resolve(camera), culling)
    }

    pub fn stats(&self, camera: &Camera) -> v1::CullStats {
        self.cull_with(camera, Culling::Full).stats
    }

    pub fn ids(&self, keys: &[oriel_scene::EntityKey]) -> BTreeSet<&str> {
        let ids: BTreeSet<&str> = keys.iter().map(|&key| &**self.world.id(key)).collect();
        assert_eq!(ids.len(), keys.len(), "an entity is listed twice");
        ids
    }

    /// What is drawn, without the walls.
    pub fn drawn(&self, camera: &Camera) -> Vec<&str> {
        self.ids(&self.cull_with(camera, Culling::Full).visible)
            .into_iter()
            .filter(|id| !id.contains("/wall"))
            .collect()
    }

    pub fn explain(&self, camera: &Camera, id: &str) -> v1::ExplainResponse {
        let key = self.world.key(id).expect("the entity exists");
        self.visibility.explain(&self.world, &self.resolve(camera), Culling::Full, key)
    }

    pub fn rooms_of(&self, id: &str) -> Vec<String> {
        self.explain(&down_the_corridor(), id).rooms
    }

    pub fn home_of(&self, id: &str) -> Option<&str> {
        Some(self.world.id(self.visibility.home_room(self.world.key(id)?)?))
    }

    pub fn room_at(&self, eye: impl Into<Vec3>) -> String {
        let eye = eye.into();
        self.stats(&Camera::look_at(eye, eye + Vec3::X)).camera_room
    }

    /// Returns each warning as "CODE SUBJECT".
    pub fn warnings(&self) -> Vec<String> {
        let (warnings, count) = self.visibility.warnings(usize::MAX);
        assert_eq!(warnings.len(), count as usize);
        warnings.iter().map(|warning| format!("{} {}", warning.code, warning.subject)).collect()
    }
}
