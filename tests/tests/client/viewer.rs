//! `oriel view`, over HTTP and in a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use oriel_client::glam::Vec3;
use oriel_client::{Entity, World};

use crate::support::*;

struct Viewer {
    process: Child,
    url: String,
}

impl Viewer {
    fn of(world: &World) -> Self {
        let mut command = oriel_tests::binary("oriel");
        command.args(["view", "--world", world.id(), "--server", world.client().url(), "--no-ambient-occlusion"]);
        let mut process = command.args(["--eye", "0,0,4", "--target", "0,0,0"]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, url: line.strip_prefix("viewing at ").unwrap().to_owned() }
    }

    /// The host with its port, and the path, which is the secret.
    fn parts(&self) -> (&str, &str) {
        let rest = self.url.trim_start_matches("http://");
        rest.split_at(rest.find('/').unwrap())
    }

    fn status(&self, path: &str, headers: &str) -> String {
        let mut socket = TcpStream::connect(self.parts().0).unwrap();
        socket.write_all(format!("GET {path} HTTP/1.1\r\n{headers}\r\n").as_bytes()).unwrap();
        let mut start = [0; 12];
        socket.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into_owned()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[tokio::test]
async fn the_viewer_answers_only_its_own_origin_and_only_with_its_secret() {
    let world = oriel_tests::world().await;
    let (viewer, other_run) = (Viewer::of(&world), Viewer::of(&world));
    let (address, secret) = viewer.parts();
    let host = format!("Host: {address}\r\n");
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
    let socket = |path: &str, origin: &str| {
        viewer.status(&format!("{path}socket"), &format!("{host}{upgrade}Origin: http://{origin}\r\n"))
    };
    assert_eq!([viewer.status(secret, &host), socket(secret, address)], ["200", "101"]);
    assert_eq!([viewer.status(secret, "Host: site.invalid\r\n"), socket(secret, "site.invalid")], ["403"; 2]);
    for path in ["/", other_run.parts().1, &format!("{}/", &secret[..9])] {
        assert_eq!([viewer.status(path, &host), socket(path, address)], ["403"; 2], "{path}");
    }
}

fn run_in_node(script: &str, arguments: &[&str]) {
    let mut node = Command::new("node");
    node.arg(oriel_tests::repository().join("client/viewer/tests").join(script)).args(arguments);
    let output = node.env_remove("ORIEL_SERVER").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

/// The steps are in `client/viewer/tests/adversity.js`, which asks the server itself what each of them left.
#[tokio::test]
#[ignore = "needs chromium, and npm install in client/viewer"]
async fn edits_survive_slips_delay_and_an_outage_in_chromium() {
    let world = oriel_tests::client().await.create_world("adversity").await.unwrap();
    world.edit(two_rooms()).await.unwrap();
    let oriel = oriel_tests::binary("oriel");
    run_in_node("adversity.js", &[oriel.get_program().to_str().unwrap(), world.client().url(), world.id()]);
}

/// The steps are in `client/viewer/tests/browser.js`. This sets their stage, and checks what they left on the server.
#[tokio::test]
#[ignore = "needs chromium, and npm install in client/viewer"]
async fn a_person_explores_and_edits_a_world_in_chromium() {
    let world = oriel_tests::world().await;
    world.edit(two_rooms().spawn(Entity::new("<img src=x onerror=alert(1)>"))).await.unwrap();
    let viewer = Viewer::of(&world);
    run_in_node("browser.js", &[&viewer.url]);

    let content = world.snapshot().await.unwrap().into_content().unwrap();
    let position = Vec3::from(content.world_from_local("cube").translation);
    assert!(position.abs_diff_eq(Vec3::new(-1.0, 0.5, 0.0), 0.02), "{position}");
    assert!(content.entities()["door"].portal.as_ref().unwrap().closed);
    assert_eq!(content.children("").collect::<Vec<_>>(), ["cube", "far", "near"]);
}
