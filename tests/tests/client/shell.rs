use std::path::PathBuf;
use std::process::Command;

use oriel_tests::binary;
use serde_json::Value;

use crate::support::write_model;

/// A folder with `model.gltf`, in which commands run against a server, or a private one.
pub struct Shell {
    pub folder: tempfile::TempDir,
    pub server: Option<String>,
}

impl Shell {
    pub fn new(server: Option<String>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        write_model(folder.path());
        Self { folder, server }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = binary("oriel");
        command
            .args(line.split(' '))
            .current_dir(&self.folder)
            .envs(self.server.iter().map(|url| ("ORIEL_SERVER", url)));
        command
    }

    pub fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(line)).unwrap()
    }

    pub fn fail(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{line}");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn picture(&self, name: &str) -> image::RgbaImage {
        image::open(self.path(name)).unwrap().into_rgba8()
    }
}
