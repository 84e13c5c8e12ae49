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

    fn address(&self) -> &str {
        self.url.trim_start_matches("http://").trim_end_matches('/')
    }

    fn status(&self, path: &str, headers: &str) -> String {
        let mut socket = TcpStream::connect(self.address()).unwrap();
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
async fn the_viewer_answers_only_its_own_origin() {
    let viewer = Viewer::of(&oriel_tests::world().await);
    let host = format!("Host: {}\r\n", viewer.address());
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
    assert_eq!(viewer.status("/", &host), "200");
    assert_eq!(viewer.status("/socket", &format!("{host}{upgrade}Origin: http://{}\r\n", viewer.address())), "101");
    assert_eq!(viewer.status("/socket", &format!("{host}{upgrade}Origin: http://site.invalid\r\n")), "403");
    assert_eq!(viewer.status("/", "Host: site.invalid\r\n"), "403");
}

/// The steps are in `client/viewer/tests/browser.js`. This sets their stage, and checks what they left on the server.
#[tokio::test]
#[ignore = "needs chromium, and npm install in client/viewer"]
async fn a_person_explores_and_edits_a_world_in_chromium() {
    let world = oriel_tests::world().await;
    world.edit(two_rooms().spawn(Entity::new("<img src=x onerror=alert(1)>"))).await.unwrap();
    let viewer = Viewer::of(&world);
    let mut browser = Command::new("node");
    browser.arg(oriel_tests::repository().join("client/viewer/tests/browser.js")).arg(&viewer.url);
    let output = browser.output().unwrap();
    let log = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&log));

    let content = world.snapshot().await.unwrap().into_content().unwrap();
    let position = Vec3::from(content.world_from_local("cube").translation);
    assert!(position.abs_diff_eq(Vec3::new(-1.0, 0.5, 0.0), 0.02), "{position}");
    assert!(content.entities()["door"].portal.as_ref().unwrap().closed);
    assert_eq!(content.children("").collect::<Vec<_>>(), ["cube", "far", "near"]);
}
