//! A scene with some of everything that can be drawn. It is made by arithmetic alone, so it is the same on any machine.

use fastrand::Rng;
use glam::{Quat, Vec2, Vec3, Vec4};
use image::{ImageFormat, Rgb32FImage, RgbImage};
use oriel_client::v1::{self, LodBand, MeshDetail, environment_settings::Source};
use oriel_client::{Camera, Edit, Entity, Light, Material, Mesh, Primitive, View};
use oriel_tests::shapes;

use crate::stage::{encode, environment, map, png};

/// A cube's faces, each a grid of this many squares a side, pushed out to a sphere of radius one.
fn ball(side: u32) -> Primitive {
    let turned = |face: u32, point: Vec3| {
        let point = if face < 3 { point } else { Vec3::new(point.y, point.x, -point.z) };
        Vec3::from([0, 1, 2].map(|axis| point[(axis + face as usize) % 3]))
    };
    let grid = |n: u32| Vec2::new((n % (side + 1)) as f32, (n / (side + 1) % (side + 1)) as f32) / side as f32;
    let vertices = 0..6 * (side + 1) * (side + 1);
    let normals =
        vertices.clone().map(|n| turned(n / (side + 1).pow(2), (grid(n) * 2.0 - 1.0).extend(1.0)).normalize());
    let squares = vertices.clone().filter(|&n| grid(n).max_element() < 1.0);
    Primitive::new(normals.clone())
        .normals(normals)
        .uvs(vertices.map(grid))
        .indices(squares.flat_map(|n| [n, n + 1, n + side + 2, n, n + side + 2, n + side + 1]))
}

fn vector(random: &mut Rng) -> Vec3 {
    Vec3::new(random.f32(), random.f32(), random.f32())
}

fn textures(edit: Edit) -> Edit {
    let wave = |at: u32, period: u32| ((at % period).abs_diff(period / 2) * 510 / period) as u8;
    let photo = RgbImage::from_fn(67, 45, |x, y| [wave(x, 34), wave(y, 22), wave(x + y, 50)].into());
    let sky = Rgb32FImage::from_fn(64, 32, |x, y| {
        (if x / 3 == 11 && y / 3 == 2 { [30.0; 3] } else { [0.2, 0.3, 1.0 - y as f32 / 32.0] }).into()
    });
    edit.put_texture("photo", encode(photo, ImageFormat::Jpeg))
        .put_texture("sky", encode(sky, ImageFormat::Hdr))
        .put_texture("bumps", png(32, 32, |x, y| [96 + wave(x, 16) / 4, 96 + wave(y, 32) / 4, 240, 255]))
        .put_texture("holes", png(32, 32, |x, y| [200, wave(x, 32), 60, wave(x, 16) / 2 + wave(y, 16) / 2]))
}

fn material(n: u32, random: &mut Rng) -> Material {
    let plain =
        Material::new(format!("paint {n}")).color(vector(random) * 0.7 + 0.3).roughness(0.25 + 0.75 * random.f32());
    let transform = v1::TextureTransform { rotation: 0.4, scale: Some(Vec2::splat(1.5).into()), offset: None };
    let layers = match n {
        9 => {
            r#""sheen": {"colorFactor": {"r": 0.9, "g": 0.3, "b": 0.6}, "roughnessFactor": 0.5}, "diffuseTransmission": {"factor": 0.4}"#
        }
        10 => r#""anisotropy": {"strength": 0.8, "rotation": 0.4}"#,
        11 => r#""iridescence": {"factor": 1, "thicknessTexture": {"texture": "photo"}}"#,
        12 => r#""clearcoat": {"factor": 1, "roughnessFactor": 0.3, "normalTexture": {"texture": "bumps"}}"#,
        13 => r#""specularGlossiness": {"glossinessFactor": 0.7, "texture": {"texture": "holes"}}"#,
        14 => r#""transmission": {"factor": 1}, "volume": {"thicknessFactor": 1}, "dispersion": 2, "ior": 1.3"#,
        _ => r#""name": "bare""#,
    };
    let layers: v1::Material = oriel_client::json::from_str(&format!("{{{layers}}}")).unwrap();
    let plain = plain.with(|raw| {
        *raw = v1::Material {
            id: raw.id.clone(),
            base_color: raw.base_color,
            roughness_factor: raw.roughness_factor,
            ..layers
        }
    });
    match n % 9 {
        0 => plain,
        1 => plain.metallic(1.0),
        2 => plain.metallic(0.5).texture("photo"),
        3 => plain.with(|raw| (raw.normal_texture, raw.occlusion_texture) = (map("bumps"), map("photo"))),
        4 => plain.metallic(1.0).with(|raw| raw.metallic_roughness_texture = map("bumps")),
        5 => plain.emissive([0.5; 3]).with(|raw| {
            raw.emissive_texture = map("photo").map(|map| v1::TextureInfo { transform: Some(transform), ..map });
        }),
        6 => plain.texture("holes").double_sided().with(|raw| raw.alpha_mode = v1::AlphaMode::Mask.into()),
        7 => plain.opacity(0.5).double_sided(),
        _ => plain.texture("photo").unlit(),
    }
}

