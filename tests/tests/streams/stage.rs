//! A world with one red cube, and ways to wait for what a stream says.

use std::time::Duration;

use oriel_client::{Camera, Client, Edit, Entity, Error, Frame, Material, Mesh, Primitive, PrivateServer};
use oriel_client::{StreamOptions, View, ViewReceiver, ViewSender, World};

/// Longer than anything takes on a busy machine, so that only a hang runs into it.
const PATIENCE: Duration = Duration::from_secs(60);
/// Several times the delay of a rest frame.
const SILENCE: Duration = Duration::from_millis(700);

pub const RED: [u8; 4] = [255, 0, 0, 255];
pub const GREEN: [u8; 4] = [0, 255, 0, 255];

/// A server of the test's own, and a client that does not retry.
pub async fn server(arguments: &[&str]) -> (PrivateServer, Client) {
    let server = PrivateServer::builder().args(arguments).start().await.unwrap();
    let client = connect(&server).await;
    (server, client)
}

pub async fn connect(server: &PrivateServer) -> Client {
    Client::builder(server.url()).retry(false).timeout(PATIENCE).connect().await.unwrap()
}

pub fn cube() -> Edit {
    Edit::new()
        .put_mesh(Mesh::new("cube", Primitive::cuboid([1.0; 3])))
        .put_material(Material::new("paint").color([1.0, 0.0, 0.0]).unlit())
        .spawn(Entity::new("cube").mesh("cube").material("paint"))
}

pub async fn ops(world: &World) -> Vec<oriel_client::v1::Op> {
    world.snapshot().await.unwrap().ops
}

pub fn paint_green() -> Edit {
    Edit::new().put_material(Material::new("paint").color([0.0, 1.0, 0.0]).unlit())
}

pub fn move_to(id: &str, x: f32) -> Edit {
    Edit::new().update(Entity::new(id).at([x, 0.0, 0.0]))
}

/// A world at revision 1 on the shared server.
pub async fn cube_world() -> World {
    cube_world_on(&oriel_tests::client().await).await
}

pub async fn cube_world_on(client: &Client) -> World {
    let world = client.temporary_world().await.unwrap();
    world.edit(cube()).await.unwrap();
    world
}

/// Faces the cube from `z` on its axis.
pub fn camera(z: f32) -> Camera {
    Camera::look_at([0.0, 0.0, z], [0.0; 3])
}

pub fn bad_camera() -> Camera {
    camera(f32::NAN)
}

/// A view without outputs, whose colours would not be tone mapped.
pub fn view() -> View {
    View::new(camera(3.0)).size(64, 48).tone_mapping(oriel_client::v1::ToneMapping::None)
}

pub fn eye_z(frame: &Frame) -> f32 {
    match frame.header().camera.as_ref().and_then(|camera| camera.pose.as_ref()) {
        Some(oriel_client::v1::camera::Pose::Transform(transform)) => transform.translation.unwrap().z,
        pose => panic!("{pose:?} is not resolved"),
    }
}

pub fn centre(frame: &Frame) -> [u8; 4] {
    frame.color().unwrap().at(frame.width() / 2, frame.height() / 2)
}

/// Opens a stream and takes its first frame.
pub async fn open(world: &World, view: View, options: StreamOptions) -> (ViewSender, ViewReceiver, Frame) {
    let (sender, mut receiver) = world.open_view(view, options).await.unwrap();
    let first = frame(&mut receiver).await;
    (sender, receiver, first)
}

pub async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("it hangs")
}

pub async fn frame(receiver: &mut ViewReceiver) -> Frame {
    in_time(receiver.next()).await.unwrap().expect("the stream ended")
}

pub async fn frame_where(receiver: &mut ViewReceiver, wanted: impl Fn(&Frame) -> bool) -> Frame {
    frames_until(receiver, wanted).await.pop().unwrap()
}

/// The frames up to the first that is wanted, and that one.
pub async fn frames_until(receiver: &mut ViewReceiver, wanted: impl Fn(&Frame) -> bool) -> Vec<Frame> {
    let mut frames = Vec::new();
    while !frames.last().is_some_and(&wanted) {
        frames.push(frame(receiver).await);
    }
    frames
}

/// The next error, past any frames.
pub async fn error(receiver: &mut ViewReceiver) -> Error {
    loop {
        match in_time(receiver.next()).await {
            Ok(frame) => assert!(frame.is_some(), "the stream ended without an error"),
            Err(error) => return error,
        }
    }
}

pub async fn assert_silent(receiver: &mut ViewReceiver) {
    let heard = tokio::time::timeout(SILENCE, receiver.next()).await;
    assert!(heard.is_err(), "{heard:?}");
}

/// Asks until the answer is yes.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    in_time(async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}
