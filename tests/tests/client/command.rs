//! The `oriel` command, run as users run it.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use oriel_client::PrivateServer;
use oriel_tests::server_url;
use serde_json::json;

use crate::shell::Shell;
use crate::support::*;

#[test]
fn render_needs_no_server_and_no_camera() {
    let shell = Shell::new(None);
    let stats = shell.json("render model.gltf -o out.png --size 96x64 --stats --drawn --background transparent");
    assert_eq!((&stats["cull"]["visible"], &stats["lod"]["triangles"]), (&json!(1), &json!(2)));
    assert_eq!((&stats["field"]["composites"], &stats["drawn"][0]["entity"]), (&json!(1), &json!("model/Wall")));
    let picture = shell.picture("out.png");
    let [r, g, b, a] = picture.get_pixel(48, 32).0;
    assert!(g > 100 && g / 2 > r.max(b) && a == 255, "{r} {g} {b} {a}");
    let rows = (0..64).filter(|y| picture.get_pixel(48, *y).0[3] == 255).count();
    assert!((56..64).contains(&rows), "the wall fills the picture without leaving it: {rows} rows");
}

#[tokio::test]
async fn render_smooths_edges_and_states_the_exposure_that_it_chooses() {
    let shell = Shell::new(Some(server_url().await));
    let render = "render model.gltf -o a.png --size 64x48 --background transparent --eye 1,1,4";
    let has_soft_edges = |flags: &str| {
        shell.run(&format!("{render}{flags}"));
        shell.picture("a.png").pixels().any(|pixel| (1..255).contains(&pixel[3]))
    };
    assert_eq!(["", " --antialias", " --no-antialias"].map(has_soft_edges), [true, true, false]);

    let states_exposure = |flags: &str| {
        let output = shell.command(&format!("{render}{flags}")).output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stderr).unwrap().contains("--exposure 0.00")
    };
    let flags = ["", " --environment-intensity 1000", " --environment-intensity 1000 --exposure 1"];
    assert_eq!(flags.map(states_exposure), [false, true, false]);
}

#[tokio::test]
async fn render_writes_every_output_through_a_named_camera() {
    let shell = Shell::new(Some(server_url().await));
    let outputs = "-o a.JPG --depth d.npy --ids i.png --normals n.png --occlusion o.npy --stats";
    let stats = shell.json(&format!("render model.gltf --camera Spy --far 9 --size 40x30 {outputs}"));
    assert_eq!(stats["camera"]["projection"]["fov_y"], 1.0, "--far keeps the rest of the camera's lens");
    assert_eq!(stats["ids"], json!(["model/Wall"]));
    let depth = std::fs::read(shell.path("d.npy")).unwrap();
    let (header, data) = depth.split_at(128);
    assert!(String::from_utf8_lossy(header).contains("'<f4', 'fortran_order': False, 'shape': (30, 40)}"));
    let depth: Vec<f32> = bytemuck::pod_collect_to_vec(data);
    assert!(depth.len() == 1200 && (depth[15 * 40 + 20] - 3.0).abs() < 1e-3 && depth[0] == f32::INFINITY);
    assert_eq!(shell.picture("n.png").get_pixel(20, 15).0[2], 255);
    assert_ne!(shell.picture("i.png").get_pixel(20, 15), shell.picture("i.png").get_pixel(0, 0));
    assert!(std::fs::read(shell.path("a.JPG")).unwrap().starts_with(&[0xff, 0xd8]));
    assert_eq!(shell.json("render model.gltf --camera Lens --far 9 --stats")["camera"], stats["camera"]);
    assert!(shell.fail("render model.gltf --camera Roof --stats").contains("\"Spy\""));
}

