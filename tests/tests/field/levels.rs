//! Real meshes and levels, against independent distance queries and ray casts.

use glam::{Quat, Vec3};
use oriel_client::{Camera, Edit, Entity, Import, World};
use oriel_tests::{RayScene, Tour, TourCamera, level, shared, world};

use crate::{check_samples, lit_view, random_vector, visibility};

fn ray_scene(level: &str) -> RayScene {
    RayScene::open(&shared(&format!("data/levels/{level}.glb")))
}

/// Cameras at eye height over a floor, that see only front faces all around and have room to look ahead.
fn cameras_inside(scene: &RayScene) -> Tour {
    let mut random = fastrand::Rng::with_seed(8);
    let camera = |_| {
        let [a, b, c] = scene.triangles[random.usize(..scene.triangles.len())];
        let eye = (a + b + c) / 3.0 + Vec3::Y * 1.6;
        let ahead = Quat::from_rotation_y(random.f32() * 6.3) * Vec3::new(0.0, -0.15, -1.0);
        let is_clear = |(direction, room): (Vec3, f32)| {
            scene
                .first_any(eye, direction, 99.0)
                .is_some_and(|hit| hit.distance > room && hit.normal.dot(direction) < 0.0)
        };
        let around = [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z].map(|direction| (direction, 0.6));
        let is_floor = (b - a).cross(c - a).y > 1.0;
        (is_floor && around.into_iter().chain([(ahead, 3.0), (Vec3::NEG_Y, 1.5)]).all(is_clear))
            .then(|| TourCamera { eye: eye.into(), target: (eye + ahead).into() })
    };
    Tour { fov_y_degrees: 60.0, cameras: (0..100_000).filter_map(camera).take(8).collect() }
}

async fn check_distances(world: &World, scene: &RayScene, tour: &Tour) {
    let mut random = fastrand::Rng::with_seed(9);
    for camera in &tour.cameras[..3] {
        let center = Vec3::from(camera.eye);
        let mut points = Vec::new();
        // Each level of the field gets points anywhere in it, and as many near triangles.
        for half_size in [7.0, 14.0, 28.0, 56.0] {
            let corners = scene.triangles.iter().map(|triangle| triangle[0]);
            let corners: Vec<_> = corners.filter(|corner| (corner - center).abs().max_element() < half_size).collect();
            for _ in 0..250 {
                points.push(center + random_vector(&mut random, half_size));
                points.push(corners[random.usize(..corners.len())] + random_vector(&mut random, half_size / 10.0));
            }
        }
        let samples = world.sample_field(center, points.iter().copied()).await.unwrap();
        assert!(samples.iter().filter(|sample| !sample.saturated).count() > 500);
        for (&point, sample) in points.iter().zip(&samples) {
            // These levels are open, so there is no independent sign to compare with.
            let (distance, exact) = (sample.distance.abs(), scene.distance(point));
            let is_right =
                if sample.saturated { distance <= exact } else { (distance - exact).abs() <= sample.cell_size };
            assert!(is_right, "{sample:?} for {exact} at {point}");
        }
    }
}

/// The share of 64 cosine-weighted rays that go a metre without a hit.
fn traced_ambient(scene: &RayScene, position: Vec3, normal: Vec3) -> f32 {
    let (u, v) = normal.any_orthonormal_pair();
    let is_open = |ray: &u32| {
        let (area, (sin, cos)) = ((*ray as f32 + 0.5) / 64.0, (*ray as f32 * 2.399_963).sin_cos());
        let direction = (u * cos + v * sin) * area.sqrt() + normal * (1.0 - area).sqrt();
        scene.first_any(position + normal * 0.002, direction, 1.0).is_none()
    };
    (0..64).filter(is_open).count() as f32 / 64.0
}

