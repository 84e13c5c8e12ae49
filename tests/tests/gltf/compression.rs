//! What gltfpack makes of a scene looks like the scene.

use glam::{Quat, Vec3};
use image::ImageFormat;
use oriel_client::{Edit, Entity, Material, Mesh};
use oriel_tests::shapes::{quad, sphere};

use crate::picture::{coverage, difference, load_glb, overview, quadrants};
use crate::tools::gltfpack;

#[tokio::test]
#[ignore = "needs npm tools"]
async fn quantized_compressed_and_instanced_files_look_like_their_source() {
    let ball = |n: u8| {
        let at = Vec3::new(f32::from(n % 3) - 1.0, f32::from(n / 3) - 1.0, 0.5);
        Entity::new(format!("ball{n}"))
            .mesh("ball")
            .at(at)
            .scale([1.0, 0.5, 1.0])
            .rotation(Quat::from_rotation_z(n.into()))
    };
    let wall = quad(4.0, 4.0).colors([[1.0, 1.0, 1.0, 1.0], [0.2, 0.5, 1.0, 1.0]].repeat(2)).material("poster");
    let edit = Edit::new()
        .put_texture("quadrants", quadrants(ImageFormat::Png))
        .put_material(Material::new("poster").texture("quadrants"))
        .put_material(Material::new("gloss").color([0.9, 0.4, 0.1]).roughness(0.5))
        .put_mesh(Mesh::new("wall", wall))
        .put_mesh(Mesh::new("ball", sphere(0.4, 12).material("gloss")))
        .spawn(Entity::new("wall").mesh("wall"))
        .spawn_all((0..9).map(ball));
    let world = oriel_tests::world().await;
    world.edit(edit).await.unwrap();
    let view = overview(&world).await;
    let source = world.render(view.clone()).await.unwrap();
    assert!(coverage(&source) > 0.3);

    let glb = oriel_export::world(&world).await.unwrap().bytes;
    let cases: [(&[&str], &str); 5] = [
        (&[], "KHR_mesh_quantization"),
        (&["-c"], "EXT_meshopt_compression"),
        (&["-cc", "-vpf", "-vtf"], "EXPONENTIAL"),
        (&["-cz"], "KHR_meshopt_compression"),
        (&["-cc", "-mi"], "QUATERNION"),
    ];
    for (flags, mark) in cases {
        let packed = gltfpack(&glb, flags);
        assert!(String::from_utf8_lossy(&packed).contains(mark), "{flags:?} did not use {mark}");
        let frame = load_glb(packed).await.render(view.clone()).await.unwrap();
        assert!(difference(&source, &frame, 6) < 0.005, "{flags:?}");
    }
}
