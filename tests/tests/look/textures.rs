use std::f32::consts::FRAC_PI_2;

use glam::{Vec2, Vec3};
use oriel_client::{Edit, Entity, Frame, Light, Material, Primitive, v1};

use crate::stage::*;

const NEAREST: v1::Sampler = v1::Sampler {
    mag_filter: v1::Filter::Nearest as i32,
    min_filter: v1::Filter::Nearest as i32,
    mipmap_filter: 0,
    no_mipmaps: true,
    wrap_s: 0,
    wrap_t: 0,
};

/// Red and green above, blue and white below.
const QUARTERS: [Vec3; 4] = [Vec3::X, Vec3::Y, Vec3::Z, Vec3::ONE];

fn quarters() -> Vec<u8> {
    png(2, 2, |x, y| (QUARTERS[(y * 2 + x) as usize] * 255.0).extend(255.0).to_array().map(|value| value as u8))
}

async fn unlit_picture(primitive: Primitive, image: Vec<u8>, info: v1::TextureInfo) -> Frame {
    let info = v1::TextureInfo { texture: "image".into(), ..info };
    let material = Material::new("poster").unlit().with(|raw| raw.base_color_texture = Some(info));
    world_with(thing(primitive, material).put_texture("image", image)).await.render(front_view()).await.unwrap()
}

#[track_caller]
fn assert_quarters(frame: &Frame, order: [usize; 4]) {
    for (pixel, quarter) in [(16, 16), (48, 16), (16, 48), (48, 48)].into_iter().zip(order) {
        assert_shows(frame, pixel, QUARTERS[quarter]);
    }
}

fn transformed(scale: Vec2, rotation: f32, offset: Vec2, sampler: v1::Sampler) -> v1::TextureInfo {
    let transform = v1::TextureTransform { offset: Some(offset.into()), rotation, scale: Some(scale.into()) };
    v1::TextureInfo { transform: Some(transform), sampler: Some(sampler), ..Default::default() }
}

#[tokio::test]
async fn a_transform_scales_then_rotates_then_offsets() {
    let picture = async |scale, rotation, offset| {
        unlit_picture(wall(), quarters(), transformed(scale, rotation, offset, NEAREST)).await
    };
    assert_quarters(&picture(Vec2::ONE, 0.0, Vec2::ZERO).await, [0, 1, 2, 3]);
    assert_quarters(&picture(Vec2::ONE, 0.0, Vec2::new(0.5, 0.0)).await, [1, 0, 3, 2]);
    // (u, v) becomes (v / 2 + 1 / 2, -u).
    assert_quarters(&picture(Vec2::new(1.0, 0.5), FRAC_PI_2, Vec2::new(0.5, 0.0)).await, [3, 1, 3, 1]);
}

#[tokio::test]
async fn wrap_modes_apply_to_each_axis() {
    let sampler =
        v1::Sampler { wrap_s: v1::Wrap::MirroredRepeat.into(), wrap_t: v1::Wrap::ClampToEdge.into(), ..NEAREST };
    assert_quarters(
        &unlit_picture(wall(), quarters(), transformed(Vec2::ONE, 0.0, Vec2::ONE, sampler)).await,
        [3, 2, 3, 2],
    );
}

#[tokio::test]
async fn a_map_can_read_the_second_set_of_coordinates() {
    let upside_down: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]];
    let primitive = wall().with(|raw| raw.uvs1 = Some(v1::Buffer::inline(bytemuck::cast_slice(&upside_down).to_vec())));
    let info = v1::TextureInfo { tex_coord: 1, sampler: Some(NEAREST), ..Default::default() };
    assert_quarters(&unlit_picture(primitive, quarters(), info.clone()).await, [2, 3, 0, 1]);
    // Coordinates that a primitive lacks are zero.
    assert_quarters(&unlit_picture(wall(), quarters(), info).await, [0; 4]);
}

#[tokio::test]
async fn mipmaps_average_in_linear_light_and_can_be_switched_off() {
    let stripes = || png(192, 192, |x, _| if x % 2 == 0 { [0, 0, 0, 255] } else { [255; 4] });
    let smooth = unlit_picture(wall(), stripes(), Default::default()).await;
    pixels().for_each(|pixel| assert_shows(&smooth, pixel, Vec3::splat(0.5)));
    let aliased =
        unlit_picture(wall(), stripes(), v1::TextureInfo { sampler: Some(NEAREST), ..Default::default() }).await;
    pixels().for_each(|(x, y)| assert_shows(&aliased, (x, y), Vec3::splat(((3 * x + 1) % 2) as f32)));
}

#[tokio::test]
async fn one_image_is_srgb_as_a_colour_and_linear_as_data() {
    let texel = [64, 128, 192, 255];
    let color = Vec3::new(linear(64), linear(128), linear(192));
    let material = Material::new("panel").texture("image").metallic(1.0).emissive(Vec3::splat(0.1)).with(|raw| {
        (raw.metallic_roughness_texture, raw.emissive_texture) = (map("image"), map("image"));
    });
    let sun = Entity::new("sun").light(Light::directional(0.8));
    let edit =
        thing(wall(), material).put_texture("image", png(1, 1, |_, _| texel)).spawn(sun).settings(uniform_light(0.0));
    let frame = world_with(edit).await.render(front_view()).await.unwrap();
    let lit = 0.8 * brdf(color, 192.0 / 255.0, 128.0 / 255.0, Vec3::Z, Vec3::Z, Vec3::Z);
    assert_within(&frame, (30, 30), lit + 0.1 * color, 1.5);
}

#[tokio::test]
async fn an_occlusion_map_dims_the_environment_by_its_strength() {
    let material =
        Material::new("wall").with(|raw| (raw.occlusion_texture, raw.occlusion_strength) = (map("dirt"), Some(0.5)));
    let edit =
        thing(wall(), material).put_texture("dirt", png(1, 1, |_, _| [51, 0, 0, 255])).settings(uniform_light(1.0));
    assert_shows(&world_with(edit).await.render(front_view()).await.unwrap(), (30, 30), Vec3::splat(0.6));
}

#[tokio::test]
async fn a_normal_map_bends_alike_with_given_and_derived_tangents() {
    let bent = Vec3::new(204.0, 166.0, 222.0) / 127.5 - 1.0;
    let material = Material::new("relief").double_sided().with(|raw| raw.normal_texture = map("bumps"));
    let tangents = v1::Buffer::inline(bytemuck::cast_slice(&[[1.0f32, 0.0, 0.0, 1.0]; 4]).to_vec());
    let world = world_with(Edit::new().put_texture("bumps", png(1, 1, |_, _| [204, 166, 222, 255]))).await;
    for primitive in [wall().with(|raw| raw.tangents = Some(tangents)), wall(), wall().with(|raw| raw.normals = None)] {
        world.edit(thing(primitive, material.clone())).await.unwrap();
        // The wall is drawn as it is, mirrored, and from behind, where the whole normal turns round.
        let cases = [[1.0, 1.0, 1.0], [-1.0, 1.0, 1.0], [-1.0, 1.0, -1.0]].map(Vec3::from);
        for (scale, side) in cases.into_iter().zip([1.0, 1.0, -1.0]) {
            world.edit(Edit::new().update(Entity::new("relief").scale(scale))).await.unwrap();
            let found = world.render(front_view().normals()).await.unwrap().normals().unwrap().at(20, 20);
            assert!(found.abs_diff_eq((bent * scale * side).normalize(), 0.01), "{found} at scale {scale}");
        }
    }
}
