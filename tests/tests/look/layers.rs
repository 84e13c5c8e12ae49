//! The lobes of glTF's material extensions, each against its specification's formula and in a white furnace.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3};
use oriel_client::{Camera, Edit, Entity, Light, Material, World, json, v1};
use oriel_tests::shapes;

use crate::stage::*;

const BASE: Vec3 = Vec3::new(0.8, 0.4, 0.2);
const ROUGHNESS: f32 = 0.5;
const N: Vec3 = Vec3::Z;

/// A material of [`BASE`] and [`ROUGHNESS`], with more members in JSON.
fn material(members: &str) -> Material {
    let raw: v1::Material = json::from_str(&format!(r#"{{"id": "wall", {members}}}"#)).unwrap();
    Material::from(raw).color(BASE).roughness(ROUGHNESS)
}

async fn radiance(world: &World, to_eye: Vec3) -> Vec3 {
    let view = front_view().camera(Camera::look_at(to_eye * 5.0, Vec3::ZERO).orthographic(0.2)).size(5, 5);
    Vec3::from_slice(&world.render(view.linear_color()).await.unwrap().linear_color().unwrap().at(2, 2))
}

/// Compares a wall with a formula for its BSDF times the cosine, from many directions in front and behind.
async fn check(members: &str, formula: impl Fn(Vec3, Vec3) -> Vec3) {
    // Each channel of the map is another number, so a lobe that reads the wrong one shows.
    let edit = thing(wall(), material(members)).put_texture("map", png(1, 1, |_, _| [51, 102, 204, 153]));
    let world = world_with(edit.settings(uniform_light(0.0))).await;
    let mut random = fastrand::Rng::with_seed(1);
    let mut direction = |side: f32| {
        let (height, turn) = (0.15 + 0.84 * random.f32(), TAU * random.f32());
        (Vec2::from_angle(turn) * (1.0 - height * height).sqrt()).extend(side * height)
    };
    for n in 0..12 {
        let v = direction(1.0);
        let l = [direction(1.0), (v * Vec3::new(-1.0, -1.0, 1.0) + 0.2 * direction(1.0)).normalize(), direction(-1.0)]
            [n % 3];
        world.edit(Edit::new().put(Entity::new("sun").light(Light::directional(1.0)).facing(-l))).await.unwrap();
        let (found, expected) = (radiance(&world, v).await, formula(v, l));
        let tolerance = 0.002 + 0.01 * expected.max_element();
        assert!(found.abs_diff_eq(expected, tolerance), "{members}: {found}, not {expected}, for {v} and {l}");
    }
}

/// The specular BRDF of appendix B with a roughness along X and one along Y, times the cosine.
fn specular(alphas: Vec2, v: Vec3, l: Vec3) -> f32 {
    let h = (l + v).normalize();
    let distribution = 1.0 / (PI * alphas.x * alphas.y * (h / alphas.extend(1.0)).length_squared().powi(2));
    let visibility = 0.5 / (l.z * (v * alphas.extend(1.0)).length() + v.z * (l * alphas.extend(1.0)).length());
    if l.z > 0.0 { distribution * visibility * l.z } else { 0.0 }
}

fn isotropic(roughness: f32, v: Vec3, l: Vec3) -> f32 {
    specular(Vec2::splat(roughness * roughness), v, l)
}

fn schlick(f0: Vec3, cosine: f32) -> Vec3 {
    f0 + (1.0 - f0) * (1.0 - cosine).powi(5)
}

/// Light from behind gets the Fresnel term of its mirror image.
fn fresnel(f0: Vec3, v: Vec3, l: Vec3) -> Vec3 {
    schlick(f0, v.dot((v + l.with_z(l.z.abs())).normalize()))
}

fn rgb_mix(under: Vec3, specular: f32, share: Vec3) -> Vec3 {
    under * (1.0 - share.max_element()) + share * specular
}

fn diffuse(l: Vec3) -> Vec3 {
    BASE / PI * l.z.max(0.0)
}

fn plain(v: Vec3, l: Vec3) -> Vec3 {
    if l.z > 0.0 { brdf(BASE, 0.0, ROUGHNESS, N, v, l) } else { Vec3::ZERO }
}

fn map_color() -> Vec3 {
    Vec3::from([51, 102, 204].map(linear))
}

#[tokio::test]
async fn the_index_and_the_specular_extension_set_a_dielectrics_reflection() {
    let members = r#""ior": 2, "specular": {"factor": 0.9, "texture": {"texture": "map"},
        "colorFactor": {"r": 20, "g": 2, "b": 1}, "colorTexture": {"texture": "map"}}"#;
    let f0 = Vec3::new(20.0, 2.0, 1.0) * map_color() / 9.0;
    check(members, |v, l| rgb_mix(diffuse(l), isotropic(ROUGHNESS, v, l), fresnel(f0, v, l) * 0.9 * 0.6)).await;
}

#[tokio::test]
async fn glossiness_replaces_metalness_and_roughness() {
    let members =
        r#""metallicFactor": 1, "specularGlossiness": {"glossinessFactor": 0.9, "texture": {"texture": "map"}}"#;
    check(members, |v, l| rgb_mix(diffuse(l), isotropic(1.0 - 0.9 * 0.6, v, l), fresnel(map_color(), v, l))).await;
}

#[tokio::test]
async fn a_clear_coat_reflects_over_the_rest() {
    let members = r#""clearcoat": {"factor": 1, "texture": {"texture": "map"},
        "roughnessFactor": 0.75, "roughnessTexture": {"texture": "map"}}"#;
    let share = |v: Vec3| 0.2 * schlick(Vec3::splat(0.04), v.z).x;
    check(members, |v, l| plain(v, l).lerp(Vec3::splat(isotropic(0.3, v, l)), share(v))).await;
}

