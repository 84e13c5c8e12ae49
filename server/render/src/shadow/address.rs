//! Where a page lies, as shading names it and as its light sees it.

use bytemuck::{Pod, Zeroable};
use glam::{DAffine3, DVec3, DVec4, Vec3, Vec4};
use oriel_packet::{DAabb, PlacedLight};
use oriel_scene::{Camera, ContentHash};

use super::PAGE_TEXELS;

/// The lights that reach one place share at least this many texels for each pixel, and at most four times that.
const TEXELS_A_PIXEL: u32 = 4;
/// How far a ledge reaches to each side. It is as far as the filter does.
pub(super) const LEDGE_TEXELS: f64 = 1.5;

/// The number by which shading asks for one of a light's pages: a level, a column and a row, from the top bit down.
///
/// A lamp has a cube of maps. Its level is 16 times the face, plus the power of two of the pages across that. A sun's
/// level is 64 plus the power of two of a page's side in metres, and its columns and rows count from the eye's page.
pub mod key {
    pub const LEVEL_SHIFT: u32 = 24;
    pub const COLUMN_SHIFT: u32 = 12;
    pub const FACE_SHIFT: u32 = 4;
    pub const FINEST_LAMP_LEVEL: i32 = 12;
    pub const METRE_LEVEL: i32 = 64;
    /// The column and the row of the eye's page.
    pub const EYE_PAGE: i32 = 2048;
}

/// What shading needs to find a light's pages: `ShadowSource` in `shadows.wesl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ShadowSource {
    /// A lamp's position relative to the eye, or the unit vector to a sun.
    pub place: Vec3,
    /// How many pixels one of its texels may cover.
    pub coarseness: f32,
    /// A sun's axes. They are zero for a lamp.
    pub across: Vec4,
    pub down: Vec4,
    /// The eye along those two axes, and then what single precision has lost of that.
    pub eye: Vec4,
}

impl ShadowSource {
    #[inline]
    pub fn is_sun(&self) -> bool {
        self.across != Vec4::ZERO
    }
}

/// A page of a light, wherever the camera is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Address {
    level: i32,
    column: i64,
    row: i64,
}

/// A light that casts shadows in one frame.
pub(super) struct Projector {
    pub source: ShadowSource,
    /// The hash of all that the light's pages depend on, besides the casters.
    pub hash: ContentHash,
    position: DVec3,
    range: f64,
}

impl Projector {
    /// `eye` is where the camera is among the casters. `detail` is all else that changes its pages.
    pub fn new(placed: &PlacedLight, camera: &Camera, eye: DVec3, detail: &[u8]) -> Self {
        let coarseness = placed.crowding.max(1) as f32 / TEXELS_A_PIXEL as f32;
        let mut source = ShadowSource { coarseness, ..Zeroable::zeroed() };
        if placed.is_directional() {
            let axes = <[Vec3; 2]>::from(placed.direction.any_orthonormal_pair());
            let [across, down] = axes.map(|axis| axis.as_dvec3().dot(eye));
            let lost = |along: f64| (along - f64::from(along as f32)) as f32;
            (source.place, source.across, source.down) = (-placed.direction, axes[0].extend(0.0), axes[1].extend(0.0));
            source.eye = Vec4::new(across as f32, down as f32, lost(across), lost(down));
            let hash = ContentHash::of([bytemuck::bytes_of(&source.place), detail]);
            return Self { source, hash, position: DVec3::ZERO, range: f64::INFINITY };
        }
        source.place = placed.position - camera.eye;
        let position = placed.position.as_dvec3() + (eye - camera.eye.as_dvec3());
        let range = placed.light.range.map_or(f64::INFINITY, f64::from);
        Self { source, hash: ContentHash::of([bytemuck::bytes_of(&position.extend(range)), detail]), position, range }
    }

    pub fn address(&self, key: u32) -> Address {
        let level = (key >> key::LEVEL_SHIFT) as i32;
        let [column, row] = [key >> key::COLUMN_SHIFT, key].map(|bits| i64::from(bits % (1 << key::COLUMN_SHIFT)));
        let [first_column, first_row] = self.first_page(level);
        Address { level, column: first_column + column, row: first_row + row }
    }

    /// The key of a page, unless it is too far from this frame's eye to have one.
    pub fn key(&self, Address { level, column, row }: Address) -> Option<u32> {
        let [first_column, first_row] = self.first_page(level);
        let field = |index: i64| u32::try_from(index).ok().filter(|index| index >> key::COLUMN_SHIFT == 0);
        let (column, row) = (field(column - first_column)?, field(row - first_row)?);
        Some((level as u32) << key::LEVEL_SHIFT | column << key::COLUMN_SHIFT | row)
    }

