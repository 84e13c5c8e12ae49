//! Materials, samplers, texture coordinate sets and tangents.

use std::io::Cursor;

use glam::Vec2;
use oriel_proto::v1::{self, AlphaMode, Filter, Wrap};
use serde_json::json;

use crate::model::*;
use crate::{Imported, values};

/// The image's top left is the square's.
const UPRIGHT: [[f32; 2]; 4] = [[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]];

/// A square with normals, one UV set and an empty material, and two textures of one image.
pub fn textured_square() -> Model {
    let mut model = Model::new();
    let mut png = Cursor::new(Vec::new());
    image::RgbImage::new(2, 2).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let image = json!({ "bufferView": model.view(png.get_ref()), "mimeType": "image/png" });
    model.push("images", image);
    model.json["samplers"] = json!([{ "magFilter": 9728, "minFilter": 9985, "wrapS": 33648, "wrapT": 33071 }]);
    model.json["textures"] = json!([{ "source": 0 }, { "source": 0, "sampler": 0 }]);
    model.push("materials", json!({}));
    let attributes = json!({ "POSITION": model.floats(&SQUARE), "NORMAL": model.floats(&[[0.0, 0.0, 1.0]; 4]), "TEXCOORD_0": model.floats(&UPRIGHT) });
    let primitive = json!({ "attributes": attributes, "indices": model.indices(&SQUARE_INDICES), "material": 0 });
    model.primitive(primitive);
    model.node(json!({ "name": "shape", "mesh": 0 }));
    model
}

/// The square with every member of a material set.
pub fn fully_textured_square() -> Model {
    let transform =
        json!({ "KHR_texture_transform": { "offset": [0.5, 0], "rotation": 1, "scale": [2, 3], "texCoord": 1 } });
    let material = json!({
        "pbrMetallicRoughness": {
            "baseColorFactor": [0.1, 0.2, 0.3, 0.4], "metallicFactor": 0.5, "roughnessFactor": 1.5,
            "baseColorTexture": { "index": 0, "extensions": transform }, "metallicRoughnessTexture": { "index": 1 },
        },
        "normalTexture": { "index": 0, "scale": 2 }, "occlusionTexture": { "index": 0, "strength": 0.25, "texCoord": 1 },
        "emissiveTexture": { "index": 0 }, "emissiveFactor": [1, 0, 0], "alphaMode": "MASK", "alphaCutoff": 0.75, "doubleSided": true,
        "extensions": { "KHR_materials_emissive_strength": { "emissiveStrength": 8 } },
    });
    textured_square().with("/materials", json!([material]))
}

#[test]
fn an_empty_material_has_the_defaults_of_gltf_and_needs_no_texture() {
    let imported = Imported::of(&textured_square());
    assert_eq!(imported.materials["m/0"].metallic_factor, 1.0);
    assert_eq!(imported.primitive_of("m/shape").material, "m/0");
    assert!(imported.textures.is_empty() && imported.primitive_of("m/shape").tangents.is_none());
}

#[test]
fn every_member_of_a_material_carries_over() {
    let imported = Imported::of(&fully_textured_square());
    let map = v1::TextureInfo { texture: "m/0".into(), ..Default::default() };
    let transform = v1::TextureTransform {
        offset: Some(Vec2::new(0.5, 0.0).into()),
        rotation: 1.0,
        scale: Some(Vec2::new(2.0, 3.0).into()),
    };
    let sampler = v1::Sampler {
        mag_filter: Filter::Nearest.into(),
        min_filter: Filter::Linear.into(),
        mipmap_filter: Filter::Nearest.into(),
        no_mipmaps: false,
        wrap_s: Wrap::MirroredRepeat.into(),
        wrap_t: Wrap::ClampToEdge.into(),
    };
    let expected = v1::Material {
        id: "m/0".into(),
        base_color: Some(glam::Vec4::new(0.1, 0.2, 0.3, 0.4).into()),
        unlit: false,
        double_sided: true,
        metallic_factor: 0.5,
        roughness_factor: Some(1.0),
        emissive_factor: Some(glam::Vec3::X.into()),
        emissive_strength: Some(8.0),
        alpha_mode: AlphaMode::Mask.into(),
        alpha_cutoff: Some(0.75),
        base_color_texture: Some(v1::TextureInfo { tex_coord: 1, transform: Some(transform), ..map.clone() }),
        metallic_roughness_texture: Some(v1::TextureInfo { sampler: Some(sampler), ..map.clone() }),
        normal_texture: Some(map.clone()),
        normal_scale: Some(2.0),
        occlusion_texture: Some(v1::TextureInfo { tex_coord: 1, ..map.clone() }),
        occlusion_strength: Some(0.25),
        emissive_texture: Some(map),
        ..Default::default()
    };
    assert_eq!(imported.materials["m/0"], expected);
    assert_eq!(imported.textures, ["m/0"]);
}

#[test]
fn a_later_uv_set_takes_a_free_place_until_there_is_none() {
    let mut model = textured_square();
    model.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_3"] = json!(model.floats(&[[0.25, 0.75]; 4]));
    let on = |set: u32| json!({ "index": 0, "texCoord": set });
    let material = json!({ "pbrMetallicRoughness": { "baseColorTexture": on(3) }, "emissiveTexture": on(0), "occlusionTexture": on(2) });
    let imported = Imported::of(&model.with("/materials", json!([material])));
    let (material, primitive) = (&imported.materials["m/0"], imported.primitive_of("m/shape"));
    assert_eq!(material.base_color_texture.as_ref().unwrap().tex_coord, 1);
    assert_eq!((values(&primitive.uvs), values(&primitive.uvs1)), (UPRIGHT.to_vec(), vec![[0.25f32, 0.75]; 4]));
    assert!(material.occlusion_texture.is_none() && imported.warned("gltf_texture_skipped", "m/0"));
}

#[test]
fn a_texture_in_an_unknown_format_is_left_out() {
    let model = textured_square()
        .with("/textures", json!([{ "extensions": { "EXT_texture_avif": { "source": 0 } } }]))
        .with("/extensionsUsed", json!(["EXT_texture_avif"]))
        .with("/materials/0/emissiveTexture", json!({ "index": 0 }));
    let imported = Imported::of(&model);
    assert!(
        imported.warned("gltf_texture_skipped", "m/0") && imported.warned("gltf_extension_ignored", "EXT_texture_avif")
    );
}

#[test]
fn generated_tangents_point_along_u_with_green_up_the_image() {
    let mut model = textured_square().with("/materials/0/normalTexture", json!({ "index": 0 }));
    let tangents = |model: &Model| values::<[f32; 4]>(&Imported::of(model).primitive_of("m/shape").tangents);
    assert_eq!(tangents(&model), [[1.0, 0.0, 0.0, 1.0]; 4]);
    // The second triangle mirrors the first about their common edge, whose two vertices must split.
    model.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"] =
        json!(model.floats(&[0, 1, 2, 1].map(|at| UPRIGHT[at])));
    assert_eq!(tangents(&model), [[[1.0, 0.0, 0.0, 1.0]; 3], [[0.0, 1.0, 0.0, -1.0]; 3]].concat());
}
