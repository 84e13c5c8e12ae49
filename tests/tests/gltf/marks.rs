//! The pass marks that Khronos's samples show, by pixel. Coordinates are the models' own.

use glam::{Vec2, Vec3};
use oriel_client::{Camera, View, World};

use crate::picture::{Elevation, Pixel, alike, hue, load, load_glb, sample, whiten};

async fn evenly_lit(name: &str) -> World {
    let world = load(sample(
        name,
        if name == "TextureTransformTest" || name == "MeshPrimitiveModes" { "glTF" } else { "glTF-Binary" },
    ))
    .await;
    whiten(&world).await;
    world
}

async fn elevation(name: &str, center: [f32; 2], span: f32) -> Elevation {
    Elevation::of(&evenly_lit(name).await, center, span).await
}

fn is_dark(pixel: Pixel) -> bool {
    pixel[..3].iter().all(|&channel| channel < 90)
}

fn assert_no_red(picture: &Elevation) {
    assert_eq!(picture.frame.color().unwrap().iter().filter(|&&pixel| hue(pixel) == "r").count(), 0);
}

/// Both squares show green, and as much of it.
#[track_caller]
fn assert_green_like_sample(picture: &Elevation, test: [f32; 2], sample: [f32; 2], side: f32) {
    let [test, sample] = [test, sample].map(|[x, y]| picture.hue_share([x, y], [x + side, y + side], "g"));
    assert!(sample > 0.05 && (test - sample).abs() < 0.05, "{test} is not like {sample}");
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn alpha_modes_show_their_ticks_and_cut_at_their_arrows() {
    let world = evenly_lit("AlphaBlendModeTest").await;
    for tick in [-2.6, -1.1] {
        let close = Elevation::of(&world, [tick, 0.0], 1.0).await;
        assert_no_red(&close);
        assert!(close.hue_share([tick - 0.1, -0.07], [tick + 0.1, 0.07], "g") > 0.1, "no tick at {tick}");
    }
    // Alpha falls evenly from 1 at a height of 0.28 to 0 at 1.86.
    let picture = Elevation::of(&world, [0.0, 1.0], 8.0).await;
    let panes = [
        (-3.0, "m/TestOpaque", 0.0),
        (0.0, "m/TestCutoff25", 0.25),
        (1.5, "m/TestCutoffDefault", 0.5),
        (3.0, "m/TestCutoff75", 0.75),
    ];
    for (x, pane, cutoff) in panes {
        for alpha in [0.1, 0.21, 0.29, 0.46, 0.54, 0.71, 0.79, 0.9] {
            assert_eq!(picture.entity([x, 1.86 - 1.58 * alpha]) == Some(pane), alpha > cutoff, "{pane} at {alpha}");
        }
    }
    let blue_stripes =
        |y: f32| picture.share([-1.8, y], [-1.2, y + 0.2], |[red, _, blue, _]| blue.saturating_sub(red) > 40);
    assert!(blue_stripes(0.3) > 0.3 && blue_stripes(1.6) == 0.0, "the blended pane does not fade");
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn mirrored_nodes_keep_their_faces_and_their_light() {
    let picture = Elevation::of(&load(sample("NegativeScaleTest", "glTF-Binary")).await, [0.0, 0.0], 10.4).await;
    assert_no_red(&picture);
    for corner in [[-0.44, 2.23], [1.45, 2.23], [-0.44, 1.07], [1.45, 1.07]] {
        assert_green_like_sample(&picture, corner, [3.38, corner[1]], 0.9);
    }
    for (y, [dx, dy]) in [-1.0, -2.25, -3.5].into_iter().flat_map(|y| [(y, [0.2, 0.2]), (y, [-0.1, -0.3])]) {
        // The spheres are 77 pixels apart, to a tenth of one.
        let [plain, mirrored] = [1.0, 3.002].map(|x| picture.color([x + dx, y + dy]));
        assert!(alike(plain, mirrored, 12), "{plain:?} and {mirrored:?} at {y}");
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn sides_and_wrap_modes_match_their_sample_column() {
    let picture = elevation("TextureSettingsTest", [0.0, -0.5], 10.4).await;
    assert_no_red(&picture);
    for bottom in [2.09, 1.07, 0.02, -1.02, -2.05, -3.09, -4.13, -5.16] {
        assert_green_like_sample(&picture, [0.0, bottom], [2.15, bottom], 0.9);
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn texture_transforms_pick_their_tiles_and_point_at_green() {
    let picture = elevation("TextureTransformTest", [0.0, 0.0], 3.4).await;
    for (x, tile) in [(-1.1, "g"), (0.0, "b"), (1.1, "gb")] {
        assert!(picture.hue_share([x - 0.4, 0.15], [x + 0.4, 0.95], tile) > 0.5, "{tile}");
    }
    // Each arrow runs from its square's top left corner towards a marker.
    let points_at = |square: f32, marker: [f32; 2]| {
        let (corner, marker) = (Vec2::new(square - 0.5, -0.05), Vec2::new(square, -0.55) + Vec2::from(marker));
        is_dark(picture.color(corner.lerp(marker, 0.75).into()))
    };
    assert!(points_at(-1.1, [-0.08, -0.52]) && !points_at(-1.1, [0.28, -0.28]) && !points_at(-1.1, [0.52, 0.08]));
    assert!(points_at(0.0, [0.02, -0.02]) && !points_at(0.0, [0.36, -0.36]));
    assert!(is_dark(picture.color([1.0, -0.66])));
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn textures_equal_their_factors_whatever_profile_they_carry() {
    let picture = elevation("TextureEncodingTest", [1.0, -1.0], 16.0).await;
    for (y, expected) in [(2.0, "g"), (-1.0, "g"), (-4.0, "")] {
        let [factor, textures @ ..] = [-2.75, 0.25, 3.25, 6.25].map(|x| picture.color([x, y]));
        assert!(
            hue(factor) == expected && textures.iter().all(|&texture| alike(texture, factor, 2)),
            "{factor:?} {textures:?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn texels_blend_after_srgb_decoding() {
    let picture = elevation("TextureLinearInterpolationTest", [0.0, 0.0], 8.0).await;
    let [factor, texture] = [-1.5, 1.5].map(|x| picture.color([x, -1.0]));
    assert!(factor[1] > 180 && alike(factor, texture, 2), "{factor:?} {texture:?}");
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn vertex_colours_leave_only_the_ticks() {
    let picture = elevation("VertexColorTest", [0.0, 0.0], 2.0).await;
    for (x, tick) in [(-0.55, "r"), (0.0, "g"), (0.59, "b")] {
        let square = |y: f32, wanted| picture.hue_share([x - 0.2, y - 0.2], [x + 0.2, y + 0.2], wanted);
        let (test, sample) = (square(0.34, tick), square(-0.53, tick));
        assert!(sample > 0.15 && (test - sample).abs() < 0.03, "{tick}: {test} is not like {sample}");
        assert_eq!(["gb", "rb", "rg"].map(|cross| square(0.34, cross)), [0.0; 3]);
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn unlit_objects_are_one_exact_colour() {
    let picture = Elevation::of(&load(sample("UnlitTest", "glTF-Binary")).await, [0.0, 0.0], 5.0).await;
    for (x, color) in [(-1.2, [255, 127, 0, 255]), (1.2, [0, 127, 255, 255])] {
        assert_eq!(picture.share([x - 0.95, -0.5], [x + 0.95, 0.5], |pixel| alike(pixel, color, 1)), 1.0);
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn texture_coordinates_start_at_the_top_left() {
    let picture = elevation("TextureCoordinateTest", [0.0, 0.0], 2.6).await;
    for ([x, y], color) in [([-1.0, 1.0], "rg"), ([1.0, 1.0], "r"), ([-1.0, -1.0], "b"), ([1.0, -1.0], "g")] {
        let checkered =
            |at: [f32; 2]| picture.share([at[0] - 0.15, at[1] - 0.15], [at[0] + 0.15, at[1] + 0.15], is_dark);
        assert_eq!(hue(picture.color([0.4 * x, 0.4 * y])), color);
        assert!(checkered([x, y]) > 0.15 && checkered([x, 0.4 * y]) < 0.05, "the {color} square is turned");
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_logo_comes_through_the_second_uv_set() {
    let picture =
        Elevation::adjusted(&evenly_lit("MultiUVTest").await, [0.0, 0.0], 2.0, |view| view.exposure(0.4)).await;
    let face = picture.color([0.8, 0.8]);
    let glowing = |bottom_left, top_right| picture.share(bottom_left, top_right, |pixel| pixel[1] > face[1] + 15);
    assert_eq!(hue(face), "rg");
    assert!(glowing([-0.7, -0.4], [0.65, 0.4]) > 0.3);
    assert_eq!([glowing([-0.9, 0.45], [0.9, 0.9]), glowing([-0.9, -0.9], [0.9, -0.45])], [0.0; 2]);
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn each_emissive_cube_is_twice_as_bright_as_the_last() {
    let world = load(sample("EmissiveStrengthTest", "glTF-Binary")).await;
    let picture = Elevation::adjusted(&world, [0.0, 0.0], 16.0, |view| view.exposure(1.0 / 16.0)).await;
    for (x, strength) in [(-6.0, 1.0), (-3.0, 2.0), (0.0, 4.0), (3.0, 8.0), (6.0, 16.0)] {
        let blue = ((f32::from(picture.color([x, 0.0])[2]) / 255.0 + 0.055) / 1.055).powf(2.4);
        assert!((16.0 * blue / (0.9 * strength) - 1.0).abs() < 0.08, "{blue} at strength {strength}");
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn every_arrow_points_at_its_target() {
    let world = load(sample("OrientationTest", "glTF-Binary")).await;
    let targets = [
        ("X1", Vec3::X, [0.0, 2.95, -2.14]),
        ("X2", Vec3::NEG_X, [0.0, 3.52, 0.33]),
        ("Y1", Vec3::Y, [3.34, 0.0, -1.35]),
        ("Y2", Vec3::NEG_Y, [-0.82, 0.0, 3.47]),
        ("Z1", Vec3::Z, [-1.02, 3.43, 0.0]),
        ("Z2", Vec3::NEG_Z, [1.15, 3.4, 0.0]),
    ];
    for (name, face, target) in targets {
        for (share, part) in [(1.0, "Target"), (0.75, "Arrow")] {
            let at = Vec3::from(target) * share;
            let view = View::new(Camera::look_at(at + 20.0 * face, at).orthographic(0.01)).size(1, 1).ids();
            assert_eq!(world.render(view).await.unwrap().ids(), [format!("m/{part}{name}")]);
        }
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn normal_maps_bulge_like_the_geometry_beside_them() {
    let given = std::fs::read(sample("NormalTangentMirrorTest", "glTF-Binary")).unwrap();
    // Under an application's own name the tangents are ignored, and must be generated.
    let mut generated = given.clone();
    generated[given.windows(8).position(|name| name == b"TANGENT\"").unwrap()] = b'_';
    for file in [given, generated] {
        let picture = Elevation::adjusted(&load_glb(file).await, [0.0, 0.0], 3.0, View::normals).await;
        let normals = picture.frame.normals().unwrap();
        let columns = [-1.275, -0.953, -0.63, -0.293, 0.3, 0.623, 0.94, 1.26];
        for center in columns.into_iter().flat_map(|x| [-0.8, -0.4, 0.0, 0.4, 0.8].map(|y| Vec2::new(x, y))) {
            for outward in [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y] {
                let (x, y) = picture.pixel_at((center + 0.06 * outward).into());
                let lean = normals.at(x, y).truncate();
                assert!(lean.length() > 0.3 && lean.normalize().dot(outward) > 0.9, "{lean} at {center} + {outward}");
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs ../shared/data"]
async fn the_seven_modes_draw_points_lines_and_hexagons() {
    let picture = elevation("MeshPrimitiveModes", [0.0, 0.0], 10.0).await;
    let pixels = |node: usize| {
        let id = picture.frame.ids().iter().position(|id| *id == format!("m/#{node}")).unwrap() as u32 + 1;
        picture.frame.id_image().unwrap().iter().filter(|&&found| found == id).count() as f32
    };
    // A unit is 40 pixels, and so is each spoke and side. Drivers cover a slanted line by its length or by its run.
    assert_eq!(pixels(0), 7.0);
    for (node, segments) in [(1, 6.0), (2, 7.0), (3, 6.0)] {
        assert!((0.85..1.03).contains(&(pixels(node) / 40.0 / segments)), "mode {node}: {}", pixels(node));
    }
    assert!(pixels(2) - pixels(3) > 30.0, "the loop is not closed");
    for node in 4..7 {
        assert!((pixels(node) / 1600.0 - 2.598).abs() < 0.03, "mode {node}: {}", pixels(node));
    }
}
