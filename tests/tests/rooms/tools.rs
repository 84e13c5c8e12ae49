//! `oriel check`, `oriel explain`, and the debug views.

use oriel_client::v1::DebugView;
use oriel_client::{Camera, Edit, Frame, View, World};
use oriel_tests::rooms::{Plan, block, prop};
use oriel_tests::{binary, server_url};
use serde_json::Value;

use crate::picture::{build, draws, shows, small};

async fn corridor() -> World {
    let pillar = block([0.5, 0.0, -1.5], [3.5, 3.0, -0.6]).solid("pillar");
    let props = [prop("vase", [6.0, 1.0, 0.0]), prop("safe", [8.3, 1.0, 1.7]), pillar];
    build(Plan::corridor(3).edit().spawn_all(props)).await
}

/// The exit code and the output of a subcommand, run on a world.
async fn oriel(world: &World, line: &str) -> (i32, String) {
    let mut command = binary("oriel");
    command.args(line.split(' ')).args(["--server", &server_url().await, "--world", world.id()]);
    let output = tokio::process::Command::from(command).output().await.unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn check_passes_a_sealed_level_and_is_strict_on_request() {
    let world = corridor().await;
    let (code, text) = oriel(&world, "check --strict --eyes 2").await;
    assert_eq!((code, text.trim()), (0, "rooms: 3, with leaks: 0; warnings: 0; rays: 20736, into nothing: 0"));

    world.edit(Edit::new().spawn(prop("stray", [0.0, 9.0, 0.0]))).await.unwrap();
    let (code, text) = oriel(&world, "check --eyes 1").await;
    assert!(code == 0 && text.contains("stray") && text.contains("[outside_hulls]"), "{text}");
    assert_eq!(oriel(&world, "check --eyes 1 --strict").await.0, 1);
}

#[tokio::test]
async fn check_finds_a_missing_portal_and_a_camera_that_shows_it() {
    let world = corridor().await;
    world.edit(Edit::new().despawn("d1")).await.unwrap();
    let (code, text) = oriel(&world, "check --json --eyes 2").await;
    let report: Value = serde_json::from_str(&text).unwrap();
    let leaks = report["leaks"].as_array().unwrap();
    assert!(
        code == 1 && leaks.iter().any(|leak| leak["room"] == "r1") && leaks.iter().any(|leak| leak["room"] == "r2"),
        "{text}"
    );
    for leak in leaks {
        let [eye, target] =
            ["eye", "target"].map(|name| serde_json::from_value::<[f32; 3]>(leak["camera"][name].clone()).unwrap());
        let view = View::new(Camera::look_at(eye, target).fov_y(std::f32::consts::FRAC_PI_2))
            .size(720, 720)
            .ids()
            .list_drawn();
        let entity = leak["entity"].as_str().unwrap();
        assert!(!draws(&world.render(&view).await.unwrap(), entity));
        assert!(shows(&world.render(view.culling(oriel_client::v1::Culling::None)).await.unwrap(), entity));
    }

    let text = oriel(&world, "check --eyes 2").await.1;
    let flags = text.lines().nth(1).unwrap().trim();
    let (_, answer) = oriel(&world, &format!("explain {} {flags}", leaks[0]["entity"].as_str().unwrap())).await;
    assert!(answer.starts_with("verdict  unreached"), "{text}\n{answer}");
}

#[tokio::test]
async fn explain_gives_the_verdict_the_rooms_and_the_path() {
    let world = corridor().await;
    let (code, text) = oriel(&world, "explain vase --eye 1,1,0 --target 9,1,0").await;
    let expected =
        "verdict  visible\nbecause  its box is in the view of \"r1\"\nrooms    r1\nportals  d0\nlevel    0\n";
    assert_eq!((code, text.as_str()), (0, expected));

    let (_, text) = oriel(&world, "explain safe --json --eye 1,1,0 --target 9,1,0").await;
    let answer: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((&answer["verdict"], &answer["portal_path"]), (&"VERDICT_OUTSIDE".into(), &["d0", "d1"].into()));

    let (code, text) = oriel(&world, "explain urn --eye 1,1,0 --target 9,1,0").await;
    assert!(code == 2 && text.contains("urn"), "{text}");
}

#[test]
#[ignore = "needs ../shared/data"]
fn explain_takes_a_file_and_the_name_of_a_node() {
    let level = oriel_tests::shared("data/levels/quake-start.glb");
    let output = binary("oriel")
        .arg("explain")
        .arg(level)
        .args(["c003_faces", "--eye", "10,-3,-8", "--target", "10,0,-9"])
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.starts_with("verdict  visible") && text.contains("quake-start/c003-room"), "{text}");
}

#[tokio::test]
async fn one_camera_culls_while_another_looks() {
    let world = corridor().await;
    let (inside, beside_the_safe) =
        (Camera::look_at([1.0, 1.0, 0.0], [9.0, 1.0, 0.0]), Camera::look_at([10.0, 1.0, 1.0], [8.3, 1.0, 1.7]));
    let view = small(beside_the_safe).ids().list_drawn();
    assert!(shows(&world.render(&view).await.unwrap(), "safe"));
    let frame = world.render(view.culling_camera(&inside)).await.unwrap();
    assert!(!shows(&frame, "safe"));
    assert_eq!(frame.drawn(), world.render(small(inside).list_drawn()).await.unwrap().drawn());
}

#[tokio::test]
async fn debug_views_outline_what_they_name() {
    let world = corridor().await;
    // At 3 m, with 90 degrees over 120 rows, a metre is 20 pixels.
    let view = View::new(Camera::look_at([1.0, 1.0, 0.0], [9.0, 1.0, 0.0]).fov_y(std::f32::consts::FRAC_PI_2))
        .size(160, 120)
        .color();
    let has_near = |frame: &Frame, column: u32, row: u32, wanted: fn([u8; 4]) -> bool| {
        (column - 1..=column + 1).any(|x| wanted(frame.color().unwrap().at(x, row)))
    };
    let render = async |debug_view| world.render(view.clone().debug_view(debug_view)).await.unwrap();
    let is_green = |[red, green, blue, _]: [u8; 4]| green > red.saturating_add(40) && green > blue.saturating_add(40);
    let is_cyan = |[red, _, blue, _]: [u8; 4]| blue > red.saturating_add(40);
    let plain = world.render(&view).await.unwrap();
    assert!(has_near(&render(DebugView::Portals).await, 90, 50, is_green) && !has_near(&plain, 90, 50, is_green));
    assert!(has_near(&render(DebugView::Bounds).await, 81, 60, is_cyan) && !has_near(&plain, 81, 60, is_cyan));

    let by_room = render(DebugView::Rooms).await;
    let [floor_here, floor_there] = [(85, 110), (80, 72)].map(|(x, y)| {
        let [red, green, blue, _] = by_room.color().unwrap().at(x, y).map(f32::from);
        glam::vec3(red, green, blue).normalize()
    });
    assert!(floor_here.distance(floor_there) > 0.2, "{floor_here} {floor_there}");
}
