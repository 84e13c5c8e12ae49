//! Recognises a mesh that surrounds its own middle, as a dome, a ball or a bare room does.

use glam::Vec3;

/// Which way all the triangles of a shell face.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Inward,
    Outward,
}

impl Shell {
    /// `None` unless every triangle faces `middle`, or every one faces away from it. Most meshes fail within a few.
    pub fn around(middle: Vec3, positions: &[Vec3], triangles: &[[u32; 3]]) -> Option<Self> {
        let mut facings = triangles.iter().filter_map(|triangle| {
            let [a, b, c] = triangle.map(|corner| (positions[corner as usize] - middle).as_dvec3());
            let normal = (b - a).cross(c - a);
            // A sliver, such as those at a pole, faces nowhere in particular.
            (normal.length() > 1e-6 * a.length_squared()).then(|| match normal.normalize().dot(a) / a.length() {
                ..-0.05 => Some(Self::Inward),
                0.05.. => Some(Self::Outward),
                _ => None,
            })
        });
        let first = facings.next()??;
        facings.all(|facing| facing == Some(first)).then_some(first)
    }
}
