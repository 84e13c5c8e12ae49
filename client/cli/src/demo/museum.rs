//! A grid of halls joined by arches.

use std::f32::consts::FRAC_PI_2;

use oriel_client::glam::{IVec2, Quat, Vec3, vec3};
use oriel_client::v1::{self, LodBand, Stage};
use oriel_client::{Camera, Edit, Entity, Light, Portal};

use super::assets::{self, DOOR_RADIUS, FACE, HALF, HEIGHT, PAINTS, SPRING};

/// Halls along each side.
const SIDE: i32 = 7;
/// The neighbour behind each wall, in the order of quarter turns about +Y.
const WALLS: [(&str, IVec2); 4] =
    [("north", IVec2::NEG_Y), ("west", IVec2::NEG_X), ("south", IVec2::Y), ("east", IVec2::X)];

pub fn camera() -> Camera {
    let hall = centre(IVec2::new(SIDE / 2, SIDE - 1));
    Camera::look_at(hall + vec3(-0.3, 1.65, 2.4), hall + vec3(0.3, 1.75, -5.0)).fov_y(54f32.to_radians())
}

pub fn edit() -> Edit {
    let sun = Entity::new("sun").facing([0.3, -1.0, -0.5]).light(Light::directional(3.0).color([1.0, 0.93, 0.8]));
    let halls = (0..SIDE).flat_map(|x| (0..SIDE).map(move |z| IVec2::new(x, z)));
    let settings = v1::WorldSettings {
        environment: Some(v1::EnvironmentSettings { intensity: Some(0.75), ..Default::default() }),
        field: Some(v1::FieldSettings { cell_size: Some(0.125), resolution: Some(96), levels: Some(5) }),
        ..Default::default()
    };
    assets::put_all(Edit::new().settings(settings)).spawn(sun).spawn_all(halls.flat_map(hall))
}

fn name(hall: IVec2) -> String {
    format!("hall {}{}", char::from(b'A' + hall.x as u8), hall.y + 1)
}

fn centre(hall: IVec2) -> Vec3 {
    vec3(hall.x as f32, 0.0, hall.y as f32) * 2.0 * HALF
}

fn with_lod(entity: Entity) -> Entity {
    entity.lod(LodBand::Hysteresis, [(11.0, 1.0), (26.0, 2.0)])
}

fn hall(at: IVec2) -> Vec<Entity> {
    let room = name(at);
    let part = |part: &str| Entity::new(format!("{room}/{part}")).parent(&room);
    let paint = |shift: i32| PAINTS[(at.x * 2 - at.y + shift).rem_euclid(PAINTS.len() as i32) as usize].0;
    let mut entities = vec![
        Entity::new(&room).at(centre(at)).box_room([-HALF, 0.0, -HALF], [HALF, HEIGHT, HALF]),
        part("floor").mesh("floor"),
        part("ceiling").mesh("ceiling"),
    ];
    for (turns, (side, step)) in WALLS.into_iter().enumerate() {
        let turn = Quat::from_rotation_y(FRAC_PI_2 * turns as f32);
        let place =
            |what: &str, point: [f32; 3]| part(&format!("{side} {what}")).at(turn * Vec3::from(point)).rotation(turn);
        let next = at + step;
        let has_door = next.min_element() >= 0 && next.max_element() < SIDE;
        entities.push(place("wall", [0.0; 3]).mesh(if has_door { "arch" } else { "wall" }).material(paint(0)));
        // Portals are two-way, so each doorway needs one.
        if has_door && turns < 2 {
            let (side, top) = (DOOR_RADIUS, SPRING + DOOR_RADIUS);
            let outline = [[side, 0.0, 0.0], [-side, 0.0, 0.0], [-side, top, 0.0], [side, top, 0.0]];
            entities.push(place("door", [0.0, 0.0, -HALF]).portal(Portal::new(outline).to(name(next))));
        }
        for (hand, sign) in [("left", -1.0), ("right", 1.0)] {
            let light = Light::point(1.0).color([1.0, 0.72, 0.42]).range(3.5);
            let lamp = place(&format!("{hand} lamp"), [sign * 2.05, 3.1, FACE + 0.35]).mesh("lamp");
            entities.push(lamp.stages([Stage::Camera]).light(light));
            let picture = place(&format!("{hand} picture"), [sign * 3.1, 2.7, FACE]).mesh("picture");
            entities.push(picture.materials(["stone", paint(2 + sign as i32), paint(2)]).stages([Stage::Camera]));
        }
        entities.push(with_lod(place("column", [-4.15, 0.0, -4.15]).mesh("column")));
        entities.push(place("pedestal", [2.2, 0.0, -1.6]).mesh("pedestal"));
        entities.push(with_lod(match (turns as i32 + at.x + at.y).rem_euclid(4) {
            1 => place("sculpture", [2.2, 1.88, -1.6]).scale([0.9; 3]).mesh("trefoil"),
            3 => place("sculpture", [2.2, 1.78, -1.6]).scale([0.8; 3]).mesh("cinquefoil"),
            _ => place("vase", [2.2, 1.0, -1.6]).mesh("vase"),
        }));
    }
    entities
}
