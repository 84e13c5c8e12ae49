//! Comparing pictures with culling on and off.

use oriel_client::v1::Culling;
use oriel_client::{Camera, Edit, Frame, View, World};

pub const WIDTH: u32 = 128;
pub const HEIGHT: u32 = 72;

pub async fn build(edit: Edit) -> World {
    let world = oriel_tests::world().await;
    world.edit(edit).await.unwrap();
    world
}

pub fn small(camera: Camera) -> View {
    View::new(camera).size(WIDTH, HEIGHT)
}

/// The pixels whose owners differ, with both owners.
pub fn differences<'a>(ours: &'a Frame, theirs: &'a Frame) -> Vec<(u32, u32, Option<&'a str>, Option<&'a str>)> {
    let [our_image, their_image] = [ours, theirs].map(|frame| frame.id_image().unwrap());
    if ours.ids() == theirs.ids() && *our_image == *their_image {
        return Vec::new();
    }
    let name = |frame: &'a Frame, id: u32| Some(frame.ids()[id.checked_sub(1)? as usize].as_str());
    let owners = our_image.iter().zip(their_image.iter()).map(|(&a, &b)| (name(ours, a), name(theirs, b)));
    (0..)
        .zip(owners)
        .filter(|(_, (a, b))| a != b)
        .map(|(n, (a, b))| (n % ours.width(), n / ours.width(), a, b))
        .collect()
}

/// The culled frame, having checked that its ids, and its colours if it has any, are those of a frame with no culling.
pub async fn unchanged(world: &World, view: View) -> Frame {
    let view = view.ids().list_drawn();
    let (culled, whole) =
        tokio::try_join!(world.render(&view), world.render(view.clone().culling(Culling::None))).unwrap();
    let wrong = differences(&culled, &whole);
    assert!(wrong.is_empty(), "{} pixels differ, such as {:?}, from {:?}", wrong.len(), wrong[0], view.camera);
    if let Ok((ours, theirs)) = culled.color().and_then(|ours| Ok((ours, whole.color()?))) {
        assert!(*ours == *theirs, "the colours differ from {:?}", view.camera);
    }
    culled
}

pub async fn look(world: &World, eye: [f32; 3], target: [f32; 3]) -> Frame {
    unchanged(world, small(Camera::look_at(eye, target))).await
}

pub fn shows(frame: &Frame, entity: &str) -> bool {
    frame.ids().iter().any(|id| id == entity)
}

pub fn draws(frame: &Frame, entity: &str) -> bool {
    frame.drawn().iter().any(|drawn| drawn.entity == entity)
}
