//! The instances in a part of the world, hidden or not, at a cost that follows how many there are.

use oriel_scene::{Aabb, Camera, EntityKey};

use crate::Visibility;
use crate::view::{Lens, ViewVolume};

impl Visibility {
    /// Those whose world boxes meet this one.
    pub fn in_box(&self, region: &Aabb) -> Vec<EntityKey> {
        self.meeting(|bounds| bounds.intersects(region))
    }

    /// Those whose world boxes meet a camera's frustum.
    pub fn in_frustum(&self, camera: &Camera) -> Vec<EntityKey> {
        let lens = Lens::new(camera);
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
