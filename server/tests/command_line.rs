//! The binary, as an operator meets it: settings, start and end.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

const SECRET: &str = "3f9a7c1e5b8d2f6a4c0e";

/// The server, with `home` as its only variable and its working folder.
fn server(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_oriel-server"));
    command.env_clear().env("HOME", home).current_dir(home);
    command
}

/// What `--check` prints, without white space, or its error.
fn check(file: &str, variables: &[(&str, &str)], flags: &[&str]) -> Result<String, String> {
    let home = tempfile::tempdir().unwrap();
    std::fs::create_dir(home.path().join("etc")).unwrap();
    std::fs::write(home.path().join("etc/server.toml"), file).unwrap();
    std::fs::write(home.path().join("etc/token"), format!("{SECRET}\r\n")).unwrap();
    let mut command = server(home.path());
    let output = command
        .envs(variables.iter().copied())
        .args(["--check", "--config=etc/server.toml"])
        .args(flags)
        .output()
        .unwrap();
    let [printed, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!printed.contains(SECRET) && !error.contains(SECRET), "{printed}{error}");
    if output.status.success() { Ok(printed.split_whitespace().collect()) } else { Err(error) }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part} in {text}"));
}

/// Starts a server, and returns it with the address that it announced.
fn start(command: &mut Command) -> (Child, String) {
    command.args(["--listen=127.0.0.1:0", "--exit-with-stdin"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (child, line.strip_prefix("listening on ").unwrap().to_owned())
}

#[test]
fn flags_win_over_variables_and_those_over_the_file() {
    let file = "node = 'file'\nadapter = 'file'\ndata_dir = 'worlds'\nshutdown_timeout = '3s'\n\
                [limits]\nworlds = 1\nstreams = 1\nblob_bytes = '2 MiB'\n";
    let variables = [
        ("ORIEL_SERVER_NODE", "variable"),
        ("ORIEL_ADAPTER", "variable"),
        ("ORIEL_SERVER_LIMITS", "worlds=2,streams=2"),
    ];
    let settings = check(file, &variables, &["--node=flag", "--limit=worlds=3"]).unwrap();
    assert_has(&settings, &["node:Some(\"flag\"", "adapter:Some(\"variable\"", "data_dir:Some(\"etc/worlds\""]);
    assert_has(
        &settings,
        &["worlds:3,", "streams:2,", "blob_bytes:2097152,", "shutdown_timeout:3s", "127.0.0.1:50051"],
    );
    assert_has(&check(file, &variables, &["--no-env"]).unwrap(), &["node:Some(\"file\"", "adapter:Some(\"variable\""]);
}

#[test]
fn a_higher_layer_overrules_where_worlds_are_kept() {
    assert_has(&check("", &[("ORIEL_SERVER_DATA_DIR", "worlds")], &["--in-memory"]).unwrap(), &["data_dir:None"]);
    assert_has(&check("in_memory = true", &[], &["--data-dir=worlds"]).unwrap(), &["data_dir:Some(\"worlds\""]);
    assert_has(&check("", &[], &["--in-memory", "--data-dir=worlds"]).unwrap_err(), &["--data-dir and --in-memory"]);
}

#[test]
fn a_database_is_a_third_place_for_worlds_and_its_password_is_never_shown() {
    let url = &format!("postgres://me:{SECRET}@db.invalid/worlds");
    let shown = ["data_dir:None", "postgres://me@db.invalid:5432/worlds?sslmode=verify-full"];
    assert_has(&check(&format!("store = '{url}'"), &[], &[]).unwrap(), &shown);
    assert_has(&check("data_dir = 'worlds'", &[("ORIEL_SERVER_STORE", url)], &[]).unwrap(), &shown);
    assert_has(&check("", &[("ORIEL_SERVER_STORE", url), ("ORIEL_SERVER_DATA_DIR", "")], &[]).unwrap(), &shown);
    assert_has(&check("", &[("ORIEL_SERVER_DATA_DIR", "worlds")], &["--store", url]).unwrap(), &shown);
    assert_has(&check("", &[("ORIEL_SERVER_STORE", url)], &["--in-memory"]).unwrap(), &["store:None"]);
    assert_has(&check("", &[("ORIEL_SERVER_STORE", url)], &["--help"]).unwrap(), &["--store<URL>"]);
    assert_has(&check("", &[], &["--store", url, "--data-dir=worlds"]).unwrap_err(), &["--store cannot"]);
    assert_has(&check("", &[], &["--store", &format!("{url}?colour=red")]).unwrap_err(), &["option that is unknown"]);
}

#[test]
fn the_example_file_is_fit_as_shipped_and_with_every_line_switched_on() {
    let example = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/server.toml")).unwrap();
    assert_eq!(check(&example, &[], &["--in-memory"]), check("", &[], &["--in-memory"]));
    let lines =
        example.lines().map(|line| line.strip_prefix("# ").filter(|line| line.contains(['=', '['])).unwrap_or(line));
    let all = lines.collect::<Vec<_>>().join("\n").replace("secret = \"\"", &format!("secret = '{SECRET}'"));
    let settings = check(&all, &[], &[]).unwrap();
    assert_has(&settings, &["require_hardware:true", "access:ReadWrite,prefix:\"ci-\"", "memory_bytes:12884901888"]);
    assert_eq!(check(&format!("\u{feff}{}", all.replace('\n', "\r\n")), &[], &[]).unwrap(), settings);
}

#[test]
fn listening_beyond_loopback_takes_authentication_or_the_flag() {
    let open = "listen = '0.0.0.0:50051'\n";
    assert_has(&check(open, &[], &[]).unwrap_err(), &["0.0.0.0:50051", "--allow-unauthenticated"]);
    check(open, &[("ORIEL_SERVER_TOKEN", "")], &["--allow-unauthenticated"]).unwrap_err();
    check(open, &[("ORIEL_SERVER_ALLOW_UNAUTHENTICATED", "false")], &[]).unwrap_err();
    check(open, &[], &["--allow-unauthenticated"]).unwrap();
    let in_the_clear = check(open, &[("ORIEL_SERVER_TOKEN", SECRET)], &[]).unwrap_err();
    assert_has(&in_the_clear, &["0.0.0.0:50051", "--tls-cert", "--allow-plaintext"]);
    check(open, &[("ORIEL_SERVER_TOKEN", SECRET), ("ORIEL_SERVER_ALLOW_PLAINTEXT", "true")], &[]).unwrap();
    check(open, &[], &["--token-file=etc/token", "--allow-plaintext"]).unwrap();
    check(&format!("{open}allow_plaintext = true\n[[tokens]]\nsecret_file = 'token'\naccess = 'read-only'"), &[], &[])
        .unwrap();
}

#[test]
fn mistakes_are_named_and_secrets_never_quoted() {
    for (file, cause) in [
        ("\nlisten = 50051", "line 2: expected HOST:PORT"),
        ("data-dir = 'x'", "unknown field `data-dir`"),
        ("shutdown_timeout = 10", "with a unit"),
        ("[limits]\nworld = 3", "no limit \"world\""),
        ("[limits]\nworlds = -3", "line 2: expected a whole number"),
        ("[limits]\nworlds = 0", "`worlds` must be more than zero"),
        ("tls_cert = 'cert.pem'", "--tls-key"),
        ("node = 'GPU 1'", "\"GPU 1\""),
        ("token = 'SECRET'", "unknown field `token`"),
        ("tokens = ['SECRET']", "[[tokens]]"),
        ("[tokens]\nSECRET = 'read-only'", "[[tokens]]"),
        ("[[tokens]]\nsecret = SECRET", "line 2"),
        ("[[tokens]]\nsecret = 'SECRET'", "token 1: needs `access`"),
        ("[[tokens]]\nsecret_file = 'SECRET'\naccess = 'read-only'", "secret_file: cannot read"),
        ("[[tokens]]\nsecret = 'SECRET'\naccess = 'read-only'\nprefx = 'a'", "a key other than"),
    ] {
        assert_has(&check(&file.replace("SECRET", SECRET), &[], &[]).unwrap_err(), &[cause]);
    }
    assert_has(&check("", &[("ORIEL_SERVER_LISTEN", "50051")], &[]).unwrap_err(), &["environment", "HOST:PORT"]);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "fish", "zsh"] {
        let output = server(&std::env::temp_dir()).args(["--completions", shell]).output().unwrap();
        assert_has(&String::from_utf8(output.stdout).unwrap(), &["oriel-server", "data-dir", "require-hardware"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn worlds_go_in_the_users_data_folder_which_one_server_has_at_a_time() {
    let home = tempfile::tempdir().unwrap();
    let (mut first, address) = start(&mut server(home.path()));
    TcpStream::connect(address).unwrap();
    assert!(home.path().join(".local/share/oriel/oriel.redb").is_file());

    let second = server(home.path())
        .args(["--listen=127.0.0.1:0", "--exit-with-stdin"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut second = second.unwrap();
    let _stdin = second.stdin.take();
    let refusal = second.wait_with_output().unwrap();
    assert_eq!(refusal.status.code(), Some(1));
    assert_has(&String::from_utf8(refusal.stderr).unwrap(), &["another server is using", "--in-memory"]);

    drop(first.stdin.take());
    assert!(first.wait().unwrap().success());
}

#[test]
fn signals_end_it_cleanly_even_with_a_silent_connection_open() {
    for signal in ["TERM", "INT"] {
        let home = tempfile::tempdir().unwrap();
        let (mut child, address) = start(server(home.path()).args(["--in-memory", "--shutdown-timeout=200ms"]));
        let (_silent, _stdin) = (TcpStream::connect(address).unwrap(), child.stdin.take());
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        assert!(child.wait().unwrap().success(), "{signal}");
    }
}
