//! Latency and throughput of the request path, on `library` where there is a picture.

mod streams {
    pub mod crowd;
    pub mod delay;
    pub mod latency;
    pub mod link;
    pub mod narrow;
    pub mod video;
}

use oriel_client::{Client, Import, RenderTerms, View, World};
use oriel_tests::bench::selected;
use oriel_tests::{Tour, shared};

use crate::streams::{crowd, delay, latency, narrow, video};

/// The level on a server of its own, with every mesh prepared so that nothing runs in the background.
async fn library() -> (World, Tour) {
    let world = Client::private().await.unwrap().create_world("library").await.unwrap();
    world.import(Import::file(shared("data/levels/library.glb")).root("level")).await.unwrap();
    let tour = Tour::of("library");
    let everything = View::new(tour.camera(0)).size(64, 36).culling(oriel_client::v1::Culling::None).color();
    world.render_with(everything, RenderTerms::new()).await.unwrap();
    (world, tour)
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (world, tour) = library().await;
    if selected("statistics") {
        latency::statistics(&world, &tour).await;
    }
    if selected("pictures") {
        latency::pictures(&world, &tour).await;
    }
    if selected("video") {
        video::against_jpeg(&world, &tour).await;
    }
    if selected("delay") {
        delay::far_away(&world, &tour).await;
    }
    if selected("narrow") {
        narrow::stale_frames(&world, &tour).await;
    }
    if selected("idle") {
        crowd::idle(&world, &tour).await;
    }
    if selected("crowd") {
        crowd::viewers_and_editors(&world, &tour).await;
    }
    if selected("transforms") {
        crowd::transforms(world.client()).await;
    }
}
