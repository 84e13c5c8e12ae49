//! The instances in a part of the world, hidden or not, at a cost that follows how many there are.

use std::cell::Cell;

use oriel_scene::{Aabb, Camera, EntityKey};

use crate::Visibility;
use crate::view::{CullCamera, ViewVolume};

impl Visibility {
    /// The instances whose world boxes meet `region`.
    pub fn in_box(&self, region: &Aabb) -> Vec<EntityKey> {
        self.meeting(|bounds| bounds.intersects(region))
    }

    /// The drawable instances that meet `region` and are at least `size` long.
    /// Stops and returns `None` if there are more than `most`.
    pub fn few_in_box(&self, region: &Aabb, size: f32, most: usize) -> Option<Vec<EntityKey>> {
        let (mut keys, is_full) = (Vec::new(), Cell::new(false));
        let meets = |bounds: &Aabb| !is_full.get() && bounds.intersects(region) && bounds.size() >= size;
        for tree in [&self.objects.housed, &self.objects.loose] {
            tree.filter(meets, |key, _| {
                keys.push(key);
                is_full.set(keys.len() > most);
            });
        }
        (!is_full.get()).then_some(keys)
    }

    /// The instances whose world boxes meet a camera's frustum.
    pub fn in_frustum(&self, camera: &Camera) -> Vec<EntityKey> {
        let lens = CullCamera::new(camera);
        let frustum = ViewVolume::new(&lens, &lens.screen);
        self.meeting(|bounds| frustum.meets(bounds))
    }

    fn meeting(&self, meets: impl Fn(&Aabb) -> bool) -> Vec<EntityKey> {
        let mut keys = Vec::new();
        for tree in self.objects.trees() {
            tree.filter(&meets, |key, _| keys.extend(meets(&self.objects.bounds(key)).then_some(key)));
        }
        keys
    }
}
