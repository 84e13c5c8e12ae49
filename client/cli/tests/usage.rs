//! What the command does before it needs a server.

use std::process::{Command, Output};

fn oriel(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_oriel")).args(arguments).env_remove("ORIEL_SERVER").output().expect("it is built")
}

#[test]
fn a_mistake_in_the_arguments_exits_with_2_and_says_what_to_do() {
    let cases: [(&[&str], &str); 9] = [
        (&["render", "a.glb"], "--output"),
        (&["render", "-o", "a.png"], "<FILE>"),
        (&["render", "a.glb", "-o", "a.bmp"], "must end in .png, .jpg"),
        (&["render", "a.glb", "-o", "a.png", "--depth", "a.png"], "both go to a.png"),
        (&["render", "a.glb", "--stats", "--size", "0x9"], "1280x720"),
        (&["render", "a.glb", "--stats", "--eye", "-1,2"], "expected 3 numbers"),
        (&["render", "--world", "w", "--stats", "--environment", "sky.hdr"], "cannot be used with"),
        (&["import", "a.glb"], "ORIEL_SERVER"),
        (&["info", "--server", "grpc://127.0.0.1:1"], "http://HOST:PORT"),
    ];
    for (arguments, advice) in cases {
        let output = oriel(arguments);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && stderr.contains(advice), "{arguments:?}: {stderr}");
    }
}

#[test]
fn completions_know_the_flags_of_subcommands() {
    for shell in ["bash", "zsh", "fish"] {
        let output = oriel(&["completions", shell]);
        assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("no-ambient-occlusion"));
    }
}

#[test]
fn help_does_not_show_the_token() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_oriel"));
    let output = command.args(["render", "--help"]).env("ORIEL_TOKEN", "hunter2").output().unwrap();
    let help = String::from_utf8_lossy(&output.stdout);
    assert!(
        help.starts_with("Draw a glTF file") && help.contains("ORIEL_TOKEN") && !help.contains("hunter2"),
        "{help}"
    );
}
