//! What is dropped owns no sample, by a ray cast through each, and what is plainly hidden is dropped.

use std::collections::BTreeSet;
use std::sync::Arc;

use glam::{Affine3A, DVec3, EulerRot, Quat, Vec2, Vec3, vec2, vec3};
use oriel_packet::{Coverage, DrawList, Faces, FramePacket, Instance, Surface, ViewDraws};
use oriel_proto::v1;
use oriel_scene::{AlphaMode, Camera, Culling, Geometry, Lens, Limits, Material, Projection, Settings, View};

use super::{AdapterProfile, remove_hidden};

const WIDTH: u32 = 150;
const HEIGHT: u32 = 100;
/// A prop is drawn as its first two triangles, and costs as much as this many.
const PROP_TRIANGLES: usize = 20_000;
const SLOW: AdapterProfile = AdapterProfile { subpixel_bits: 8, nanoseconds_a_triangle: 300.0 };

struct Scene {
    camera: Camera,
    list: DrawList,
    square: Arc<Geometry>,
    heavy_square: Arc<Geometry>,
}

impl Scene {
    fn new(projection: Projection) -> Self {
        let camera = Camera::new(Vec3::ZERO, Quat::IDENTITY, projection, WIDTH, HEIGHT);
        let corners = [vec3(-1.0, -1.0, 0.0), vec3(1.0, -1.0, 0.0), vec3(1.0, 1.0, 0.0), vec3(-1.0, 1.0, 0.0)];
        let mut indices = vec![0, 1, 2, 0, 2, 3];
        let square = Arc::new(Geometry::from_triangles(&corners, &indices).expect("valid"));
        indices.resize(3 * PROP_TRIANGLES, 0);
        let heavy_square = Arc::new(Geometry::from_triangles(&corners, &indices).expect("valid"));
        Self { camera, list: DrawList::new(&camera), square, heavy_square }
    }

    fn add(&mut self, name: &str, geometry: Arc<Geometry>, world_from_object: Affine3A, material: Material) {
        let entity = self.list.entity(name.into(), &geometry.bounds.transformed(&world_from_object));
        let selected = name == "selected";
        let instance =
            Instance { world_from_object, entity, level: 0, coverage: Coverage::Whole, selected, tint: None };
        self.list.push(&geometry, &Surface::plain(Arc::new(material)), None, instance);
    }

    /// A square that faces the camera.
    fn wall(&mut self, name: &str, at: Vec3, half: Vec2) {
        let place = Affine3A::from_scale_rotation_translation(half.extend(1.0), Quat::IDENTITY, at);
        self.add(name, self.square.clone(), place, Material::neutral_grey());
    }

    fn prop(&mut self, name: &str, at: Vec3) {
        let place = Affine3A::from_scale_rotation_translation(Vec3::splat(0.3), Quat::IDENTITY, at);
        self.add(name, self.heavy_square.clone(), place, Material::neutral_grey());
    }

    fn finish(self) -> FramePacket {
        let view = v1::View { camera: Some(self.camera.to_proto()), ..Default::default() };
        let (draws, entities) = self.list.finish();
        FramePacket {
            view: View::parse(&view, &Limits::NONE).expect("valid"),
            main: ViewDraws { camera: self.camera, draws, lines: Vec::new() },
            entities,
            lighting: Default::default(),
            environment: Settings::default().environment,
            environment_map: None,
        }
    }
}

fn names(packet: &FramePacket) -> BTreeSet<String> {
    packet
        .main
        .draws
        .iter()
        .flat_map(|draw| &draw.instances)
        .map(|instance| packet.entities[instance.entity.0 as usize].to_string())
        .collect()
}

fn dropped(mut packet: FramePacket, adapter: AdapterProfile) -> Vec<String> {
    let before = names(&packet);
    let count = remove_hidden(&mut packet, adapter);
    let gone: Vec<String> = before.difference(&names(&packet)).cloned().collect();
    assert_eq!(gone.len(), count as usize);
    gone
}

/// The entity of the nearest square that shows at a point of the picture.
fn owner(packet: &FramePacket, at: Vec2) -> Option<&str> {
    let (origin, direction) = packet.main.camera.ray(at);
    let hits = packet.main.draws.iter().flat_map(|draw| {
        draw.instances.iter().filter_map(move |instance| {
            let object_from_world = instance.world_from_object.as_daffine3().inverse();
            let from = object_from_world.transform_point3(origin.as_dvec3());
            let along = object_from_world.transform_vector3(direction.as_dvec3());
            let depth = -from.z / along.z;
            let is_in_range = (packet.main.camera.near..packet.main.camera.far).contains(&(depth as f32));
            let is_inside = (from + along * depth).abs().cmple(DVec3::ONE).all();
            (is_in_range && is_inside && (along.z < 0.0 || draw.faces == Faces::Both))
                .then_some((depth, instance.entity))
        })
    });
    hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, entity)| &*packet.entities[entity.0 as usize])
}