    /// The column and the row that a key counts from.
    fn first_page(&self, level: i32) -> [i64; 2] {
        let of_eye = |along: f32| libm::ldexp(along.into(), key::METRE_LEVEL - level).floor() as i64;
        let first = |along| of_eye(along).saturating_sub(key::EYE_PAGE.into()).min(i64::MAX / 2);
        if self.source.is_sun() { [self.source.eye.x, self.source.eye.y].map(first) } else { [0; 2] }
    }

    pub fn frustum(&self, Address { level, column, row }: Address) -> Frustum {
        let texels = PAGE_TEXELS as f64;
        if self.source.is_sun() {
            let side = libm::ldexp(1.0, level - key::METRE_LEVEL);
            let [across, down] = [self.source.across, self.source.down].map(|axis| axis.truncate().as_dvec3());
            // The axes are square only to single precision, so the corner is solved for.
            let along = across.cross(down);
            let corner = (down.cross(along) * column as f64 + along.cross(across) * row as f64) * side;
            let forward = along.normalize() * -along.dot(self.source.place.as_dvec3()).signum();
            let [x, y] = [across, down].map(|axis| (axis * (texels / side)).extend(0.0));
            let (origin, texel) = (corner / along.length_squared(), side / texels);
            return Frustum { origin, rows: [x, y, DVec4::W], forward, texel, lamp_range: None };
        }
        let (face, pages) = (level >> key::FACE_SHIFT, libm::ldexp(1.0, level % (1 << key::FACE_SHIFT)));
        let [x, y, z] = DVec3::AXES;
        let [axis, across, down] = [[x, y, z], [y, x, z], [z, x, y]][(face as usize / 2).min(2)];
        let forward = if face % 2 == 0 { axis } else { -axis };
        let row_of = |side: DVec3, page: i64| ((side + forward) * (0.5 * pages) - forward * page as f64) * texels;
        let rows = [row_of(across, column), row_of(down, row), forward].map(|row| row.extend(0.0));
        Frustum { origin: self.position, rows, forward, texel: 2.0 / (pages * texels), lamp_range: Some(self.range) }
    }
}

/// The space that a page looks through.
#[derive(Clone, Copy)]
pub(super) struct Frustum {
    /// What all else is relative to. It is a lamp's position.
    pub origin: DVec3,
    /// A point is at sample `(x / w, y / w)`, where these three give `x`, `y` and `w`.
    pub rows: [DVec4; 3],
    /// The unit vector along which depth grows.
    pub forward: DVec3,
    /// A texel's side where `w` is one.
    pub texel: f64,
    /// The lamp's range, or `None` for a sun.
    pub lamp_range: Option<f64>,
}

impl Frustum {
    /// The frustum's four side planes, which face inwards. They leave room for the ledges of what lies just outside.
    pub fn sides(&self) -> [DVec4; 4] {
        let ([x, y, w], end) = (self.rows, PAGE_TEXELS as f64 + LEDGE_TEXELS);
        [x + w * LEDGE_TEXELS, y + w * LEDGE_TEXELS, w * end - x, w * end - y]
    }

    /// The greatest nearness of any point of a box in world space. Nearness grows towards the light, and is linear
    /// across a page.
    pub fn nearness(&self, bounds: &DAabb) -> f64 {
        let [min, max] = [bounds.min, bounds.max].map(|corner| (corner - self.origin) * self.forward);
        let depth = min.min(max).element_sum();
        if self.lamp_range.is_some() { 1.0 / depth.max(0.0) } else { -depth }
    }

    /// Returns a test of whether a box in world space may reach into the frustum.
    pub fn box_test(&self) -> impl Fn(&DAabb) -> bool + use<> {
        let (Self { origin, lamp_range, .. }, sides) = (*self, self.sides());
        move |bounds| {
            reaches(&sides, bounds.min - origin, bounds.max - origin)
                && lamp_range.is_none_or(|range| bounds.distance(origin) <= range)
        }
    }

    /// Returns a test of whether a box in an object's own space may reach within the frustum's sides. The box is given
    /// by its least and its greatest corner.
    pub fn local_box_test(&self, relative_from_object: &DAffine3) -> impl Fn(Vec3, Vec3) -> bool + use<> {
        let DAffine3 { matrix3, translation } = *relative_from_object;
        let sides =
            self.sides().map(|side| (matrix3.transpose() * side.truncate()).extend(side.dot(translation.extend(1.0))));
        move |min, max| reaches(&sides, min.as_dvec3(), max.as_dvec3())
    }
}

#[inline]
fn reaches(sides: &[DVec4; 4], min: DVec3, max: DVec3) -> bool {
    sides.iter().all(|side| (side.truncate() * min).max(side.truncate() * max).element_sum() + side.w >= 0.0)
}
