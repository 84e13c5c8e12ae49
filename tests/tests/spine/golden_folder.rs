//! Goldens for a whole folder of assets, as the owner of a pipeline runs them.

use std::{fs, io::Cursor, path::PathBuf, process::Command};

use oriel_client::{Edit, Entity, Material, Mesh, Primitive, v1::MeshDetail};
use oriel_tests::{binary, shapes::sphere};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Pipeline {
    folder: TempDir,
    server: String,
}

fn crate_at(x: f32, size: f32) -> Edit {
    let mesh = Mesh::new("crate", Primitive::cuboid([1.0; 3]));
    Edit::new().put_mesh(mesh).spawn(Entity::new("crate").mesh("crate").at([x, 0.0, 0.0]).scale([size; 3]))
}

impl Pipeline {
    async fn new(suite: &str) -> Self {
        let pipeline = Self { folder: tempfile::tempdir().unwrap(), server: oriel_tests::server_url().await };
        fs::create_dir(pipeline.path("art")).unwrap();
        fs::write(pipeline.path("art.toml"), format!("scene = 'art/*.glb'\nsize = [96, 54]\n{suite}")).unwrap();
        pipeline
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    async fn save(&self, name: &str, edit: Edit) {
        let world = oriel_tests::world().await;
        world.edit(edit).await.unwrap();
        fs::write(self.path(&format!("art/{name}.glb")), oriel_export::world(&world).await.unwrap().bytes).unwrap();
    }

    fn run(&self, action: &str) -> Value {
        let mut command = binary("oriel");
        command.current_dir(&self.folder).args(["golden", action, "art.toml", "--json", "-", "--server", &self.server]);
        let output = command.output().unwrap();
        let results: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        assert_eq!(results["passed"], output.status.success());
        let cases = results["cases"].as_array().unwrap().len();
        assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("[{cases}/{cases}]")), "{output:?}");
        results
    }

    fn outcomes(&self, action: &str) -> Value {
        let results = self.run(action);
        let cases = results["cases"].as_array().unwrap().iter();
        cases.map(|case| (case["name"].as_str().unwrap(), case["outcome"].clone())).collect()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_file_fails_until_its_command_approves_it_and_a_lost_one_is_listed() {
    const AWKWARD: &str = "-it's $new <b>";
    let pipeline = Pipeline::new("").await;
    pipeline.save("#old", crate_at(0.0, 1.0)).await;
    assert_eq!(pipeline.outcomes("update"), json!({"#old": "updated"}));
    pipeline.save(AWKWARD, crate_at(0.0, 2.0)).await;
    let results = pipeline.run("check");
    assert_eq!([&results["cases"][0]["outcome"], &results["cases"][1]["outcome"]], ["passed", "failed"]);
    let page = fs::read_to_string(pipeline.path(results["report"].as_str().unwrap())).unwrap();
    assert!(page.find("$new &lt;b&gt;").unwrap() < page.find("#old").unwrap(), "failures come first");
    assert_eq!(page.matches("data:image/jpeg").count(), 2);

    let script = format!("oriel() {{ \"$0\" \"$@\"; }}; {}", results["cases"][1]["approve"].as_str().unwrap());
    let mut shell = Command::new("sh");
    shell.current_dir(&pipeline.folder).env("ORIEL_SERVER", &pipeline.server);
    assert!(shell.arg("-c").arg(script).arg(binary("oriel").get_program()).output().unwrap().status.success());
    assert_eq!(pipeline.outcomes("check"), json!({"#old": "passed", AWKWARD: "passed"}));

    fs::rename(pipeline.path(&format!("art/{AWKWARD}.glb")), pipeline.path("kept.glb")).unwrap();
    assert_eq!(pipeline.run("check")["unused"], json!([AWKWARD]));
    fs::write(pipeline.path("other.toml"), format!("[[case]]\nname = {AWKWARD:?}\nscene = 'kept.glb'")).unwrap();
    assert_eq!(pipeline.run("check")["unused"], json!([]), "a suite beside it has that case");
}

#[tokio::test(flavor = "multi_thread")]
async fn under_the_automatic_camera_a_model_that_moves_or_grows_fails() {
    let pipeline = Pipeline::new("").await;
    for name in ["grows", "moves", "stays"] {
        pipeline.save(name, crate_at(0.0, 1.0)).await;
    }
    pipeline.run("update");
    pipeline.save("grows", crate_at(0.0, 2.0)).await;
    pipeline.save("moves", crate_at(0.25, 1.0)).await;
    assert_eq!(pipeline.outcomes("check"), json!({"grows": "failed", "moves": "failed", "stays": "passed"}));
    assert_eq!(pipeline.outcomes("update"), json!({"grows": "updated", "moves": "updated", "stays": "passed"}));
    assert_eq!(pipeline.outcomes("check"), json!({"grows": "passed", "moves": "passed", "stays": "passed"}));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_automatic_camera_needs_its_sidecar() {
    let pipeline = Pipeline::new("").await;
    pipeline.save("crate", crate_at(0.0, 1.0)).await;
    pipeline.run("update");
    let sidecar = pipeline.path("golden/crate.json");
    let mut stored: Value = serde_json::from_slice(&fs::read(&sidecar).unwrap()).unwrap();
    fs::write(&sidecar, format!("\u{feff}{stored}")).unwrap();
    assert_eq!(pipeline.outcomes("check"), json!({"crate": "passed"}));
    stored.as_object_mut().unwrap().remove("camera").unwrap();
    fs::write(&sidecar, stored.to_string()).unwrap();
    assert_eq!(pipeline.outcomes("check"), json!({"crate": "passed"}), "0.1.0 stored no camera");

    fs::remove_file(&sidecar).unwrap();
    pipeline.save("crate", crate_at(3.0, 2.0)).await;
    let case = &pipeline.run("check")["cases"][0];
    assert!(case["outcome"] == "failed" && case["problems"].to_string().contains("no golden/crate.json"), "{case}");
    assert_eq!(pipeline.outcomes("update"), json!({"crate": "updated"}));
    assert_eq!(pipeline.outcomes("check"), json!({"crate": "passed"}));
}

#[tokio::test(flavor = "multi_thread")]
async fn budgets_count_what_the_file_holds() {
    let mut png = Cursor::new(Vec::new());
    image::RgbImage::new(8, 32).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let ball = Mesh::new("ball", sphere(1.0, 100).material("plain")).detail(MeshDetail::Virtualized);
    let asset = Edit::new()
        .put_texture("map", png.into_inner())
        .put_material(Material::new("plain"))
        .put_material(Material::new("mapped").texture("map"))
        .put_mesh(ball)
        .put_mesh(Mesh::new("sign", oriel_tests::shapes::quad(1.0, 1.0).material("mapped")))
        .spawn_all([0.0, 3.0].map(|x| Entity::new(format!("ball {x}")).mesh("ball").at([x, 0.0, 0.0])))
        .spawn(Entity::new("sign").mesh("sign"))
        .spawn(Entity::new("room").box_room([-9.0; 3], [9.0; 3]))
        .spawn(
            Entity::new("door")
                .parent("room")
                .portal(oriel_client::Portal::new([[0.0, 0.0, 9.0], [1.0, 0.0, 9.0], [0.0, 1.0, 9.0]]).to("absent")),
        );
    // A ball of 100 rings has 4 * 100 * 99 triangles.
    let counts =
        [("source_triangles", 79_202), ("materials", 2), ("textures", 1), ("texture_size", 32), ("warnings", 1)];
    for (spare, problems) in [(0, 0), (-1, counts.len())] {
        let budgets = counts.map(|(what, count)| format!("expect.max_{what} = {}\n", count + spare)).concat();
        let far = "eye = [0, 0, 90]\ntarget = [0, 0, 0]\nexpect.max_triangles = 20_000";
        let pipeline = Pipeline::new(&format!("outputs = []\n{budgets}{far}")).await;
        pipeline.save("asset", asset.clone()).await;
        let results = pipeline.run("check");
        assert_eq!(results["cases"][0]["problems"].as_array().unwrap().len(), problems, "{results:#}");
    }
}
