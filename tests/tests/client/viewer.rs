//! `oriel view`, over HTTP and in a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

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
        assert_eq!(viewer.status(&format!("{path}world.glb"), &host), "403", "{path}");
    }
}

fn node(script: &str) -> Command {
    let mut node = Command::new("node");
    node.arg(oriel_tests::repository().join("client/viewer/tests").join(script)).env_remove("ORIEL_SERVER");
    node
}

fn assert_succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
#[ignore = "needs npm install in client/viewer"]
fn the_pages_geometry_meets_closed_forms() {
    assert_succeeds(&mut node("transforms.js"));
}

/// Sets the stage for `client/viewer/tests/SCRIPT.js`, which has the steps.
async fn run_in_browser(script: &str, browser: &str) {
    // A browser keeps two cores busy, so they take turns.
    static BROWSER: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = BROWSER.lock().await;
    let world = oriel_tests::client().await.create_world(&format!("{script}-{browser}")).await.unwrap();
    world.edit(two_rooms().spawn(Entity::new("<img src=x onerror=alert(1)>"))).await.unwrap();
    let mut node = node(&format!("{script}.js"));
    node.arg(oriel_tests::binary("oriel").get_program()).args([world.client().url(), world.id()]);
    assert_succeeds(node.env("ORIEL_BROWSER", browser));
}

macro_rules! browser_tests {
    ($($script:ident),+) => {$(
        mod $script {
            #[tokio::test]
            #[ignore = "needs chromium, and npm install in client/viewer"]
            async fn in_chromium() {
                super::run_in_browser(stringify!($script), "chromium").await;
            }

            #[tokio::test]
            #[ignore = "needs firefox-esr, and npm install in client/viewer"]
            async fn in_firefox() {
                super::run_in_browser(stringify!($script), "firefox").await;
            }
        }
    )+};
}

browser_tests!(looking, editing, files, adversity);
