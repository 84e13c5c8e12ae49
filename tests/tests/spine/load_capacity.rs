//! Searches for capacity whose answers are known, and the comparison of reports.

use std::{fs, future::pending, time::Duration};

use oriel_client::{Camera, Client, Edit, Entity, Light, Mesh, PrivateServer};
use oriel_load::{Bottleneck, CameraPath, Capacity, Images, Scenario, Threshold, Viewers};
use oriel_tests::{binary, shapes::quad};
use serde_json::{Value, json};

async fn search(scenario: Scenario, url: String, max_users: u32) -> Capacity {
    let scenario = scenario.warm_up(Duration::ZERO).duration(Duration::from_secs(1));
    scenario.find_capacity(Client::builder(url), max_users, pending()).await.unwrap().capacity.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_takes_five_streams_holds_five_viewers() {
    let server = PrivateServer::builder().args(["--limit", "streams=5"]).start().await.unwrap();
    server.connect().await.unwrap().create_world("w").await.unwrap();
    let scenario = Scenario::in_world("w").viewers(Viewers::new(1).images(Images::None));
    let scenario = scenario.threshold(Threshold::FrameP99Ms, 60_000.0);
    let capacity = search(scenario.clone(), server.url(), 100).await;
    assert_eq!(Vec::from_iter(capacity.steps.iter().map(|step| step.users)), [1, 2, 4, 8, 6, 5]);
    assert_eq!(capacity.viewers, 5);
    assert_eq!(capacity.to_string(), "5 users fit; with 6, requests failed with ResourceExhausted");
    assert_eq!(search(scenario, server.url(), 3).await.to_string(), "at least 3 users fit; no threshold broke");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_search_tells_slow_drawing_from_a_slow_generator() {
    let (world, url) = (oriel_tests::world().await, oriel_tests::server_url().await);
    // The lamps make a small frame slow to draw, so that a busy machine does not hold the generator up as long.
    let lamp = |n: u32| Entity::new(format!("lamp {n}")).light(Light::point(0.01)).at([n as f32 / 100.0, 0.0, 2.0]);
    let wall = Edit::new().put_mesh(Mesh::new("wall", quad(20.0, 20.0))).spawn(Entity::new("wall").mesh("wall"));
    world.edit(wall.spawn_all((0..2000).map(lamp))).await.unwrap();
    let camera = || Camera::look_at([0.0, 0.0, 4.0], [0.0; 3]);
    let scenario = Scenario::in_world(world.id()).threshold(Threshold::FrameP99Ms, 0.0);
    let slow = Viewers::new(1).rate(2.0).size(640, 480).images(Images::Raw).path(CameraPath::new(move |_, _| camera()));
    let capacity = search(scenario.clone().viewers(slow), url.clone(), 1).await;
    assert_eq!((capacity.users, capacity.bottleneck), (0, Some(Bottleneck::Stage("draw".into()))));

    let sluggish = CameraPath::new(move |_, _| {
        std::thread::sleep(Duration::from_millis(300));
        camera()
    });
    let scenario = scenario.viewers(Viewers::new(1).rate(4.0).images(Images::None).path(sluggish));
    let on_one_thread = move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(search(scenario, url, 1))
    };
    assert_eq!(tokio::task::spawn_blocking(on_one_thread).await.unwrap().bottleneck, Some(Bottleneck::Generator));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_report_records_its_set_up_and_a_comparison_fails_past_its_margin() {
    let (world, folder) = (oriel_tests::world().await, tempfile::tempdir().unwrap());
    let run = |arguments: &str| {
        let output = binary("oriel").current_dir(&folder).arg("load").args(arguments.split(' ')).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (id, url) = (world.id(), world.client().url());
    let (code, text) = run(&format!("--world {id} --server {url} --images none --rate 7 --duration 1s --json a.json"));
    assert_eq!(code, 0, "{text}");
    let mut report: Value = serde_json::from_slice(&fs::read(folder.path().join("a.json")).unwrap()).unwrap();
    let (setup, info) = (&report["setup"], world.client().info().await.unwrap());
    assert_eq!([&setup["adapter"], &setup["server_version"]], [&info.adapter.unwrap().name, &info.version]);
    assert_eq!(setup["cores"], usize::from(std::thread::available_parallelism().unwrap()));
    assert_eq!(setup["scenario"]["viewers"][0]["rate"], 7.0);

    let save = |name: &str, report: &Value| fs::write(folder.path().join(name), report.to_string()).unwrap();
    report["frames"]["latency_ms"]["p99"] = json!(40.0);
    save("a.json", &report);
    (report["frames"]["latency_ms"]["p99"], report["setup"]["adapter"]) = (json!(46.0), json!("another"));
    save("b.json", &report);
    let (code, table) = run("compare a.json b.json");
    assert!(code == 1 && table.contains("+15.0%  WORSE") && table.contains("and is another"), "{table}");
    assert_eq!([run("compare a.json b.json --margin 16%").0, run("compare b.json a.json").0], [0, 0]);

    // This is what the first release wrote.
    for added in ["interrupted", "edit_to_pixel_ms", "generator", "capacity", "setup"] {
        report.as_object_mut().unwrap().remove(added).unwrap();
    }
    save("old.json", &report);
    assert_eq!(run("compare old.json b.json").0, 0);
    report["frames"]["latency_ms"] = Value::Null;
    save("unmeasured.json", &report);
    save("other.json", &json!({"cameras": []}));
    assert_eq!([run("compare b.json unmeasured.json").0, run("compare b.json other.json").0], [1, 2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_generator_that_runs_out_of_files_says_that_it_was_the_limit() {
    let world = oriel_tests::world().await;
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -n 48 && exec "$0" "$@""#]).arg(binary("oriel").get_program());
    limited.args(["load", "--find-capacity", "--world", world.id(), "--server", world.client().url()]);
    let flags = "--viewers 16 --rate 2 --images none --duration 1s --warm-up 0s --frame-p99-ms 60000";
    let report = String::from_utf8(limited.args(flags.split(' ')).output().unwrap().stdout).unwrap();
    assert!(report.contains("users fit; the load generator itself was the limit"), "{report}");
}
