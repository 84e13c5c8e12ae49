//! `oriel golden`, as a user runs it.

use std::{fs, path::PathBuf};

use oriel_client::{Edit, Entity, Material, Mesh, Primitive, v1::LodBand};
use oriel_golden::{Outcome, Report, Suite};
use oriel_tests::{binary, shapes::quad};
use tempfile::TempDir;

/// Seen through this, a metre is 12 pixels.
const CASE: &str = r#"
[[case]]
name = "hall"
scene = "level.glb"
target = [0, 0, 0]
orthographic_height = 15
size = [320, 180]
eye = [0, 0, 10]
"#;
const PROP: &str = "level/<b>prop</b>";

struct Project(TempDir);

impl Project {
    /// A wall with a one-metre prop before it, and references made from `CASE` and these lines.
    async fn new(lines: &str) -> Self {
        let world = oriel_tests::world().await;
        let edit = Edit::new()
            .put_mesh(Mesh::new("wall", quad(20.0, 12.0).material("plaster")))
            .put_mesh(Mesh::new("prop", Primitive::cuboid([1.0; 3]).material("wood")).level([quad(1.0, 1.0)]))
            .put_material(Material::new("plaster").color([0.6, 0.55, 0.5]))
            .put_material(Material::new("wood").color([0.45, 0.35, 0.25]))
            .spawn(Entity::new("wall").mesh("wall"))
            .spawn(Entity::new("<b>prop</b>").mesh("prop").at([2.5, 0.0, 0.5]).lod(LodBand::Hysteresis, [(10.0, 2.0)]))
            .spawn(Entity::new("behind").mesh("prop").at([0.0, 0.0, 50.0]));
        world.edit(edit).await.unwrap();
        let project = Self(tempfile::tempdir().unwrap());
        fs::write(project.path("level.glb"), oriel_export::world(&world).await.unwrap().bytes).unwrap();
        project.suite(lines).await.update().await.unwrap().assert_passed();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    async fn suite(&self, lines: &str) -> Suite {
        fs::write(self.path("suite.toml"), format!("{CASE}{lines}")).unwrap();
        Suite::open(self.path("suite.toml")).unwrap().client(oriel_tests::client().await)
    }

    async fn check(&self, lines: &str) -> Report {
        let suite = self.suite(lines).await;
        tokio::spawn(async move { suite.check().await }).await.unwrap().unwrap()
    }
}

#[tokio::test]
async fn a_vanished_object_of_twelve_pixels_fails_and_is_named() {
    let project = Project::new("").await;
    let report = project.check(&format!("edits = [{{ despawn = {PROP:?} }}]")).await;
    assert_eq!(
        (report.cases[0].outcome, &report.cases[0].entities[..]),
        (Outcome::Failed, &[PROP, "level/wall"].map(String::from)[..])
    );
    assert!(report.to_string().contains("(144 lost)"), "{report}");

    let page = fs::read_to_string(report.html.unwrap()).unwrap();
    assert_eq!(page.matches("src=\"data:image/png").count(), 3);
    assert!(page.contains("&lt;b&gt;prop") && !page.contains("<b>prop") && !page.contains("http"));
    let adapter = oriel_tests::client().await.info().await.unwrap().adapter.unwrap();
    assert_eq!(page.matches(&adapter.name).count(), 2, "both drivers are named");

    let suggested = page.split_once("<code>").unwrap().1.split_once("</code>").unwrap().0;
    project.check(&format!("edits = [{{ despawn = {PROP:?} }}]\n{suggested}")).await.assert_passed();
    assert!(!project.path("suite.report.html").exists(), "a pass removes the old report");
}

#[tokio::test]
async fn a_slight_shift_of_a_material_a_blank_frame_and_a_missing_reference_fail() {
    let project = Project::new("").await;
    let shifted = r#"edits = [
        { put_material = { id = "shifted", base_color = { r = 0.62, g = 0.55, b = 0.5 } } },
        { update.set = { id = "level/wall", instance = { mesh = "MESH", materials = ["shifted"] } } },
    ]"#;
    let world = oriel_tests::world().await;
    world.import(project.path("level.glb")).await.unwrap();
    let shifted = shifted.replace("MESH", &world.entity("level/wall").await.unwrap().instance.unwrap().mesh);
    project.check(&shifted.replace("0.62", "0.6")).await.assert_passed();
    for lines in [&shifted, r#"edits = [{ update.set = { id = "level", hidden = true } }]"#] {
        let report = project.check(lines).await;
        assert_eq!((report.cases[0].outcome, report.cases[0].entities[0].as_str()), (Outcome::Failed, "level/wall"));
    }
    fs::remove_file(project.path("golden/hall.png")).unwrap();
    let report = project.check("").await;
    assert!(!report.passed() && report.to_string().contains("no reference"), "{report}");
}

