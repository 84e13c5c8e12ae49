//! Random sealed levels, edits that keep them sealed, and cameras in them.

use fastrand::Rng;
use glam::{Affine3A, EulerRot, Quat, Vec3, vec3};
use oriel_client::{Camera, Edit, Entity, Light, Mesh, Primitive, v1::PortalMode};

use super::{Block, block, meshes};

const HEIGHT: f32 = 3.0;
const PROPS: usize = 40;

struct Door {
    from: String,
    to: String,
    opening: Block,
    towards: Vec3,
}

/// A grid of rooms of uneven sizes, with up to two doors between neighbours and a house inside some.
pub struct RandomLevel {
    rng: Rng,
    cells: Vec<Block>,
    /// The houses, each with the index of the cell around it.
    houses: Vec<(usize, Block)>,
    doors: Vec<Door>,
    /// With thick walls, hulls may be estimated or leave gaps, and cameras keep off the walls.
    half_thickness: f32,
    world_from_level: Affine3A,
}

impl RandomLevel {
    /// The level, and the edit that builds it.
    pub fn new(seed: u64) -> (Self, Edit) {
        let mut rng = Rng::with_seed(seed);
        let half_thickness = if rng.bool() { 0.0 } else { 0.06 };
        let gap = if half_thickness > 0.0 && rng.bool() { 0.05 } else { 0.0 };
        let [xs, zs] = [(); 2].map(|()| {
            let sizes: Vec<f32> = (0..rng.usize(2..=4)).map(|_| 4.0 + 3.0 * rng.f32()).collect();
            sizes
                .iter()
                .scan(0.0, |at, size| Some((std::mem::replace(at, *at + size + gap), *size)))
                .collect::<Vec<_>>()
        });
        let cells = xs.iter().flat_map(|&(x, width)| {
            zs.iter().map(move |&(z, depth)| block([x, 0.0, z], [x + width, HEIGHT, z + depth]))
        });
        let (houses, doors) = (Vec::new(), Vec::new());
        let mut level =
            Self { rng, cells: cells.collect(), houses, doors, half_thickness, world_from_level: Affine3A::IDENTITY };
        for cell in 0..level.cells.len() {
            if (cell + 1) % zs.len() != 0 {
                level.add_doors(cell, cell + 1, Vec3::Z, gap);
            }
            if cell + zs.len() < level.cells.len() {
                level.add_doors(cell, cell + zs.len(), Vec3::X, gap);
            }
            if level.rng.u8(..4) == 0 {
                level.add_house(cell);
            }
        }
        let edit = level.build();
        (level, edit)
    }

    fn add_doors(&mut self, from: usize, to: usize, towards: Vec3, gap: f32) {
        let (cell, along) = (self.cells[from], vec3(towards.z, 0.0, towards.x));
        let half = cell.size().dot(along) / 2.0;
        for side in [0.0, half] {
            if self.rng.u8(..5) < 3 {
                let corner =
                    cell.min + towards * (cell.size() + gap / 2.0) + along * (side + 0.2 + 0.5 * self.rng.f32());
                let sill = Vec3::Y * self.rng.f32();
                let opening = block(corner + sill, corner + along * (0.6 + 0.5 * self.rng.f32()) + Vec3::Y * 2.2);
                self.doors.push(Door { from: format!("cell{from}"), to: format!("cell{to}"), opening, towards });
            }
        }
    }

    fn add_house(&mut self, cell: usize) {
        let middle = self.cells[cell].center();
        for towards in [Vec3::X, Vec3::NEG_X, Vec3::Z].into_iter().take(self.rng.usize(1..=3)) {
            let opening = block(middle + towards, middle + towards).grown((Vec3::ONE - towards.abs()) * 0.5);
            self.doors.push(Door { from: format!("house{cell}"), to: format!("cell{cell}"), opening, towards });
        }
        self.houses.push((cell, block(middle - 1.0, middle + 1.0)));
    }

