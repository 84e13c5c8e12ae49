//! The files that commands write, and those that they must leave alone.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use oriel_tests::server_url;
use serde_json::Value;

use crate::shell::Shell;

const RENDER: &str = "render model.gltf --size 32x32 --no-ambient-occlusion";
const LOAD: &str = "load model.gltf --images none --warm-up 0s --duration 200ms";

async fn shell() -> Shell {
    let shell = Shell::new(Some(server_url().await));
    fs::write(shell.path("ops.json"), r#"{"update": {"set": {"id": "model/Wall", "hidden": true}}}"#).unwrap();
    fs::write(shell.path("suite.toml"), "scene = 'model.gltf'\nsize = [32, 32]").unwrap();
    shell
}

fn files(shell: &Shell) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = fs::read_dir(&shell.folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.path(), fs::read(entry.path()).ok())).collect()
}

#[tokio::test]
async fn an_output_overwrites_no_input_and_no_other_output() {
    let shell = shell().await;
    shell.run("import model.gltf --world outputs-clash");
    fs::write(shell.path("load.toml"), "scene = 'model.gltf'\n[[viewers]]").unwrap();
    let before = files(&shell);
    let (input, both) = ("is an input", "would both go to");
    for (line, why) in [
        ("import model.gltf --world outputs-unmade --undo ./model.gltf", input),
        ("edit ops.json --world outputs-clash --undo ops.json", input),
        ("edit ops.json --world outputs-clash --undo -", "standard output"),
        ("golden check suite.toml --json suite.toml", input),
        ("golden check suite.toml --junit model.gltf", input),
        ("golden update suite.toml --json golden/model.json", input),
        ("golden check suite.toml --report x --junit x", both),
        ("golden check suite.toml --junit suite.report.html", both),
        ("golden check suite.toml --junit - --json -", "standard output"),
        ("golden check suite.toml --report -", "needs a file"),
        ("load load.toml --json load.toml", input),
        (&format!("{LOAD} --json model.gltf"), input),
        (&format!("{LOAD} --json x --html ./x"), both),
        (&format!("{RENDER} -o a.png --depth ./a.png"), both),
        (&format!("{RENDER} --turntable -o f.png --depth f-####.png"), "would both go to f-0000.png"),
        (&format!("{RENDER} --environment sky.png -o sky.png"), input),
        ("assets model.gltf --mesh model/0 -o model.gltf", input),
        ("demo -o x --level x", both),
    ] {
        let message = shell.fail(line);
        assert!(message.contains(why), "{line}: {message}");
        assert!(files(&shell) == before, "{line}");
    }
    assert!(shell.fail("info --world outputs-unmade").contains("NotFound"));
    assert_eq!(shell.json("render --world outputs-clash --stats")["revision"], 1);
    shell.run("export model.gltf -o same.glb");
    shell.run("export same.glb -o same.glb");
}

#[tokio::test]
async fn an_edit_without_an_undo_keeps_the_earlier_file() {
    let shell = shell().await;
    let edit = "edit ops.json --world outputs-undo";
    shell.run("import model.gltf --world outputs-undo --undo undo/last.json");
    let earlier = fs::read(shell.path("undo/last.json")).unwrap();
    shell.run(&format!("{edit} --request-id once"));
    for flags in [" --request-id once", ""] {
        let output = shell.command(&format!("{edit} --undo undo/last.json{flags}")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && message.contains("undo/last.json is left as it was"), "{message}");
        assert_eq!(fs::read(shell.path("undo/last.json")).unwrap(), earlier);
    }
    shell.run(&format!("{edit} --undo new.json"));
    assert_eq!(fs::read_to_string(shell.path("new.json")).unwrap(), "[]\n");
}

#[tokio::test]
async fn a_video_that_fails_leaves_the_earlier_one() {
    let shell = shell().await;
    fs::write(shell.path("v.mp4"), "earlier").unwrap();
    let before = files(&shell);
    let video = "render model.gltf --no-ambient-occlusion --exposure 1 --turntable --fps 1 -o v.mp4";
    shell.fail(&format!("{video} --size 32x32 --pixel-error=-1"));
    assert!(files(&shell) == before);
    shell.run(&format!("{video} --size 32x32"));
    assert_eq!((&fs::read(shell.path("v.mp4")).unwrap()[4..8], files(&shell).len()), (&b"ftyp"[..], before.len()));
}

#[tokio::test]
async fn missing_folders_are_made_or_the_work_does_not_start() {
    let shell = shell().await;
    shell.run(&format!("{RENDER} --turntable --fps 0.5 -o frames/####.png"));
    assert_eq!(shell.picture("frames/0002.png").dimensions(), (32, 32));
    shell.run(&format!("{LOAD} --json out/l.json"));
    assert!(serde_json::from_slice::<Value>(&fs::read(shell.path("out/l.json")).unwrap()).unwrap().is_object());
    let output = shell.command(&format!("{LOAD} --json ops.json/l.json")).output().unwrap();
    assert!(
        output.stdout.is_empty() && output.stderr.starts_with(b"error: cannot write ops.json/l.json"),
        "{output:?}"
    );
}

#[tokio::test]
async fn results_are_printed_on_request_and_outlive_a_report_that_cannot_be_written() {
    let shell = shell().await;
    let line = "golden check suite.toml --report ops.json/r.html --json ops.json/r.json --junit r.xml";
    let output = shell.command(line).output().unwrap();
    let [printed, message] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.code() == Some(2) && printed.contains("0 passed, 1 failed"), "{output:?}");
    assert!(message.contains("ops.json/r.html") && message.contains("ops.json/r.json"), "{message}");
    assert!(fs::read_to_string(shell.path("r.xml")).unwrap().contains(r#"failures="1""#));

    let junit = shell.run("golden update suite.toml --junit -");
    assert!(junit.starts_with("<?xml") && junit.trim_end().ends_with("</testsuites>") && !shell.path("-").exists());
    assert!(shell.run("golden check suite.toml --junit /dev/stdout").contains("</testsuites>"));
}