/// An odd seed lights it by an image, and an even one by the studio.
pub fn gallery(seed: u64) -> Edit {
    let random = &mut Rng::with_seed(seed);
    let field = Some(v1::FieldSettings { levels: Some(2), resolution: Some(40), cell_size: Some(0.3) });
    let settings =
        if seed % 2 == 1 { environment(Source::Texture("sky".into()), 0.8, 0.7) } else { Default::default() };
    let dots = || Primitive::new((0..40).map(|n| [n as f32 * 0.203 - 4.0, 2.2 + (n % 2) as f32 * 0.41, -1.0]));
    let floor = shapes::quad(30.0, 30.0).colors([Vec4::ONE, Vec4::new(1.0, 0.6, 0.6, 1.0), Vec4::ONE, Vec4::ONE]);
    let down = Quat::from_xyzw(-1.0, 0.0, 0.0, 1.0).normalize();
    let mut edit = textures(Edit::new().settings(v1::WorldSettings { field, ..settings }))
        .put_mesh(Mesh::new("floor", floor))
        .put_mesh(Mesh::new("ball", ball(6)))
        .put_mesh(Mesh::new("dense", ball(20)).detail(MeshDetail::Virtualized))
        .put_mesh(Mesh::new("fading", ball(4)).level([Primitive::cuboid([1.5; 3]).with(|raw| raw.normals = None)]))
        .put_mesh(Mesh::new("wire", dots().topology(v1::Topology::Lines)))
        .put_mesh(Mesh::new("dust", dots().topology(v1::Topology::Points)))
        .spawn(Entity::new("floor").mesh("floor").material("paint 0").rotation(down).at([0.0, -0.6, 0.0]))
        .spawn(Entity::new("wire").mesh("wire").material("paint 5"))
        .spawn(Entity::new("dust").mesh("dust").material("paint 0").at([0.0, 0.7, 0.0]))
        .spawn(
            Entity::new("fading")
                .mesh("fading")
                .material("paint 0")
                .at([3.0, 1.5, -3.0])
                .lod(LodBand::CrossFade, [(2.0, 12.0)]),
        )
        .spawn(Entity::new("sun").light(Light::directional(1.5)).facing([0.4, -1.0, -0.3]))
        .spawn(Entity::new("spot").light(Light::spot(20.0, 0.2, 0.6)).at([-2.0, 4.0, 1.0]).rotation(down));
    for n in 0..18 {
        let at = Vec3::new((n % 6) as f32 * 1.4 - 3.5, 0.0, 2.0 - (n / 6) as f32 * 1.8) + vector(random) * 0.2;
        let ball =
            Entity::new(format!("ball {n}")).mesh(["ball", "dense"][n as usize % 2]).material(format!("paint {n}"));
        let (scale, turn) =
            (Vec3::new([0.6, -0.6][n as usize / 9], 0.7, 0.5), Quat::from_vec4(vector(random).extend(1.0).normalize()));
        let lamp = Entity::new(format!("lamp {n}")).light(Light::point(0.6).color(vector(random)).range(2.5));
        edit = edit
            .put_material(material(n, random))
            .spawn(ball.at(at).scale(scale).rotation(turn))
            .spawn(lamp.at(at + 0.9));
    }
    edit
}

/// Every output, under each option that takes another path.
pub fn views(width: u32, height: u32) -> Vec<(&'static str, View)> {
    let camera = || Camera::look_at([0.7, 2.6, 6.1], [0.0, 0.4, 0.0]);
    let view = || View::new(camera()).size(width, height).color().ids().depth().normals().occlusion();
    let finished = || view().antialias(true).ambient_occlusion(true).shadows(true);
    vec![
        ("plain", view().selection(["ball 3"]).options(|options| options.show_environment = true)),
        ("finished", finished().background(Vec4::ZERO)),
        ("soft", view().soft_shadows().tone_mapping(v1::ToneMapping::Agx)),
        ("sunlit", finished().camera(Camera::look_at([9.0, 9.0, 26.0], Vec3::ZERO)).sun([1.0, 0.4, 0.2]).ground(true)),
        ("orthographic", view().camera(camera().orthographic(7.0)).ambient_occlusion(true).exposure(1.5)),
        ("clusters", view().debug_view(v1::DebugView::Clusters).antialias(true)),
        ("bounds", view().debug_view(v1::DebugView::Bounds).tone_mapping(v1::ToneMapping::None)),
        ("field", view().debug_view(v1::DebugView::Field)),
    ]
}