    fn build(&mut self) -> Edit {
        let openings: Vec<Block> = self.doors.iter().map(|door| door.opening).collect();
        let mut edit = meshes().spawn(Entity::new("level")).spawn(Entity::new("indoors").parent("level").room_group(1));
        for cell in 0..self.cells.len() {
            let walls = self.cells[cell].walls(&format!("cell{cell}"), &openings, self.half_thickness);
            edit = edit.put(self.cell(cell)).spawn_all(walls);
        }
        for &(cell, house) in &self.houses {
            let id = format!("house{cell}");
            let walls = house.walls(&id, &openings, 0.0).into_iter().map(|wall| wall.parent(format!("cell{cell}")));
            edit = edit.spawn(house.room(&id).parent("indoors")).spawn_all(walls);
        }
        edit = (0..self.doors.len()).fold(edit, |edit, door| self.put_door(edit, door));
        edit = (0..PROPS).fold(edit, |edit, prop| edit.put(self.prop(prop)));
        edit.put_mesh(self.prop_mesh()).put(self.screen())
    }

    /// A few random changes.
    pub fn edit(&mut self) -> Edit {
        (0..self.rng.usize(1..6)).fold(Edit::new(), |edit, _| {
            let (prop, cell) = (self.rng.usize(..PROPS), self.rng.usize(..self.cells.len()));
            match self.rng.u8(..12) {
                0 => edit.put(self.cell(cell)),
                1 => edit.put_mesh(self.prop_mesh()),
                2 => edit.put(self.screen()),
                3 => edit.put(self.root()),
                4 => edit.put(self.prop(prop)).despawn(format!("prop{prop}")),
                5..8 if !self.doors.is_empty() => {
                    let door = self.rng.usize(..self.doors.len());
                    self.put_door(edit, door)
                }
                _ => edit.put(self.prop(prop)),
            }
        })
    }

    /// The last cell owns no door, so the level stays sealed when it ceases to be a room.
    fn cell(&mut self, cell: usize) -> Entity {
        let id = format!("cell{cell}");
        let entity = match self.rng.u8(..3) {
            0 if cell + 1 == self.cells.len() => Entity::new(id),
            1 if self.half_thickness > 0.0 => Entity::new(id).estimated_room(),
            _ => self.cells[cell].room(&id),
        };
        entity.parent("level")
    }

    /// Its portal may be off the wall, backwards, bent, autolinked, closed or gone.
    fn put_door(&mut self, edit: Edit, index: usize) -> Edit {
        let (Door { from, to, opening, towards }, rng) = (&self.doors[index], &mut self.rng);
        let (state, offset) = (rng.u8(..8), [0.0, 0.0, 0.02, -0.02][rng.usize(..4)]);
        let mut portal = opening.moved(towards * offset).portal(towards * if rng.u8(..6) == 0 { -1.0 } else { 1.0 });
        if rng.u8(..8) == 0 {
            portal.points[0] = (Vec3::from(portal.points[0]) + towards * 0.01).into();
            portal.points.iter_mut().for_each(|point| *point = Vec3::from(*point).lerp(opening.center(), -0.02).into());
        }
        let portal = portal.to(if rng.bool() { to.as_str() } else { "" }).closed(state == 0);
        let entity = Entity::new(format!("door{index}")).parent(from);
        let leaf = opening.grown((Vec3::ONE - towards.abs()) * 0.01).solid(format!("leaf{index}"));
        let leaf = leaf.parent(if from.starts_with("house") { to } else { from }).hidden(state > 1);
        // A wall in the middle of a thick doorway is not where the hulls end, so only thin ones are walled up.
        edit.put(if state == 1 && self.half_thickness == 0.0 { entity } else { entity.portal(portal) }).put(leaf)
    }

    fn point_in(&mut self, space: Block) -> Vec3 {
        space.min + space.size() * vec3(self.rng.f32(), self.rng.f32(), self.rng.f32())
    }

    fn any_cell(&mut self) -> Block {
        self.cells[self.rng.usize(..self.cells.len())]
    }

    fn turn(&mut self) -> Quat {
        let angles = self.point_in(block([-3.0; 3], [3.0; 3]));
        Quat::from_euler(EulerRot::YXZ, angles.x, angles.y, angles.z)
    }