async fn check_ambient_occlusion(world: &World, scene: &RayScene, tour: &Tour) {
    let mut pairs = Vec::new();
    for index in 0..8 {
        let frame = world.render(lit_view(tour.camera(index)).shadows(false).pixel_error(0.0)).await.unwrap();
        for (x, y) in (2..160).step_by(5).flat_map(|x| (2..90).step_by(5).map(move |y| (x, y))) {
            let (origin, direction) = tour.ray(index, [160, 90], [x, y]);
            if let Some(hit) = scene.first_front(origin, direction) {
                let normal = hit.normal * -hit.normal.dot(direction).signum();
                pairs.push((
                    visibility(&frame, x, y).0,
                    traced_ambient(scene, origin + direction * hit.distance, normal),
                ));
            }
        }
    }
    let mean = |of: &dyn Fn(f32, f32) -> f32| {
        pairs.iter().map(|&(ours, traced)| of(ours, traced)).sum::<f32>() / pairs.len() as f32
    };
    let (our_mean, traced_mean) = (mean(&|ours, _| ours), mean(&|_, traced| traced));
    let variances = mean(&|ours, _| (ours - our_mean).powi(2)) * mean(&|_, traced| (traced - traced_mean).powi(2));
    let correlation = mean(&|ours, traced| (ours - our_mean) * (traced - traced_mean)) / variances.sqrt();
    let error = mean(&|ours, traced| (ours - traced).abs());
    println!("correlation {correlation}, mean error {error}, over {} pixels", pairs.len());
    assert!(pairs.len() > 3000 && correlation >= 0.9 && error < 0.06);
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn library_has_true_distances_and_occlusion() {
    let (world, scene, tour) = (level("library").await, ray_scene("library"), Tour::of("library"));
    check_distances(&world, &scene, &tour).await;
    check_ambient_occlusion(&world, &scene, &tour).await;
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn zdm2_has_true_distances_and_occlusion() {
    let (world, scene) = (level("zdm2").await, ray_scene("zdm2"));
    let tour = cameras_inside(&scene);
    check_distances(&world, &scene, &tour).await;
    check_ambient_occlusion(&world, &scene, &tour).await;
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn culling_changes_no_occlusion_or_shadow() {
    let (world, tour) = (level("library").await, Tour::of("library"));
    let sun = Entity::new("sun").light(oriel_client::Light::directional(3.0)).facing([0.3, -1.0, 0.2]);
    world.edit(Edit::new().spawn(sun)).await.unwrap();
    let cameras: Vec<Camera> = tour.iter().take(3).collect();
    for view in cameras.into_iter().map(|camera| lit_view(camera).size(640, 360)) {
        let culled = world.render(&view).await.unwrap();
        let whole = world.render(view.culling(oriel_client::v1::Culling::None)).await.unwrap();
        assert!(*culled.occlusion().unwrap() == *whole.occlusion().unwrap());
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_skull_has_the_right_distance_and_sign_stretched_and_mirrored_too() {
    let (world, path) = (world().await, shared("data/meshes/skull.glb"));
    world.import(Import::file(&path).root("skull")).await.unwrap();
    let skull = RayScene::open(&path);
    let mut random = fastrand::Rng::with_seed(10);
    for scale in [Vec3::ONE, Vec3::splat(8.0), Vec3::new(-9.0, 5.0, 12.0)] {
        world.edit(Edit::new().update(Entity::new("skull").scale(scale))).await.unwrap();
        let placed = skull.triangles.iter().map(|triangle| triangle.map(|corner| corner * scale)).collect();
        let placed = RayScene::new([(String::new(), false, placed)]);
        // From inside, the first face that a ray meets is a back face. Three rays vote, since one may graze an edge.
        let exact = |point: Vec3| {
            let from_behind =
                |ray: &Vec3| skull.first_any(point / scale, *ray, 9.0).is_some_and(|hit| hit.normal.dot(*ray) > 0.0);
            let votes = Vec3::AXES.map(|axis| axis + 0.1).into_iter().filter(from_behind).count();
            placed.distance(point) * if votes >= 2 { -1.0 } else { 1.0 }
        };
        let near_surface =
            |_| placed.triangles[random.usize(..placed.triangles.len())][0] + random_vector(&mut random, 1.0);
        let points: Vec<_> = (0..1500).map(near_surface).collect();
        let center = points.iter().sum::<Vec3>() / 1500.0;
        assert!(check_samples(&world, center, &points, exact).await > 1000);
        assert!(scale == Vec3::ONE || points.iter().filter(|&&point| exact(point) < -0.3).count() > 20);
    }
}