#[tokio::test]
async fn flags_choose_the_scene_the_light_and_the_options() {
    let shell = Shell::new(Some(server_url().await));
    assert_eq!(shell.json("render model.gltf --scene 1 --stats")["cull"]["instances"], 0);
    let away = "render model.gltf --eye -0.5,0,3 --target -0.5,0,9 --stats";
    assert_eq!(shell.json(away)["cull"]["visible"], 0);
    assert_eq!(shell.json(&format!("{away} --culling none"))["cull"]["visible"], 1);

    image::Rgb32FImage::from_pixel(8, 4, image::Rgb([0.0, 0.0, 0.5])).save(shell.path("blue.hdr")).unwrap();
    let look = "--environment blue.hdr --show-environment --tone-mapping none --exposure 2 --no-ambient-occlusion";
    let stats = shell.json(&format!("render model.gltf -o a.png --size 64x16 --stats {look}"));
    assert_eq!(stats["field"]["composites"], 0);
    assert_eq!(shell.picture("a.png").get_pixel(0, 0).0, [0, 0, 255, 255]);
}

#[tokio::test]
async fn a_level_is_versioned_merged_queried_and_forked() {
    let shell = Shell::new(Some(server_url().await));
    let write = |text: &str| std::fs::write(shell.path("ops.json"), text).unwrap();
    shell.run("import model.gltf --world team");
    write(
        r#"{"spawn": {"id": "lamp", "parent": "model/Wall", "transform": {"scale": [0, 2, 0]}, "userData": {"watts": 60}}}"#,
    );
    shell.run("edit ops.json --world team --author first");
    shell.run("import model.gltf --world team");
    assert!(shell.run("versions save v1 --world team --author first").contains("first"));
    shell.run("import model.gltf --world team --replace --undo replace.json");
    let children = |world: &str| shell.run(&format!("query --world {world} --parent model/Wall"));
    assert_eq!([children("team"), children("team/v1")], ["", "lamp\n"]);
    shell.run("edit replace.json --world team");
    write(r#"{"despawn": "lamp"}"#);
    shell.run("edit ops.json --world team");
    assert_eq!(shell.run("versions restore v1 --world team --undo restore.json"), "7\n");
    assert_eq!(shell.json("query --world team --has user_data --json")[0]["user_data"]["watts"], 60.0);
    shell.run("edit restore.json --world team");
    assert_eq!(shell.run("worlds fork team/v1 branch"), "branch\n");
    assert_eq!([children("team"), children("branch")], ["", "lamp\n"]);

    for line in
        ["export --world team/v1 -o a.glb", "import a.glb --world team-again", "export --world team-again -o b.glb"]
    {
        shell.run(line);
    }
    assert_eq!(std::fs::read(shell.path("a.glb")).unwrap(), std::fs::read(shell.path("b.glb")).unwrap());
    assert_eq!(
        shell.run("query --world team --box -1,-1,-1,0,0,0 --rectangle 0,0,1280,720 --mesh model/0"),
        "model/Wall\n"
    );
    assert_eq!(shell.run("assets --world team").lines().count(), 3);
    shell.run("assets --world team/v1 --mesh model/0 -o wall.png --size 16");
    assert_eq!(shell.picture("wall.png").dimensions(), (16, 16));
    shell.run("versions delete v1 --world team");
    assert_eq!(shell.json("versions --world team --json"), json!([]));

    write("{\"despawn\": \"model\"}\n{\"spawn\": {\"id\": \"x\",\n\"parent\": \"nobody\"}}");
    assert!(shell.fail("edit ops.json --world team").contains("ops.json, on line 3: ops[1].spawn.parent"));
    write(r#"{"spawn": {"id": "x", "transform": {"scale": {"y": 2}}}}"#);
    assert!(shell.fail("edit ops.json --world team").contains("ops[0].spawn.transform.scale, on line 1"));
}

#[tokio::test]
async fn a_world_is_imported_edited_undone_and_deleted() {
    let server = PrivateServer::builder().arg("--allow-unauthenticated").start().await.unwrap();
    let shell = Shell::new(Some(server.url()));
    assert_eq!(shell.run("import model.gltf --world set --root a"), "set\n");
    let ops = "\u{feff}[\r\n{\"update\": {\"set\": {\"id\": \"a/Wall\", \"hidden\": true}}}\r\n]\r\n";
    std::fs::write(shell.path("ops.json"), ops).unwrap();
    assert_eq!(shell.json("edit ops.json --world set --undo undo.json")["revision"], 2);
    assert_eq!(shell.json("render --world set --stats")["cull"]["hidden"], 1);
    assert!(shell.fail("edit ops.json --world set --expect-revision 1 --undo undo.json").contains("Aborted"));
    shell.run("edit undo.json --world set");
    assert_eq!(shell.json("render --world set --stats")["cull"]["visible"], 1);

    // Neither of these leaves a world behind.
    shell.run("render model.gltf --stats");
    std::fs::remove_file(shell.path("mur carré.bin")).unwrap();
    assert!(shell.fail("import model.gltf --world broken").contains("mur carré.bin"));
    let worlds = shell.json("worlds --json");
    assert_eq!((worlds.as_array().unwrap().len(), &worlds[0]["revision"]), (1, &json!(3)));
    assert!(shell.run("info --world set").contains("entities  3"));
    assert_eq!(shell.json("info --json")["version"], env!("CARGO_PKG_VERSION"));
    shell.run("worlds delete set");
    assert_eq!(shell.run("worlds").lines().count(), 1);
}

#[tokio::test]
async fn a_file_outside_the_models_folder_needs_leave() {
    let shell = Shell::new(Some(server_url().await));
    let model = std::fs::read_to_string(shell.path("model.gltf")).unwrap().replace("mur%20", "../mur%20");
    std::fs::create_dir(shell.path("inner")).unwrap();
    std::fs::write(shell.path("inner/model.gltf"), model).unwrap();
    assert!(shell.fail("render inner/model.gltf --stats").contains("--allow-folder"));
    assert_eq!(shell.json("render inner/model.gltf --stats --allow-folder .")["cull"]["visible"], 1);
}

#[tokio::test]
async fn tokens_and_certificates_come_from_files() {
    let mut shell = Shell::new(None);
    let pair = rcgen::generate_simple_self_signed(["oriel.test".to_owned()]).unwrap();
    let token = "a-token-of-some-length\r\n".to_owned();
    for (name, text) in [("cert", pair.cert.pem()), ("key", pair.signing_key.serialize_pem()), ("token", token)] {
        std::fs::write(shell.path(name), text).unwrap();
    }
    let flags = [("--tls-cert", "cert"), ("--tls-key", "key"), ("--tls-client-ca", "cert"), ("--token-file", "token")];
    let builder =
        flags.iter().fold(PrivateServer::builder(), |builder, (flag, file)| builder.arg(flag).arg(shell.path(file)));
    let server = builder.log(Stdio::null()).start().await.unwrap();
    shell.server = Some(format!("https://{}", server.address()));
    let (trust, identity) =
        ("worlds create w --ca-cert cert --tls-name oriel.test", "--client-cert cert --client-key key");
    assert!(shell.fail(&format!("{trust} --token-file token")).contains("client certificate"));
    assert!(shell.fail(&format!("{trust} {identity}")).contains("Unauthenticated"));
    assert_eq!(shell.run(&format!("{trust} {identity} --token-file token")), "w\n");
}

#[tokio::test]
async fn a_private_server_ends_with_a_killed_command() {
    let shell = Shell::new(None);
    let mut viewer = shell.command("view model.gltf").stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(viewer.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let stat = |process: &Path| std::fs::read_to_string(process.join("stat")).unwrap_or_default();
    let is_its_server =
        |stat: String| stat.contains("(oriel-server)") && stat.split(' ').nth(3) == Some(&viewer.id().to_string());
    let server =
        std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).find(|path| is_its_server(stat(path)));
    viewer.kill().unwrap();
    viewer.wait().unwrap();
    let server = server.expect("the command started a server");
    // With no parent, it may stay a zombie.
    until(async || matches!(stat(&server).split(' ').nth(2), None | Some("Z"))).await;
}