    /// It may reach through walls, but not out of a house that is its home.
    fn prop(&mut self, index: usize) -> Entity {
        let space = self.any_cell().grown([0.2; 3]);
        let (mut at, mut parent) = (self.point_in(space), format!("cell{}", self.rng.usize(..self.cells.len())));
        if let Some(&(cell, house)) = self.houses.iter().find(|(_, house)| house.grown([0.01; 3]).contains(at)) {
            (at, parent) = (self.point_in(house.grown([-0.6; 3])), format!("house{cell}"));
        }
        let modes =
            [PortalMode::Static, PortalMode::Dynamic, PortalMode::Roaming, PortalMode::Global, PortalMode::Ignore];
        let (mode, scale) = (modes[self.rng.usize(..14) % 5], self.point_in(block([0.1; 3], [0.6; 3])));
        let entity = Entity::new(format!("prop{index}")).mesh("prop").at(at).rotation(self.turn()).scale(scale);
        let entity = if self.rng.u8(..6) == 0 { entity.light(Light::point(5.0).range(3.0)) } else { entity };
        let is_clear_of_walls = self.cells.iter().any(|cell| cell.grown([-0.6; 3]).contains(at));
        let is_at_home =
            parent.strip_prefix("cell").is_none_or(|cell| self.cells[cell.parse::<usize>().unwrap()].contains(at));
        entity
            .parent(if self.rng.bool() { &parent } else { "level" })
            .hidden(self.rng.u8(..12) == 0)
            .portal_mode(mode)
            .with(|entity| entity.cull.get_or_insert_default().include_in_bound = Some(is_clear_of_walls && is_at_home))
    }

    fn prop_mesh(&mut self) -> Mesh {
        Mesh::new("prop", Primitive::cuboid(self.point_in(block([0.3; 3], [1.0; 3]))))
    }

    /// A free-standing wall that is an occluder too.
    fn screen(&mut self) -> Entity {
        let space = self.any_cell();
        let outline = block([0.0, -0.49, -0.49], [0.0, 0.49, 0.49]).outline(Vec3::X);
        let entity = Entity::new("screen").parent("level").mesh("sheet0").polygon_occluder(outline);
        entity.at(self.point_in(space)).rotation(self.turn()).scale([1.0, 3.0, 3.0]).portal_mode(PortalMode::Global)
    }

    fn root(&mut self) -> Entity {
        let scale = vec3(if self.rng.bool() { 1.0 } else { -1.0 }, 1.0, 1.0);
        let (rotation, at) =
            (if self.rng.bool() { self.turn() } else { Quat::IDENTITY }, self.point_in(block([-50.0; 3], [50.0; 3])));
        self.world_from_level = Affine3A::from_scale_rotation_translation(scale, rotation, at);
        Entity::new("level").at(at).rotation(rotation).scale(scale)
    }

    /// A random camera for a picture of this size. It may stand in a doorway, and among thin walls its near plane may
    /// cut them.
    pub fn camera(&mut self, width: u32, height: u32) -> Camera {
        let is_thin = self.half_thickness == 0.0;
        let space = match self.rng.u8(..4) {
            0 if !self.doors.is_empty() => {
                let door = &self.doors[self.rng.usize(..self.doors.len())];
                let depth = [0.0, 0.03, 0.1][self.rng.usize(..3)];
                door.opening.grown(door.towards.abs() * (depth + 0.2) - 0.2)
            }
            _ => self.any_cell().grown([if is_thin { 0.0 } else { -0.3 }; 3]),
        };
        let eye = self.point_in(space);
        let target = match self.rng.usize(..self.doors.len() + 3) {
            door if door < self.doors.len() => self.point_in(self.doors[door].opening.grown([1.0; 3])),
            _ => eye + self.turn() * Vec3::X,
        };
        let [eye, target] = [eye, target].map(|point| self.world_from_level.transform_point3(point));
        let camera = Camera::look_at_with_up(eye, target, self.turn() * Vec3::Y);
        let (width, height, [a, b]) = (width as f32, height as f32, [self.rng.f32(), self.rng.f32()]);
        match self.rng.u8(..6) {
            0 => camera.orthographic(if is_thin { 0.2 + 8.0 * a * a } else { 0.1 }),
            1 => camera.intrinsics(width, width * 1.2, width * (1.4 * a - 0.2), height * (1.4 * b - 0.2)),
            2 if is_thin => camera.near(2.0 * a + 0.001).far(3.0 + 20.0 * b),
            3 => camera.near(0.001),
            _ => camera.fov_y(0.3 + 1.2 * a),
        }
    }
}
