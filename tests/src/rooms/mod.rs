//! Sealed levels of box-shaped rooms, with real walls around their doorways.

mod random;

use glam::Vec3;
use oriel_client::{Edit, Entity, Mesh, Portal, Primitive};

pub use self::random::RandomLevel;

/// Neighbouring pieces of wall overlap by this much, so that no pixel falls between them.
const LAP: f32 = 0.01;
/// An opening cuts the walls that are this close to it.
const CUT_DEPTH: f32 = 0.2;

/// An axis-aligned box, which may be flat.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub min: Vec3,
    pub max: Vec3,
}

pub fn block(min: impl Into<Vec3>, max: impl Into<Vec3>) -> Block {
    Block { min: min.into(), max: max.into() }
}

impl Block {
    pub fn center(self) -> Vec3 {
        self.min.midpoint(self.max)
    }

    pub fn size(self) -> Vec3 {
        self.max - self.min
    }

    pub fn grown(self, margin: impl Into<Vec3>) -> Self {
        let margin = margin.into();
        block(self.min - margin, self.max + margin)
    }

    pub fn moved(self, step: Vec3) -> Self {
        block(self.min + step, self.max + step)
    }

    pub fn contains(self, point: Vec3) -> bool {
        point.clamp(self.min, self.max) == point
    }

    pub fn thinnest_axis(self) -> usize {
        self.size().min_position()
    }

    /// The corners of a flat block, counter-clockwise as seen from the side that `towards` points to.
    pub fn outline(self, towards: Vec3) -> [Vec3; 4] {
        let axis = self.thinnest_axis();
        let [u, v] = [1, 2].map(|step| Vec3::AXES[(axis + step) % 3] * self.size());
        let (u, v) = if towards[axis] > 0.0 { (u, v) } else { (v, u) };
        [self.min, self.min + u, self.min + u + v, self.min + v]
    }

    pub fn portal(self, towards: Vec3) -> Portal {
        Portal::new(self.outline(towards))
    }

    pub fn room(self, id: &str) -> Entity {
        Entity::new(id).box_room(self.min, self.max)
    }

    /// An entity that fills it. A flat one shows from both sides. It needs [`meshes`].
    pub fn solid(self, id: impl Into<String>) -> Entity {
        let (axis, size) = (self.thinnest_axis(), self.size());
        let entity = Entity::new(id).at(self.center());
        if size[axis] > 0.0 {
            entity.mesh("cube").scale(size)
        } else {
            entity.mesh(format!("sheet{axis}")).scale(size + Vec3::AXES[axis])
        }
    }

    /// What is left of a flat block around an opening, in strips that overlap.
    fn around(self, opening: Self) -> Vec<Self> {
        let axis = self.thinnest_axis();
        let across = [(axis + 1) % 3, (axis + 2) % 3];
        let cuts = across.iter().all(|&i| opening.min[i] < self.max[i] && self.min[i] < opening.max[i]);
        if !cuts || opening.thinnest_axis() != axis || (opening.min[axis] - self.min[axis]).abs() > CUT_DEPTH {
            return vec![self];
        }
        let strips = across.into_iter().flat_map(|i| {
            let (mut low, mut high) = (self, self);
            (low.max[i], high.min[i]) = (opening.min[i], opening.max[i]);
            [low, high].into_iter().filter(move |strip| strip.size()[i] > 0.0)
        });
        strips.collect()
    }

    /// The six walls around the openings, as "ID/wallN". They reach `half_thickness` to both sides of the faces.
    pub fn walls(self, id: &str, openings: &[Self], half_thickness: f32) -> Vec<Entity> {
        let faces = (0..6).map(|face| {
            let (axis, mut wall) = (face / 2, self.grown(Vec3::splat(LAP + half_thickness)));
            wall.min[axis] = if face % 2 == 0 { self.min[axis] } else { self.max[axis] };
            wall.max[axis] = wall.min[axis];
            wall
        });
        let pieces = openings.iter().fold(faces.collect::<Vec<_>>(), |pieces, &opening| {
            pieces.into_iter().flat_map(|piece| piece.around(opening)).collect()
        });
        let thicken = |piece: Self| piece.grown(Vec3::AXES[piece.thinnest_axis()] * half_thickness);
        (0..).zip(pieces).map(|(n, piece)| thicken(piece).solid(format!("{id}/wall{n}")).parent(id)).collect()
    }
}

/// The unit cube, and unit squares across each axis.
pub fn meshes() -> Edit {
    (0..3).fold(Edit::new().put_mesh(Mesh::new("cube", Primitive::cuboid(Vec3::ONE))), |edit, axis| {
        let half = (Vec3::ONE - Vec3::AXES[axis]) / 2.0;
        let sheet = Primitive::new(block(-half, half).outline(Vec3::ONE)).indices([0, 1, 2, 0, 2, 3, 0, 2, 1, 0, 3, 2]);
        edit.put_mesh(Mesh::new(format!("sheet{axis}"), sheet))
    })
}

/// A cube of 20 cm.
pub fn prop(id: &str, at: impl Into<Vec3>) -> Entity {
    Entity::new(id).mesh("cube").at(at).scale(Vec3::splat(0.2))
}

/// Rooms with walls of no thickness, and the portals that make openings in them.
#[derive(Clone, Default)]
pub struct Plan {
    rooms: Vec<(String, Block)>,
    openings: Vec<Block>,
    portals: Vec<Entity>,
    half_thickness: f32,
}

impl Plan {
    /// Rooms "r0", "r1", ... of 4 x 3 x 4 m along +X from the origin, joined by doors "d0", "d1", ... in line.
    pub fn corridor(rooms: usize) -> Self {
        (0..rooms).fold(Self::default(), |plan, n| {
            let (x, id) = (4.0 * n as f32, format!("r{n}"));
            let plan = plan.room(&id, block([x, 0.0, -2.0], [x + 4.0, 3.0, 2.0]));
            if n == 0 { plan } else { plan.door(&format!("d{}", n - 1), &format!("r{}", n - 1), &id, doorway(x, 0.0)) }
        })
    }

    pub fn thick_walls(self, half_thickness: f32) -> Self {
        Self { half_thickness, ..self }
    }

    pub fn room(mut self, id: &str, hull: Block) -> Self {
        self.rooms.push((id.to_owned(), hull));
        self
    }

    /// A portal out of the room `from`. An empty `to` autolinks.
    pub fn door(mut self, id: &str, from: &str, to: &str, opening: Block) -> Self {
        let owner = self.rooms.iter().find(|room| room.0 == from).expect("a room comes before its doors").1;
        self.portals
            .push(Entity::new(id).parent(from).portal(opening.portal(opening.center() - owner.center()).to(to)));
        self.openings.push(opening);
        self
    }

    pub fn edit(&self) -> Edit {
        let walls = self.rooms.iter().flat_map(|(id, hull)| hull.walls(id, &self.openings, self.half_thickness));
        meshes().spawn_all(self.rooms.iter().map(|(id, hull)| hull.room(id))).spawn_all(&self.portals).spawn_all(walls)
    }
}

/// An opening 1 m wide and 2 m high in the plane at `x`, centred on `z`.
pub fn doorway(x: f32, z: f32) -> Block {
    block([x, 0.0, z - 0.5], [x, 2.0, z + 0.5])
}
