//! Sharp shadows against ray casts.

use glam::{Quat, UVec2, Vec3};
use oriel_client::{Camera, Edit, Entity, Import, Light, Material, Mesh, Primitive, View, World, v1};
use oriel_tests::{RayScene, shapes, shared};

use crate::stage::*;

/// The focal length, in widths of the picture.
const FOCAL: f32 = 0.7;
const SMALL: UVec2 = UVec2::new(480, 270);
const USUAL: UVec2 = UVec2::new(1280, 720);
/// About how many pixels of a picture are checked.
const RAYS: u32 = 130_000;

#[derive(Clone, Copy, Debug)]
enum Emitter {
    /// A sun, with the direction to it.
    Sun(Vec3),
    Lamp(Vec3),
}

impl Emitter {
    fn entity(self, scale: f32) -> Entity {
        match self {
            Self::Sun(towards) => Entity::new("light").light(Light::directional(3.0)).facing(-towards),
            Self::Lamp(at) => Entity::new("light").light(Light::point(100.0 * scale * scale)).at(at),
        }
    }

    /// The unit vector from a point to the emitter, and the distance between them.
    fn from(self, point: Vec3) -> (Vec3, f32) {
        match self {
            Self::Sun(towards) => (towards.normalize(), f32::MAX),
            Self::Lamp(at) => (at - point).normalize_and_length(),
        }
    }
}

fn pinhole(eye: Vec3, target: Vec3, size: UVec2) -> View {
    let (focal, middle) = (FOCAL * size.x as f32, size.as_vec2() / 2.0);
    let camera = Camera::look_at(eye, target).intrinsics(focal, focal, middle.x, middle.y);
    View::new(camera).size(size.x, size.y).linear_color().background([0.0, 0.0, 0.0, 1.0])
}

/// The share of its light that each pixel keeps, or nothing where it has none to lose.
async fn kept_shares(world: &World, view: View) -> Vec<Option<f32>> {
    let (open, shaded) = tokio::try_join!(world.render(view.clone()), world.render(view.shadows(true))).unwrap();
    let (open, shaded) = (open.linear_color().unwrap(), shaded.linear_color().unwrap());
    open.iter().zip(shaded.iter()).map(|(open, shaded)| (open[1] > 1e-3).then(|| shaded[1] / open[1])).collect()
}

/// The wrong pixels as a share of those that rays find in shadow, and the share of all pixels that those are.
async fn error(
    world: &World,
    scene: &RayScene,
    source: Emitter,
    (eye, target, size): (Vec3, Vec3, UVec2),
) -> (f32, f32) {
    let forward = (target - eye).normalize();
    let right = forward.cross(Vec3::Y).normalize();
    let (mut wrong, mut in_shadow, step) = (0, 0, (size.element_product() / RAYS).max(1));
    for (n, share) in (0..).zip(kept_shares(world, pinhole(eye, target, size)).await).step_by(step as usize) {
        let pixel = UVec2::new(n % size.x, n / size.x).as_vec2() + 0.5 - size.as_vec2() / 2.0;
        let ray = forward + (right * pixel.x + forward.cross(right) * pixel.y) / (FOCAL * size.x as f32);
        let Some((share, hit)) = share.zip(scene.first_front(eye, ray)) else { continue };
        let point = eye + ray * (hit.distance * (1.0 - 2e-4));
        let (to_light, reach) = source.from(point);
        let is_hidden = scene.first_any(point, to_light, reach).is_some();
        in_shadow += u32::from(is_hidden);
        wrong += u32::from(is_hidden != (share < 0.5));
    }
    (wrong as f32 / in_shadow as f32, (in_shadow * step) as f32 / size.element_product() as f32)
}

/// The sizes and the centres of a floor and of a table with seven slats.
fn table() -> Vec<(Vec3, Vec3)> {
    let slats = (0..7).map(|n| (Vec3::new(0.1, 0.03, 1.0), Vec3::new(0.2 * n as f32 - 0.6, 0.75, 0.0)));
    let legs = [[-0.6, -0.45], [-0.6, 0.45], [0.6, -0.45], [0.6, 0.45]];
    let legs = legs.map(|[x, z]| (Vec3::new(0.05, 0.74, 0.05), Vec3::new(x, 0.37, z)));
    slats.chain(legs).chain([(Vec3::new(30.0, 0.2, 30.0), Vec3::NEG_Y * 0.1)]).collect()
}