#[tokio::test]
async fn other_outputs_are_compared_and_edits_do_not_reach_the_next_case() {
    let outputs = r#"outputs = ["color", "depth", "id", "normal", "occlusion"]"#;
    let second = CASE.replace("hall", "second");
    let project = Project::new(&format!("{outputs}{second}")).await;
    // Under this camera, only depth can tell that the prop came nearer.
    let nearer =
        format!("edits = [{{ update.set = {{ id = {PROP:?}, transform.translation = {{ x = 2.5, z = 4 }} }} }}]");
    let report = project.check(&format!("outputs = [\"depth\", \"id\", \"normal\"]\n{nearer}{second}")).await;
    let [moved, next] = &report.cases[..] else { panic!("{report}") };
    assert!(moved.problems.len() == 1 && moved.problems[0].starts_with("depth differs"), "{report}");
    assert!(next.passed() && next.score.region == 0.0, "{report}");
}

#[tokio::test]
async fn expectations_hold_without_pictures_and_follow_hysteresis() {
    let project = Project::new("").await;
    let met =
        "outputs = []\nexpect = { drawn = ['wall'], culled = ['behind'], max_instances = 2, levels.'<b>prop</b>' = 0 }";
    project.check(met).await.assert_passed();
    // Coming from afar, the coarse level holds on inside the band.
    let report = project.check(&format!("path = [{{ eye = [0, 0, 20], target = [0, 0, 0] }}]\n{met}")).await;
    assert_eq!(report.cases[0].problems, [format!("{PROP:?} is drawn at level 1, not 0")]);
    let report = project.check("expect = { drawn = ['behind'], culled = ['wall'], max_triangles = 13 }").await;
    assert_eq!((report.cases[0].outcome, report.cases[0].problems.len()), (Outcome::Failed, 3), "{report}");
    assert_eq!(project.check("expect.culled = ['misspelt']").await.cases[0].outcome, Outcome::Error);
}

#[tokio::test]
async fn a_blank_picture_is_stored_only_where_it_is_expected() {
    let project = Project::new("").await;
    let approved = fs::read(project.path("golden/hall.png")).unwrap();
    let hidden = "edits = [{ update.set = { id = 'level', hidden = true } }]\n";
    for (lines, why) in [
        (hidden.to_owned(), "nothing is in view"),
        (format!("{hidden}options.show_environment = true"), "nothing is in view"),
        ("options = { exposure = 1e-9, background = [0, 0, 0, 1] }".to_owned(), "all one colour"),
        ("expect.blank = true".to_owned(), "should be blank"),
    ] {
        let report = project.suite(&lines).await.update().await.unwrap();
        assert!(report.cases[0].outcome == Outcome::Failed && report.to_string().contains(why), "{report}");
        assert_eq!(fs::read(project.path("golden/hall.png")).unwrap(), approved);
    }
    let expected = format!("{hidden}expect.blank = true");
    assert_eq!(project.suite(&expected).await.update().await.unwrap().cases[0].outcome, Outcome::Updated);
    project.check(&expected).await.assert_passed();
}

#[tokio::test]
async fn one_case_is_approved_alone_and_the_report_keeps_what_is_not_cleared() {
    let project = Project::new("").await;
    let cases = ["hall-lamp", "hall-lamp 2"].map(|name| CASE.replace("hall", name)).concat();
    let page = || fs::read_to_string(project.path("suite.report.html")).unwrap_or_default();
    let failures = || page().matches("<section").count();
    assert_eq!((project.check(&cases).await.count(Outcome::Failed), failures()), (2, 2));
    let whole = page();

    project.suite(&cases).await.only(&["hall"]).unwrap().update().await.unwrap().assert_passed();
    assert!(!project.path("golden/hall-lamp.png").exists() && page() == whole);
    fs::write(project.path("other.toml"), CASE).unwrap();
    let other = Suite::open(project.path("other.toml")).unwrap().client(oriel_tests::client().await);
    other.report_path(project.path("suite.report.html")).check().await.unwrap().assert_passed();
    assert!(page() == whole, "another suite's pass clears nothing");
    assert!(!project.suite(&cases).await.filter("2").unwrap().check().await.unwrap().passed());
    assert_eq!(failures(), 2, "nor does a failure of fewer cases");

    project.suite(&cases).await.only(&["hall-lamp"]).unwrap().update().await.unwrap().assert_passed();
    assert!(failures() == 1 && page().contains("hall-lamp 2") && !project.path("golden/hall-lamp 2.png").exists());
    project.suite(&cases).await.only(&["hall-lamp 2"]).unwrap().update().await.unwrap().assert_passed();
    assert!(!project.path("suite.report.html").exists());
    assert!(project.suite(&cases).await.only(&["hal"]).is_err());
}