#[test]
fn nothing_that_owns_a_sample_is_dropped() {
    let (mut gone_in_all, mut hidden_in_all) = (0, 0);
    for seed in 0..24 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let lenses = [
            Lens::Perspective { fov_y: 1.0 },
            Lens::Orthographic { height: 8.0 },
            Lens::Pinhole(v1::Intrinsics { fx: 90.0, fy: 110.0, cx: 30.0, cy: 70.0 }),
        ];
        let (near, far) = if seed % 2 == 0 { (0.05, f32::INFINITY) } else { (2.0, 14.0) };
        let mut scene = Scene::new(Projection { lens: lenses[seed as usize % 3], near: Some(near), far });
        let mut scatter = || vec3(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0;
        for n in 0..6 {
            let (angles, at) = (scatter() * 1.2, scatter() * vec3(3.0, 2.0, 3.0) - Vec3::Z * 5.0);
            let rotation = Quat::from_euler(EulerRot::XYZ, angles.x, angles.y, angles.z);
            let scale = (scatter().abs() * 4.0 + 0.5) * scatter().signum();
            let material = Material { double_sided: n % 3 == 0, ..Material::neutral_grey() };
            let place = Affine3A::from_scale_rotation_translation(scale, rotation, at);
            scene.add(&format!("wall{n}"), scene.square.clone(), place, material);
        }
        for n in 0..20 {
            let (origin, direction) = scene.camera.ray(scatter().abs().truncate() * vec2(WIDTH as f32, HEIGHT as f32));
            scene.prop(&format!("prop{n}"), origin + direction * (8.0 + 5.0 * scatter().x));
        }
        let packet = scene.finish();
        let pixels = (0..WIDTH * HEIGHT).map(|n| vec2((n % WIDTH) as f32, (n / WIDTH) as f32) + 0.5);
        let owners: BTreeSet<&str> = pixels.filter_map(|pixel| owner(&packet, pixel)).collect();
        let gone = dropped(packet.clone(), SLOW);
        assert!(gone.iter().all(|name| !owners.contains(name.as_str())), "seed {seed}: {gone:?} and {owners:?}");
        gone_in_all += gone.iter().filter(|name| name.starts_with("prop")).count();
        hidden_in_all += 20 - owners.iter().filter(|name| name.starts_with("prop")).count();
    }
    assert!(hidden_in_all > 100 && 2 * gone_in_all > hidden_in_all, "{gone_in_all} of {hidden_in_all}");
}

/// A prop behind two walls that leave a slit between these columns of the picture.
fn behind_a_slit(left: f32, right: f32) -> FramePacket {
    let mut scene = Scene::new(Projection::default());
    for (name, column, side) in [("left", left, -1.0), ("right", right, 1.0)] {
        let edge = scene.camera.ray(vec2(column, 50.0)).1 * 2.0;
        scene.wall(name, edge + Vec3::X * side, Vec2::ONE);
    }
    scene.prop("prop", Vec3::Z * -6.0);
    scene.finish()
}

#[test]
fn a_slit_keeps_what_is_behind_it_if_a_sample_falls_through() {
    let with = |mut packet: FramePacket, change: fn(&mut oriel_scene::Options)| {
        change(&mut packet.view.options);
        dropped(packet, SLOW).len()
    };
    assert_eq!(with(behind_a_slit(75.49, 75.51), |_| ()), 0);
    assert_eq!(with(behind_a_slit(75.6, 76.4), |_| ()), 1);
    assert_eq!(with(behind_a_slit(75.6, 75.65), |options| options.antialias = true), 0);
    assert_eq!(with(behind_a_slit(75.7, 75.8), |options| options.antialias = true), 1);
    assert_eq!(with(behind_a_slit(75.99, 76.01), |options| options.ambient_occlusion = true), 0);
    assert_eq!(with(behind_a_slit(75.7, 75.8), |options| options.ambient_occlusion = true), 1);
}

#[test]
fn a_coarser_grid_can_open_a_slit_to_a_sample_nearby() {
    let beside_a_sample = || behind_a_slit(75.53, 75.8);
    assert_eq!(dropped(beside_a_sample(), SLOW), ["prop"]);
    assert!(dropped(beside_a_sample(), AdapterProfile { subpixel_bits: 4, ..SLOW }).is_empty());
}

#[test]
fn glass_hides_nothing_and_a_selection_is_never_hidden() {
    for (alpha_mode, expected) in [(AlphaMode::Opaque, &["prop"][..]), (AlphaMode::Blend, &[])] {
        let mut scene = Scene::new(Projection::default());
        let material = Material { alpha_mode, ..Material::neutral_grey() };
        scene.add("pane", scene.square.clone(), Affine3A::from_translation(Vec3::NEG_Z), material);
        scene.prop("prop", Vec3::Z * -6.0);
        scene.prop("selected", Vec3::Z * -7.0);
        assert_eq!(dropped(scene.finish(), SLOW), expected);
    }
}

#[test]
fn it_is_skipped_when_switched_off_or_when_it_cannot_pay() {
    let mut packet = behind_a_slit(75.7, 75.8);
    assert!(dropped(packet.clone(), AdapterProfile { nanoseconds_a_triangle: 0.3, ..SLOW }).is_empty());
    packet.view.options.culling = Culling::FrustumOnly;
    assert!(dropped(packet, SLOW).is_empty());
}