fn blocks(boxes: &[(Vec3, Vec3)]) -> Edit {
    let block = |(n, &(size, center))| Entity::new(format!("block {n}")).mesh("cube").scale(size).at(center);
    let edit = Edit::new().settings(uniform_light(0.0)).put_mesh(Mesh::new("cube", Primitive::cuboid(Vec3::ONE)));
    edit.spawn_all(boxes.iter().enumerate().map(block))
}

fn triangles_of(boxes: &[(Vec3, Vec3)]) -> RayScene {
    let faces = |&(size, center): &(Vec3, Vec3)| {
        let face = move |n: usize| {
            let [normal, u, v] = [n, n + 1, n + 2].map(|axis| Vec3::AXES[axis % 3] * size / 2.0);
            let middle = center + normal * if n < 3 { 1.0 } else { -1.0 };
            [[middle - u - v, middle + u - v, middle + u + v], [middle - u - v, middle + u + v, middle - u + v]]
        };
        (0..6).flat_map(face)
    };
    RayScene::new([(String::new(), true, boxes.iter().flat_map(faces).collect())])
}

#[tokio::test]
async fn a_slatted_table_casts_what_rays_say_at_any_scale() {
    for scale in [0.1, 1.0, 100.0] {
        let boxes: Vec<_> = table().into_iter().map(|(size, center)| (size * scale, center * scale)).collect();
        let (world, scene) = (world_with(blocks(&boxes)).await, triangles_of(&boxes));
        for source in [
            Emitter::Sun(Vec3::new(-0.5, 1.0, -0.7)),
            Emitter::Sun(Vec3::Y),
            Emitter::Lamp(Vec3::new(-0.7, 2.2, -1.2) * scale),
        ] {
            world.edit(Edit::new().put(source.entity(scale))).await.unwrap();
            let (wrong, area) =
                error(&world, &scene, source, (Vec3::new(1.6, 1.9, 2.6) * scale, Vec3::Y * 0.2 * scale, SMALL)).await;
            println!("{source:?} at scale {scale}: {wrong:.4} of {area:.3}");
            assert!(wrong <= 0.1 && area > 0.02, "{source:?} at scale {scale}: {wrong} of {area}");
        }
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn a_real_level_casts_what_rays_say() {
    let path = shared("data/levels/zdm2.glb");
    let (world, scene) = (world_with(Edit::new()).await, RayScene::open(&path));
    world.import(Import::file(&path)).await.unwrap();
    world.edit(Edit::new().settings(uniform_light(0.0))).await.unwrap();
    let (min, max) = world.bounds().await.unwrap().unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    let mut in_the_open = || loop {
        let point = min + (max - min) * Vec3::new(random.f32(), random.f32(), random.f32());
        let floor = scene.first_any(point, Vec3::NEG_Y, 4.0).is_some_and(|hit| hit.normal.y > 0.9);
        if floor && scene.distance(point) > 1.5 {
            return point;
        }
    };
    let mut judged = [0, 0];
    for n in 0..8 {
        let (eye, target) = (in_the_open(), in_the_open());
        let source =
            if n % 2 == 0 { Emitter::Sun(Vec3::new(0.4, 1.0, 0.3)) } else { Emitter::Lamp(eye.lerp(target, 0.3)) };
        world.edit(Edit::new().put(source.entity(2.0))).await.unwrap();
        let (wrong, area) = error(&world, &scene, source, (eye, target, USUAL)).await;
        println!("{source:?} from {eye} to {target}: {wrong:.4} of {area:.3}");
        if area > 0.02 {
            assert!(wrong <= 0.1, "{source:?} from {eye}: {wrong} of {area}");
            judged[n % 2] += 1;
        }
    }
    assert!(judged[0] >= 2 && judged[1] >= 2, "{judged:?}");
}

#[tokio::test]
async fn no_light_gets_into_a_sealed_corridor_of_thin_walls() {
    let corridor = Entity::new("corridor").mesh("inside").scale([2.0, 3.0, 50.0]).rotation(Quat::from_rotation_z(0.1));
    let edit = Edit::new().settings(uniform_light(0.0)).put_mesh(Mesh::new("inside", Primitive::cuboid(Vec3::ONE)));
    let world =
        world_with(edit.put_material(Material::new("wall").double_sided()).spawn(corridor.material("wall"))).await;
    for source in [
        Emitter::Sun(Vec3::new(0.6, 0.7, 0.4)),
        Emitter::Sun(Vec3::new(-0.12, 1.0, 0.0)),
        Emitter::Sun(Vec3::new(-0.1, 1.0, -0.9)),
        Emitter::Lamp(Vec3::new(3.0, 1.0, 15.0)),
    ] {
        world.edit(Edit::new().put(source.entity(1.0))).await.unwrap();
        for antialias in [false, true] {
            let shares =
                kept_shares(&world, pinhole(Vec3::new(0.3, 0.1, 24.0), Vec3::ZERO, SMALL).antialias(antialias)).await;
            let leaks = (0..).zip(&shares).filter(|(_, share)| share.is_some_and(|share| share > 0.01));
            let leaks: Vec<_> = leaks.map(|(n, share)| (n % SMALL.x, n / SMALL.x, share)).collect();
            assert!(shares.iter().flatten().count() > 10_000);
            assert!(leaks.is_empty(), "{source:?}, {antialias}: {leaks:?}");
        }
    }
}

#[tokio::test]
async fn a_convex_body_does_not_shade_itself() {
    for (rings, detail) in [(6, v1::MeshDetail::AsGiven), (60, v1::MeshDetail::Virtualized)] {
        let ball = Edit::new().put_mesh(Mesh::new("ball", shapes::sphere(1.0, rings)).detail(detail));
        let world = world_with(ball.settings(uniform_light(0.0)).spawn(Entity::new("ball").mesh("ball"))).await;
        for source in [Emitter::Sun(Vec3::new(1.0, 0.4, 0.3)), Emitter::Lamp(Vec3::new(-2.0, 1.0, 1.0))] {
            world.edit(Edit::new().put(source.entity(0.3))).await.unwrap();
            let shares = kept_shares(&world, pinhole(Vec3::Z * 3.0, Vec3::ZERO, SMALL).antialias(true)).await;
            let (lit, shaded) =
                (shares.iter().flatten().count(), shares.iter().flatten().filter(|&&share| share < 0.9).count());
            assert!(lit > 10_000 && shaded < lit / 1000, "{source:?} on {rings} rings: {shaded} of {lit}");
        }
    }
}

#[tokio::test]
async fn a_roof_out_of_sight_lets_through_what_its_material_does() {
    let hole = png(16, 16, |x, y| [255, 255, 255, if (4..12).contains(&x) && (4..12).contains(&y) { 0 } else { 255 }]);
    let roof = || Material::new("roof");
    let floor = thing(wall(), Material::new("floor")).settings(uniform_light(0.0)).put_texture("hole", hole);
    let world = world_with(floor.put(Entity::new("sun").light(Light::directional(3.0)))).await;
    let open = world.render(front_view().linear_color()).await.unwrap();
    let masked = roof().texture("hole").with(|raw| raw.alpha_mode = v1::AlphaMode::Mask.into());
    let tinted = Vec3::new(0.8, 0.5, 0.2);
    let cases = [
        (wall(), roof(), [Vec3::ZERO; 2]),
        (wall(), roof().opacity(0.1), [Vec3::splat(0.9); 2]),
        (Primitive::cuboid([2.0, 2.0, 0.1]), roof().opacity(0.4), [Vec3::splat(0.6); 2]),
        (wall(), roof().color(tinted).transmission(1.0), [tinted; 2]),
        (wall(), masked, [Vec3::ONE, Vec3::ZERO]),
        (wall(), roof().texture("hole").opacity(1.0), [Vec3::ONE, Vec3::ZERO]),
        (shapes::sphere(20.0, 8), roof().unlit().double_sided(), [Vec3::ONE; 2]),
    ];
    for (n, (shape, material, shares)) in cases.into_iter().enumerate() {
        world.edit(add(Edit::new(), shape, material, Vec3::Z * 8.0)).await.unwrap();
        let frame = world.render(front_view().linear_color().shadows(true)).await.unwrap();
        for (x, share) in [32, 6].into_iter().zip(shares) {
            let light = Vec3::from_slice(&open.linear_color().unwrap().at(x, 32)) * share;
            let found = Vec3::from_slice(&frame.linear_color().unwrap().at(x, 32));
            assert!(found.abs_diff_eq(light, 0.004), "case {n} at {x}: {found}, not {light}");
        }
    }
}

#[tokio::test]
async fn a_lamp_casts_unless_it_is_told_not_to() {
    let world = world_with(blocks(&table())).await;
    for casts in [None, Some(false)] {
        let lamp = Light::point(50.0).with(|raw| raw.casts_shadow = casts);
        world.edit(Edit::new().put(Entity::new("lamp").light(lamp).at([0.0, 3.0, 0.0]))).await.unwrap();
        let shares = kept_shares(&world, pinhole(Vec3::new(1.6, 1.9, 2.6), Vec3::ZERO, SMALL)).await;
        assert_eq!(shares.iter().flatten().any(|&share| share < 0.99), casts.is_none());
    }
}

#[tokio::test]
async fn kept_shadows_equal_fresh_ones_after_edits_and_moves() {
    let lights = [
        Emitter::Sun(Vec3::new(-0.5, 1.0, -0.7)).entity(1.0),
        Entity::new("lamp").light(Light::point(9.0)).at([1.0, 2.0, 0.0]),
    ];
    let (mut boxes, mut random) = (table(), fastrand::Rng::with_seed(5));
    let world = world_with(blocks(&boxes).spawn_all(lights.clone())).await;
    for step in 0..4 {
        let moved = random.usize(..boxes.len() - 1);
        boxes[moved].1 += Vec3::new(random.f32(), random.f32(), random.f32()) * 0.5;
        let (size, center) = boxes[moved];
        let block = Entity::new(format!("block {moved}")).mesh("cube").scale(size).at(center);
        world.edit(Edit::new().put(block)).await.unwrap();
        let view = pinhole(Vec3::new(1.6 + 0.1 * step as f32, 1.9, 2.6), Vec3::ZERO, SMALL).shadows(true);
        // Pages are shared by content, so only another server draws them afresh.
        let client = oriel_client::PrivateServer::builder().start().await.unwrap().into_client().await.unwrap();
        let fresh = client.temporary_world().await.unwrap();
        fresh.edit(blocks(&boxes).spawn_all(lights.clone())).await.unwrap();
        let (kept, fresh) =
            tokio::try_join!(world.render(&view), fresh.render(view.clone().culling(v1::Culling::None))).unwrap();
        assert!(kept.linear_color().unwrap() == fresh.linear_color().unwrap(), "step {step}");
    }
}

#[tokio::test]
async fn the_ground_shows_only_the_shadow_of_the_studio_or_of_a_sun() {
    let cube = Edit::new().put_mesh(Mesh::new("cube", Primitive::cuboid(Vec3::splat(0.5))));
    let world = world_with(cube.spawn(Entity::new("cube").mesh("cube").at([0.0, 7.25, 0.0]))).await;
    let above = Camera::look_at_with_up([0.0, 12.0, 0.0], Vec3::ZERO, Vec3::NEG_Z).orthographic(2.0);
    let view = || front_view().camera(above.clone()).background([0.0; 4]).ids().shadows(true).ground(true);
    // The studio's key lies towards -X and +Z, so its shadow falls to the right and up the picture.
    for (view, shaded, open) in [(view(), (44, 18), (20, 46)), (view().sun([1.0, 1.0, 0.0]), (12, 32), (44, 18))] {
        let frame = world.render(view).await.unwrap();
        let [shaded_color, open_color] = [shaded, open].map(|(x, y)| frame.color().unwrap().at(x, y));
        assert!(shaded_color[..3] == [0; 3] && (80..200).contains(&shaded_color[3]), "{shaded_color:?}");
        assert_eq!((open_color, frame.id_image().unwrap().at(shaded.0, shaded.1)), ([0; 4], 0));
    }
    // A sun at 45 degrees throws the shadow as far as the cube is high.
    let frame = world.render(view().sun([1.0, 1.0, 0.0])).await.unwrap();
    assert_eq!([6, 9].map(|x| frame.color().unwrap().at(x, 32)[3] > 60), [false, true]);
}
