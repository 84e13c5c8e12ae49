use std::f32::consts::FRAC_PI_2;
use std::path::{Path, PathBuf};
use std::time::Duration;

use oriel_client::glam::Vec3;
use oriel_client::{Animation, Camera, Channel, Clip, Edit, Entity, Material, Mesh, Portal, Primitive, View};
use serde_json::json;

/// Turns a hang into a failure.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(90), future).await.expect("no answer in 90 s")
}

pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    soon(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await
}

/// A red unit cube, "cube", at the origin.
pub fn cube() -> Edit {
    Edit::new()
        .put_mesh(Mesh::new("cube", Primitive::cuboid(Vec3::ONE)))
        .put_material(Material::new("red").color(Vec3::X).unlit())
        .spawn(Entity::new("cube").mesh("cube").material("red"))
}

/// Faces the cube from this far along +Z.
pub fn camera(z: f32) -> Camera {
    Camera::look_at([0.0, 0.0, z], Vec3::ZERO).fov_y(FRAC_PI_2)
}

pub fn depth_view(z: f32) -> View {
    View::new(camera(z)).size(33, 17).depth()
}

/// Rooms "near" and "far", which meet at z = -2 in the portal "door", with the cube "statue" in the far one.
pub fn two_rooms() -> Edit {
    let door = [[1.0, -1.0, -2.0], [-1.0, -1.0, -2.0], [-1.0, 1.0, -2.0], [1.0, 1.0, -2.0]];
    cube()
        .spawn(Entity::new("near").box_room([-9.0, -3.0, -2.0], [9.0, 3.0, 9.0]))
        .spawn(Entity::new("far").box_room([-9.0, -3.0, -9.0], [9.0, 3.0, -2.0]))
        .spawn(Entity::new("door").parent("near").portal(Portal::new(door).to("far")))
        .spawn(Entity::new("statue").parent("far").mesh("cube").at([1.5, 0.0, -5.0]))
}

/// Writes a .gltf as Windows would, whose buffer is a file with an awkward name. Scene 0 is a green 2 m square, "Wall",
/// facing +Z, with the camera "Spy" 3 m before it. Scene 1 is empty.
pub fn write_model(folder: &Path) -> PathBuf {
    let corners: [[f32; 3]; 6] =
        [[-1., -1., 0.], [1., -1., 0.], [1., 1., 0.], [-1., -1., 0.], [1., 1., 0.], [-1., 1., 0.]];
    std::fs::write(folder.join("mur carré.bin"), bytemuck::bytes_of(&corners)).unwrap();
    let model = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0, 1] }, { "nodes": [2] }],
        "nodes": [{ "name": "Wall", "mesh": 0 }, { "name": "Spy", "camera": 0, "translation": [0, 0, 3] }, {}],
        "cameras": [{ "name": "Lens", "type": "perspective", "perspective": { "yfov": 1.0, "znear": 0.1 } }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "material": 0 }] }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorFactor": [0, 1, 0, 1], "metallicFactor": 0 } }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3", "min": [-1, -1, 0], "max": [1, 1, 0] }
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 72 }],
        "buffers": [{ "uri": "mur%20carré.bin", "byteLength": 72 }],
    });
    let path = folder.join("model.gltf");
    std::fs::write(&path, format!("\u{feff}{model:#}").replace('\n', "\r\n")).unwrap();
    path
}
/// A .glb of the cube. Its clip "Slide" moves it from x = -1 to 1 in a second, and its variant "lime" is green.
pub async fn sliding_cube() -> Vec<u8> {
    let slide = Channel::new("transform.translation", [(0.0, [-1.0, 0.0, 0.0]), (1.0, [1.0, 0.0, 0.0])]).target("cube");
    let edit = cube()
        .put_material(Material::new("green").color(Vec3::Y).unlit())
        .put_mesh(Mesh::new("cube", Primitive::cuboid(Vec3::ONE).material("red").variant("lime", "green")))
        .put_clip(Clip::new("Slide").channel(slide))
        .spawn(Entity::new("rig").animation(Animation::default().with(|own| own.clips = vec!["Slide".into()])))
        .put(Entity::new("cube").parent("rig").mesh("cube").animation_target("cube"));
    let world = oriel_tests::world().await;
    world.edit(edit).await.unwrap();
    oriel_export::world(&world).await.unwrap().bytes
}