#[tokio::test]
async fn anisotropy_stretches_the_highlight_along_its_direction() {
    let (alpha, metal) =
        (ROUGHNESS * ROUGHNESS, r#""metallicFactor": 1, "anisotropy": {"strength": 0.7, "rotation": 0.5"#);
    for (rest, strength, angle) in
        [("}", 0.7, 0.5), (r#", "texture": {"texture": "map"}}"#, 0.56, 0.5 + (-0.2f32).atan2(-0.6))]
    {
        let (alphas, turn) =
            (Vec2::new(alpha + (1.0 - alpha) * strength * strength, alpha), glam::Quat::from_rotation_z(-angle));
        check(&format!("{metal}{rest}"), |v, l| fresnel(BASE, v, l) * specular(alphas, turn * v, turn * l)).await;
    }
}

#[tokio::test]
async fn light_from_behind_comes_through_a_leaf_and_through_rough_glass() {
    let leaf =
        r#""diffuseTransmission": {"factor": 0.5, "texture": {"texture": "map"}, "colorTexture": {"texture": "map"}}"#;
    let over = |under: Vec3, v, l| rgb_mix(under, isotropic(ROUGHNESS, v, l), fresnel(Vec3::splat(0.04), v, l));
    check(leaf, |v, l| over(diffuse(l).lerp(map_color() / PI * (-l.z).max(0.0), 0.3), v, l)).await;
    let glass = r#""transmission": {"factor": 1, "texture": {"texture": "map"}}"#;
    check(glass, |v, l| over(diffuse(l).lerp(BASE * isotropic(ROUGHNESS, v, l.with_z(-l.z)), 0.2), v, l)).await;
}

#[tokio::test]
async fn sheen_follows_conty_and_kulla() {
    let alpha = 0.6f32.powi(2);
    let fit = |x: f32| {
        let mix = |rough: f32, smooth: f32| rough + (smooth - rough) * (1.0 - alpha).powi(2);
        let (a, b, c) = (mix(21.5473, 25.3245), mix(3.82987, 3.32435), mix(0.19823, 0.16801));
        a / (1.0 + b * x.powf(c)) + mix(-1.9776, -1.27393) * x + mix(-4.32054, -4.85967)
    };
    let lambda = |x: f32| if x < 0.5 { fit(x) } else { 2.0 * fit(0.5) - fit(1.0 - x) }.exp();
    let lobe = |v: Vec3, l: Vec3| {
        let distribution = (2.0 + 1.0 / alpha) * (1.0 - (v + l).normalize().z.powi(2)).powf(0.5 / alpha) / TAU;
        distribution * (1.0 / ((1.0 + lambda(v.z) + lambda(l.z)) * 4.0 * v.z * l.z)).min(1.0) * l.z.max(0.0)
    };
    let albedo = |v: Vec3| {
        let towards = |n: u32| {
            let height = ((n / 32) as f32 + 0.5) / 32.0;
            (Vec2::from_angle(TAU * (n % 32) as f32 / 32.0) * (1.0 - height * height).sqrt()).extend(height)
        };
        (0..1024).map(|n| lobe(v, towards(n))).sum::<f32>() * TAU / 1024.0
    };
    let members = r#""sheen": {"colorFactor": {"r": 1, "g": 1, "b": 1}, "colorTexture": {"texture": "map"},
        "roughnessFactor": 1, "roughnessTexture": {"texture": "map"}}"#;
    let sheen = |v, l| plain(v, l) * (1.0 - map_color().z * albedo(v).max(albedo(l))) + map_color() * lobe(v, l);
    check(members, |v, l| if l.z > 0.0 { sheen(v, l) } else { Vec3::ZERO }).await;
}

/// `iridescent_fresnel` of KHR_materials_iridescence, with its phases as angles and its lengths in metres.
fn film(ior: f32, f0: Vec3, thickness: f32, cosine: f32) -> Vec3 {
    let inner_cosine = (1.0 - (1.0 - cosine * cosine) / (ior * ior)).sqrt();
    let base = (1.0 + f0.map(f32::sqrt)) / (1.0 - f0.map(f32::sqrt));
    let r12 = schlick(Vec3::splat(((ior - 1.0) / (ior + 1.0)).powi(2)), cosine);
    let r23 = schlick(((base - ior) / (base + ior)).powf(2.0), inner_cosine);
    let shift = base.map(|base| if base < ior { TAU } else { PI });
    let returned = (1.0 - r12).powf(2.0) * r23 / (1.0 - r12 * r23);
    let sensitivity = |order: f32| {
        let phase = TAU * order * 2.0 * ior * thickness * inner_cosine * 1e-9;
        let wave = |height: f32, place: f32, variance: f32, shift: f32| {
            height * (TAU * variance).sqrt() * (place * phase + order * shift).cos() * (-phase * phase * variance).exp()
        };
        let x = wave(5.4856e-13, 1.681e6, 4.3278e9, shift.x) + wave(9.747e-14, 2.2399e6, 4.5282e9, shift.x);
        let (y, z) = (wave(4.4201e-13, 1.7953e6, 9.3046e9, shift.y), wave(5.2481e-13, 2.2084e6, 6.6121e9, shift.z));
        (Vec3::new(3.2405, -0.9693, 0.0556) * x
            + Vec3::new(-1.5371, 1.876, -0.204) * y
            + Vec3::new(-0.4985, 0.0416, 1.0572) * z)
            / 1.0685e-7
    };
    let waves = [1.0, 2.0].map(|order| (r12 * r23).powf(order / 2.0) * 2.0 * sensitivity(order));
    (r12 + returned + (returned - (1.0 - r12)) * (waves[0] + waves[1])).clamp(Vec3::ZERO, Vec3::ONE)
}

#[tokio::test]
async fn a_thin_film_colours_the_reflection_of_paint_and_of_metal() {
    let members = r#""metallicFactor": 0.5, "iridescence": {"factor": 0.8, "ior": 1.7,
        "thicknessMinimum": 200, "thicknessMaximum": 600, "thicknessTexture": {"texture": "map"}}"#;
    let share = |f0: Vec3, v: Vec3, l| fresnel(f0, v, l).lerp(film(1.7, f0, 360.0, v.z), 0.8);
    let formula = |v, l| {
        let lobe = isotropic(ROUGHNESS, v, l);
        rgb_mix(diffuse(l), lobe, share(Vec3::splat(0.04), v, l)).lerp(share(BASE, v, l) * lobe, 0.5)
    };
    check(members, formula).await;
}

#[tokio::test]
async fn a_white_material_vanishes_in_a_white_furnace_whatever_its_layers() {
    let white = r#"{"r": 1, "g": 1, "b": 1}"#;
    let layers = [
        r#""ior": 2.4, "specular": {"factor": 0.5}"#.to_owned(),
        r#""specularGlossiness": {"glossinessFactor": 0.4}"#.to_owned(),
        r#""clearcoat": {"factor": 1, "roughnessFactor": 0.3}"#.to_owned(),
        format!(r#""sheen": {{"colorFactor": {white}, "roughnessFactor": 0.5}}"#),
        r#""metallicFactor": 1, "anisotropy": {"strength": 1}"#.to_owned(),
        r#""diffuseTransmission": {"factor": 0.6}"#.to_owned(),
        r#""transmission": {"factor": 1}, "volume": {"thicknessFactor": 1}, "dispersion": 3"#.to_owned(),
        r#""iridescence": {"factor": 1}"#.to_owned(),
    ];
    let ball = shapes::sphere(0.9, 16);
    for members in layers {
        let world =
            world_with(thing(ball.clone(), material(&members).color(Vec3::ONE)).settings(uniform_light(1.0))).await;
        let frame =
            world.render(front_view().linear_color().options(|options| options.show_environment = true)).await.unwrap();
        for pixel in frame.linear_color().unwrap().iter().map(|pixel| Vec3::from_slice(pixel)) {
            // A film takes from the other colours what it reflects of one, so only its brightest is whole.
            let least = if members.contains("iridescence") { pixel.max_element() } else { pixel.min_element() };
            assert!(least > 0.99 && pixel.max_element() < 1.01, "{members}: {pixel}");
        }
    }
}

#[tokio::test]
async fn a_number_out_of_range_is_refused_by_its_place() {
    let world = oriel_tests::world().await;
    for (members, place) in [(r#""ior": 0.5"#, "ior"), (r#""sheen": {"roughnessFactor": 2}"#, "sheen.roughness_factor")]
    {
        let error = world.edit(Edit::new().put_material(material(members))).await.unwrap_err();
        assert!(error.to_string().contains(place), "{error}");
    }
}
