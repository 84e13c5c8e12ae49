//! Khronos's validator, and gltfpack.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// Prints a report for each file.
const VALIDATE: &str = "
    const { validateBytes } = require('gltf-validator');
    const check = (path) => validateBytes(new Uint8Array(require('fs').readFileSync(path)), { uri: path });
    Promise.all(process.argv.slice(1).map(check)).then((reports) => console.log(JSON.stringify(reports)));
";

fn node(arguments: &[&str], files: &[PathBuf]) -> Vec<u8> {
    let folder = oriel_tests::repository().join("tests/tests/gltf");
    assert!(folder.join("node_modules").is_dir(), "run `npm install --no-package-lock` in {}", folder.display());
    let output = Command::new("node").current_dir(folder).args(arguments).args(files).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The validator's errors in these named files, one a line.
pub fn validation_errors(files: &[(String, Vec<u8>)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..files.len()).map(|number| folder.path().join(format!("{number}.glb"))).collect();
    paths.iter().zip(files).for_each(|(path, (_, bytes))| std::fs::write(path, bytes).unwrap());
    let reports: Vec<Value> = serde_json::from_slice(&node(&["-e", VALIDATE], &paths)).unwrap();
    assert_eq!(reports.len(), files.len());
    let mut errors = Vec::new();
    for ((name, _), report) in files.iter().zip(reports) {
        let messages = report["issues"]["messages"].as_array().unwrap().iter();
        errors.extend(messages.filter(|message| message["severity"] == 0).map(|message| format!("{name}: {message}")));
    }
    errors
}

pub fn gltfpack(glb: &[u8], flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["in.glb", "out.glb"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    std::fs::write(&input, glb).unwrap();
    node(&[&["node_modules/gltfpack/cli.js", "-i", &input, "-o", &output], flags].concat(), &[]);
    std::fs::read(output).unwrap()
}