#[tokio::test]
async fn an_update_that_misses_an_expectation_says_what_it_wrote() {
    let project = Project::new("").await;
    let lines = "options.exposure = 2\nexpect.max_triangles = 1";
    for is_written in [true, false] {
        let report = project.suite(lines).await.update().await.unwrap();
        let says_so = report.to_string().contains("its references were written");
        assert_eq!((report.cases[0].outcome, says_so), (Outcome::Failed, is_written), "{report}");
    }
    project.check("options.exposure = 2").await.assert_passed();
}

#[tokio::test]
async fn an_update_leaves_the_references_of_another_suites_scene() {
    let project = Project::new("").await;
    let approved = fs::read(project.path("golden/hall.png")).unwrap();
    fs::copy(project.path("level.glb"), project.path("cellar.glb")).unwrap();
    let other = |text: String| fs::write(project.path("other.toml"), text).unwrap();
    other(CASE.replace("level.glb", "cellar.glb"));
    let refusal = project.suite("options.exposure = 2").await.update().await.unwrap_err().to_string();
    assert!(["suite.toml", "other.toml", "\"hall\""].iter().all(|part| refusal.contains(part)), "{refusal}");
    assert_eq!(fs::read(project.path("golden/hall.png")).unwrap(), approved);
    for harmless in [
        CASE.replace("level.glb", "./level.glb"),
        CASE.replace("level.glb", "cellar.glb") + "outputs = []\nexpect.max_triangles = 99",
    ] {
        other(harmless);
        project.suite("").await.update().await.unwrap().assert_passed();
    }
}

#[tokio::test]
async fn an_update_replaces_a_damaged_sidecar_but_not_a_newer_one() {
    let project = Project::new("").await;
    let (sidecar, picture) = (project.path("golden/hall.json"), project.path("golden/hall.png"));
    let (whole, approved) = (fs::read(&sidecar).unwrap(), fs::read(&picture).unwrap());
    let newer = "\u{feff}{\"format\": 2}";
    fs::write(&sidecar, newer).unwrap();
    let report = project.suite("options.exposure = 2").await.update().await.unwrap();
    assert!(report.cases[0].outcome == Outcome::Error && report.to_string().contains("newer oriel"), "{report}");
    assert!(fs::read_to_string(&sidecar).unwrap() == newer && fs::read(&picture).unwrap() == approved);
    fs::write(&sidecar, "<<<<<<< HEAD").unwrap();
    project.suite("").await.update().await.unwrap().assert_passed();
    assert_eq!(fs::read(&sidecar).unwrap(), whole);
}

#[tokio::test]
async fn an_lfs_pointer_is_named_and_hides_no_failure() {
    let project = Project::new("").await;
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    fs::write(project.path("golden/id/hall.png"), pointer).unwrap();
    for (outputs, outcome) in [("['color']", Outcome::Failed), ("['color', 'id']", Outcome::Error)] {
        let report = project.check(&format!("outputs = {outputs}\noptions.exposure = 2")).await;
        let case = &report.cases[0];
        assert!(case.outcome == outcome && case.problems[0].starts_with("color differs"), "{report}");
        assert!(case.problems[1].contains("id/hall.png: is a Git LFS pointer"), "{report}");
    }
    fs::write(project.path("golden/hall.png"), pointer).unwrap();
    let report = project.check("").await;
    assert!(report.to_string().contains("golden/hall.png: is a Git LFS pointer"), "{report}");
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn the_references_of_the_first_release_still_pass() {
    let folder = tempfile::tempdir().unwrap();
    let suite = Suite::open(oriel_tests::shared("data/released/suite.toml")).unwrap();
    let report = suite.client(oriel_tests::client().await).report_path(folder.path().join("report.html")).check().await;
    let report = report.unwrap();
    assert!(report.count(Outcome::Passed) == 7 && report.unused.is_empty(), "{report}");
}

#[tokio::test]
async fn the_command_exits_with_0_1_or_2_and_writes_junit() {
    let project = Project::new("").await;
    let run = |lines: &str, flags: &[&str]| {
        fs::write(project.path("suite.toml"), format!("{CASE}{lines}")).unwrap();
        let mut command = binary("oriel");
        let output =
            command.current_dir(&project.0).args(["golden", "check", "suite.toml"]).args(flags).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let unreferenced = CASE.replace("hall", "a <new> case");
    assert_eq!(run(&unreferenced, &["--filter", "hall"]).0, 0);
    assert_eq!(run(&unreferenced, &["--junit", "out/junit.xml"]).0, 1);
    let junit = fs::read_to_string(project.path("out/junit.xml")).unwrap();
    assert!(
        junit.contains(r#"tests="2""#) && junit.contains(r#"failures="1""#) && junit.contains("a &lt;new&gt;"),
        "{junit}"
    );
    assert_eq!(run("", &["--filter", "nothing"]).0, 2);
    assert_eq!(run(&unreferenced.replace("level.glb", "absent.glb"), &[]).0, 2);
    let (code, message) = run("colour = true", &[]);
    assert!(code == 2 && message.contains("line 9") && message.contains("colour"), "{message}");
}
