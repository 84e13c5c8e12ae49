//! Dithered cross-fades.

use oriel_client::{Entity, Material, Mesh, Primitive, World, v1};
use oriel_tests::shapes::{quad, sphere};

use crate::support::*;

/// "prop" fades from its first level to its second between 4 and 8 m from its box.
async fn fading(levels: [Primitive; 2]) -> World {
    let [finer, coarser] = levels;
    let entity = Entity::new("prop").mesh("m").lod(v1::LodBand::CrossFade, [(4.0, 4.0)]);
    let glass = Material::new("glass").color([1.0, 1.0, 1.0]).opacity(0.5).unlit();
    world_with(basics().put_material(glass).put_mesh(Mesh::new("m", finer).level([coarser])).spawn(entity)).await
}

#[tokio::test]
async fn a_fade_between_equal_levels_gives_exactly_the_picture_of_either() {
    // Glass would come out lighter wherever both levels drew.
    for material in ["red", "glass"] {
        let ball = sphere(2.0, 12).material(material);
        let fading = fading([ball.clone(), ball]).await;
        let whole = world_with(basics()).await;
        whole.edit(fading.snapshot().await.unwrap().ops).await.unwrap();
        whole.edit(oriel_client::Edit::new().clear("prop", ["lod_switch"])).await.unwrap();
        for (distance, antialias) in [(6.01, false), (7.3, false), (8.0, true), (9.99, false)] {
            let view = picture(from(distance)).depth().antialias(antialias);
            let (a, b) = (fading.render(&view).await.unwrap(), whole.render(&view).await.unwrap());
            assert_eq!((a.lod().fading, b.lod().fading), (1, 0));
            assert!(count_pixels(&a, BLACK) < 96 * 96 - 500);
            assert!(a.color().unwrap()[..] == b.color().unwrap()[..], "{material} at {distance} m");
            assert!(a.depth().unwrap()[..] == b.depth().unwrap()[..], "{material} at {distance} m");
        }
    }
}

#[tokio::test]
async fn the_coarser_level_takes_the_fades_share_of_the_pixels() {
    let world = fading([quad(20.0, 20.0).material("red"), quad(20.0, 20.0).material("green")]).await;
    for (distance, level, fade) in [(4.0, 0, 0.0), (5.0, 0, 0.25), (6.0, 0, 0.5), (7.5, 0, 0.875), (8.0, 1, 0.0)] {
        let frame = world.render(picture(from(distance)).list_drawn()).await.unwrap();
        assert_eq!(frame.drawn(), [v1::Drawn { entity: "prop".into(), level, fade }]);
        assert_eq!((frame.lod().fading, frame.lod().in_band), (u32::from(fade > 0.0), 0));
        let (red, green) = (count_pixels(&frame, RED), count_pixels(&frame, GREEN));
        assert_eq!(red + green, 96 * 96);
        let share = green as f32 / (96.0 * 96.0);
        assert!((share - level as f32 - fade).abs() < 0.03, "{share} of the pixels at {distance} m");
    }
}
