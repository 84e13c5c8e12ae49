//! `oriel load`, as a user runs it. Bounds on time are only ever lower bounds that a stall forces.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    time::Duration,
};

use oriel_client::{Client, Edit, Entity, Mesh, PrivateServer};
use oriel_load::{Editors, Images, Scenario, Threshold, Viewers};
use oriel_tests::{binary, shapes::sphere};

fn mixed(world: &str, seconds: u64) -> Scenario {
    let viewers = Viewers::new(2).rate(20.0).images(Images::None);
    let scenario =
        Scenario::in_world(world).viewers(viewers.clone()).renders(viewers).editors(Editors::new(2).rate(20.0));
    scenario.warm_up(Duration::ZERO).duration(Duration::from_secs(seconds))
}

/// Sends a signal when the run's first second ends, and another two seconds later.
fn signalling(scenario: Scenario, pid: u32, signals: [&'static str; 2]) -> Scenario {
    scenario.on_second(move |second| {
        if let Some(at) = [1, 3].iter().position(|&due| due == second.second) {
            Command::new("sh").arg("-c").arg(format!("kill -{} {pid}", signals[at])).status().unwrap();
        }
    })
}

#[tokio::test]
async fn a_two_second_stall_shows_in_p99() {
    let server = PrivateServer::start().await.unwrap();
    server.connect().await.unwrap().create_world("w").await.unwrap();
    let scenario = signalling(mixed("w", 5), server.pid(), ["STOP", "CONT"]).threshold(Threshold::FrameP99Ms, 1000.0);
    let report = scenario.run(Client::builder(server.url())).await.unwrap();
    for operation in [&report.frames, &report.renders, &report.edits] {
        // Two fifths of the requests fell due in the stall, so it reaches far below p99.
        let latency = operation.latency_ms.unwrap();
        assert!(latency.p99 > 1500.0 && latency.p90 > 1000.0, "{report}");
    }
    assert!(report.errors.is_empty() && report.frames.superseded > 0 && !report.passed(), "{report}");
}

#[tokio::test]
async fn a_server_that_dies_fails_the_run_by_code() {
    let server = PrivateServer::start().await.unwrap();
    server.connect().await.unwrap().create_world("w").await.unwrap();
    let scenario = signalling(mixed("w", 2), server.pid(), ["KILL", "0"]);
    let report = scenario.run(Client::builder(server.url()).timeout(Duration::from_secs(2))).await.unwrap();
    assert!(!report.passed() && report.errors["Unavailable"] > 0, "{report}");
    for operation in [&report.frames, &report.renders, &report.edits] {
        assert!(operation.errors >= 30, "{report}");
    }
}

#[tokio::test]
async fn every_scripted_edit_is_sent_once_and_refusals_are_counted() {
    let world = oriel_tests::world().await;
    let editors = Editors::new(1).rate(40.0).edits(|_, n| Edit::new().spawn(Entity::new((n / 2).to_string())));
    let scenario =
        Scenario::in_world(world.id()).editors(editors).warm_up(Duration::ZERO).duration(Duration::from_secs(1));
    let server = Client::builder(oriel_tests::server_url().await);
    let report = tokio::spawn(async move { scenario.run(server).await }).await.unwrap().unwrap();
    assert_eq!(Vec::from_iter(report.errors), [("AlreadyExists".to_owned(), 20)]);
    assert_eq!(world.info().await.unwrap().entities, 20);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_command_reports_and_its_thresholds_set_the_exit_code() {
    let (world, folder) = (oriel_tests::world().await, tempfile::tempdir().unwrap());
    let url = oriel_tests::server_url().await;
    let run = |arguments: &[&str]| {
        binary("oriel").current_dir(&folder).arg("load").args(arguments).args(["--server", &url]).output().unwrap()
    };
    let users = "[[viewers]]\ncount = 2\nrate = 5\nsize = [64, 36]\nimages = 'raw'\n[[editors]]\nrate = 10";
    let scenario = format!("world = {:?}\nduration = '3s'\nramp = '1s'\n{users}", world.id());
    fs::write(folder.path().join("load.toml"), scenario).unwrap();
    let output = run(&["load.toml", "--json", "-", "--html", "load.html"]);
    assert_eq!(output.status.code(), Some(0), "{output:?}");
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let bytes = report["image_bytes"].as_u64().unwrap();
    assert!(bytes > 0 && bytes.is_multiple_of(64 * 36 * 4), "{report}");
    assert!(report["stages_ms"]["draw"]["p50"].as_f64().unwrap() > 0.0 && report["edits"]["latency_ms"].is_object());
    assert!(fs::read_to_string(folder.path().join("load.html")).unwrap().contains("<polyline"));
    assert_eq!(world.info().await.unwrap().entities, 0, "the editors' boxes went elsewhere");

    let flags = ["--world", world.id(), "--images", "none", "--duration", "1s", "--warm-up", "0s"];
    assert_eq!(run(&[&flags[..], &["--frame-p99-ms", "0"]].concat()).status.code(), Some(1));
    assert_eq!(run(&[&flags[..], &["--rate", "0"]].concat()).status.code(), Some(2));
}

#[tokio::test(flavor = "multi_thread")]
async fn however_a_run_ends_the_world_is_as_it_was() {
    let (server, folder) = (PrivateServer::start().await.unwrap(), tempfile::tempdir().unwrap());
    let client = server.connect().await.unwrap();
    let world = client.create_world("mine").await.unwrap();
    world
        .edit(Edit::new().put_mesh(Mesh::new("ball", sphere(1.0, 50))).spawn(Entity::new("ball").mesh("ball")))
        .await
        .unwrap();
    let before = world.snapshot().await.unwrap();
    for signal in ["INT", "TERM", "KILL"] {
        let mut command = binary("oriel");
        command.current_dir(&folder).args(["load", "--world", "mine", "--server", &server.url(), "--json", signal]);
        command.env("ORIEL_TOKEN", server.token().unwrap());
        command.args(["--editors", "2", "--viewers", "1", "--images", "none", "--duration", "5m", "--warm-up", "0s"]);
        let mut run = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut seconds = BufReader::new(run.stderr.take().unwrap()).lines();
        seconds.find(|second| second.as_ref().unwrap().contains("edits")).unwrap().unwrap();
        let copy = client.worlds().await.unwrap().into_iter().find(|other| other.id != "mine").unwrap();
        assert_eq!(copy.entities, 4, "the ball, and two boxes under their parent");
        Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", run.id())).status().unwrap();
        let code = run.wait().unwrap().code();
        assert_eq!(world.snapshot().await.unwrap(), before);
        if signal != "KILL" {
            let report = oriel_load::Report::open(folder.path().join(signal)).unwrap();
            assert!(code == Some(130) && report.interrupted && !report.passed(), "{report}");
            assert!(report.edits.answers > 0 && (0.9..290.0).contains(&report.seconds), "{report}");
            assert_eq!(client.worlds().await.unwrap().len(), 1, "the copy is gone");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn ctrl_c_in_a_terminal_does_not_count_as_errors_of_the_private_server() {
    use std::os::unix::process::CommandExt;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("empty.gltf"), r#"{"asset": {"version": "2.0"}, "scenes": [{}]}"#).unwrap();
    let mut command = binary("oriel");
    command.current_dir(&folder).args("load empty.gltf --editors 8 --edit-rate 200 --duration 5m --json -".split(' '));
    let mut run = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut seconds = BufReader::new(run.stderr.take().unwrap()).lines();
    seconds.find(|second| second.as_ref().unwrap().contains("edits")).unwrap().unwrap();
    Command::new("sh").arg("-c").arg(format!("kill -INT -{}", run.id())).status().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&run.wait_with_output().unwrap().stdout).unwrap();
    assert!(report["interrupted"] == true && report["errors"] == serde_json::json!({}), "{report}");
}

#[tokio::test]
async fn an_edit_is_timed_to_the_frame_that_shows_it() {
    let world = oriel_tests::world().await;
    let run = async |images| {
        let scenario = Scenario::in_world(world.id()).viewers(Viewers::new(1).rate(0.8).size(16, 16).images(images));
        let scenario = scenario.editors(Editors::new(1).rate(20.0)).duration(Duration::from_secs(5));
        scenario.run(Client::builder(oriel_tests::server_url().await)).await.unwrap()
    };
    let (with_pixels, without) = tokio::join!(run(Images::Raw), run(Images::None));
    // This viewer takes a frame every 1.25 s, so an edit waits for one for anything up to that.
    let waited = with_pixels.edit_to_pixel_ms.unwrap();
    assert!(waited.p50 > 300.0 && waited.max > 800.0 && waited.max > waited.p50 + 200.0, "{with_pixels}");
    assert!(without.edit_to_pixel_ms.is_none(), "{without}");
}

#[tokio::test(flavor = "multi_thread")]
async fn users_are_dealt_out_among_many_worlds() {
    let server = PrivateServer::start().await.unwrap();
    let client = server.connect().await.unwrap();
    client.create_world("w").await.unwrap();
    let scenario = Scenario::in_world("w").worlds(3).editors(Editors::new(4)).duration(Duration::from_secs(90));
    let mut boxes = Vec::new();
    let all_are_edited = async {
        while boxes.len() < 3 {
            tokio::time::sleep(Duration::from_millis(50)).await;
            let worlds = client.worlds().await.unwrap();
            boxes = worlds.iter().filter(|world| world.revision > 10).map(|world| world.entities - 1).collect();
        }
    };
    let report = scenario.run_until(Client::builder(server.url()), all_are_edited).await.unwrap();
    boxes.sort();
    assert!(report.interrupted && report.errors.is_empty(), "{report}");
    assert_eq!((boxes, client.worlds().await.unwrap().len()), (vec![1, 1, 2], 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_durable_run_gets_a_private_server_with_a_store_and_refuses_a_server_without() {
    let (world, folder) = (oriel_tests::world().await, tempfile::tempdir().unwrap());
    let file = folder.path().join("empty.glb");
    fs::write(&file, oriel_export::world(&world).await.unwrap().bytes).unwrap();
    let run = |server: &[&str]| {
        let flags = ["--durable", "--editors", "1", "--duration", "200ms", "--warm-up", "0s"];
        binary("oriel").arg("load").arg(&file).args(flags).args(server).output().unwrap()
    };
    let private = run(&[]);
    assert!(private.status.success(), "{private:?}");
    let in_memory = run(&["--server", &oriel_tests::server_url().await]);
    assert_eq!(in_memory.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&in_memory.stderr).contains("keeps worlds on disk"), "{in_memory:?}");
}
