//! A soak of ordinary and abusive clients under a memory limit. `ORIEL_ABUSE_SECONDS` makes it longer.

use std::cell::Cell;
use std::time::{Duration, Instant};

use oriel_client::v1::world_service_client::WorldServiceClient;
use oriel_client::v1::{self, blob_service_client::BlobServiceClient, render_service_client::RenderServiceClient};
use oriel_client::{Client, Code, Edit, Entity, PrivateServer, StreamOptions, View};
use oriel_tests::bench::{at_most, figure, median, resident_mib};
use oriel_tests::heavy::many_parts;
use tokio::time::{sleep, timeout};
use tonic::transport::Channel;

use crate::{churn, data_folder};

const LIMIT_MIB: f64 = 512.0;

fn view() -> View {
    View::look_at([1.0, 1.0, 2.0], [0.0; 3]).size(64, 64).color()
}

pub async fn run() {
    let seconds = std::env::var("ORIEL_ABUSE_SECONDS").map_or(48, |seconds| seconds.parse().unwrap());
    let (folder, limit) = (data_folder(), format!("--limit=memory_bytes={LIMIT_MIB}MiB"));
    let server = PrivateServer::builder().args(["--allow-unauthenticated", &limit, "--data-dir"]).arg(folder.path());
    let server = server.start().await.unwrap();
    let (start, faults, refusals) = (Instant::now(), Cell::new(0.0), Cell::new(0.0));
    let goes_on = || start.elapsed() < Duration::from_secs(seconds);
    let sample = async {
        let mut resident = Vec::new();
        while goes_on() {
            resident.push(resident_mib(server.pid()).0);
            sleep(Duration::from_millis(100)).await;
        }
        resident
    };
    let count = |code: Option<Code>| match code {
        None => {}
        Some(Code::ResourceExhausted) => refusals.set(refusals.get() + 1.0),
        Some(_) => faults.set(faults.get() + 1.0),
    };
    let (resident, (steps, failed), ()) = tokio::join!(sample, work(&server, goes_on), abuse(&server, goes_on, count));

    figure("an ordinary client's edits, each with its frame", f64::from(steps), "");
    at_most("  of those, failed", f64::from(failed), "", 0.0);
    figure("abusive calls that were refused", refusals.get(), "");
    at_most("  that failed in another way", faults.get(), "", 0.0);
    let quarters = Vec::from_iter(resident.chunks(resident.len().div_ceil(4)).map(median));
    (1..)
        .zip(&quarters)
        .for_each(|(quarter, mib)| figure(&format!("resident memory in quarter {quarter}"), *mib, "MiB"));
    at_most(
        "memory in the last quarter over the most before",
        quarters[3] / quarters[..3].iter().fold(0.0, |a, &b| b.max(a)),
        "x",
        1.1,
    );
    at_most("the peak over the limit of 512 MiB", resident_mib(server.pid()).1 / LIMIT_MIB, "x", 1.25);
}

/// Returns how many steps it took, and how many attempts failed.
async fn work(server: &PrivateServer, goes_on: impl Fn() -> bool) -> (u32, u32) {
    let world = server.connect().await.unwrap().create_world("ordinary").await.unwrap();
    let (mut stream, mut steps, mut failed) = (world.stream(view(), StreamOptions::latest()).await.unwrap(), 0, 0);
    while goes_on() {
        match world.edit(churn(steps)).await {
            Ok(answer) => {
                failed += u32::from(stream.next_where(|frame| frame.revision() == answer.revision).await.is_err());
                steps += 1;
            }
            Err(error) => {
                println!("{error}");
                failed += 1;
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    (steps, failed)
}

async fn abuse(server: &PrivateServer, goes_on: impl Fn() -> bool, count: impl Fn(Option<Code>)) {
    let client = Client::builder(server.url()).retry(false).connect().await.unwrap();
    let (parts, crowd) = (client.create_world("parts").await.unwrap(), client.create_world("crowd").await.unwrap());
    parts.edit(many_parts(6000, 1000)).await.unwrap();
    crowd.edit(crate::cube_mesh().spawn_all((0..50_000).map(|id| Entity::new(id.to_string())))).await.unwrap();
    let blob = crowd.upload(vec![1; 32 << 20]).await.unwrap().to_string();
    let mut image = std::io::Cursor::new(Vec::new());
    image::GrayImage::new(5000, 5000).write_to(&mut image, image::ImageFormat::Png).unwrap();
    let (image, empty_ops) = (Edit::new().put_texture("t", image.into_inner()), vec![v1::Op::default(); 900_000]);

    let decode_images = async || {
        let world = client.temporary_world().await?;
        let edited = world.edit(&image).await;
        world.delete().await.and(edited.map(drop))
    };
    let send_empty_ops = async || {
        let request = v1::EditRequest { world: "crowd".into(), ops: empty_ops.clone(), ..Default::default() };
        let refusal = client.world_service().edit(request).await.unwrap_err();
        if refusal.code() == Code::InvalidArgument { Ok(()) } else { Err(refusal.into()) }
    };
    let give_up = async || {
        let frame = timeout(Duration::from_millis(30), crowd.render(view().size(3000, 3000))).await;
        frame.map_or(Ok(()), |frame| frame.map(drop))
    };
    let (goes_on, count) = (&goes_on, &count);
    tokio::join!(
        repeat(goes_on, count, decode_images),
        repeat(goes_on, count, decode_images),
        repeat(goes_on, count, send_empty_ops),
        repeat(goes_on, count, give_up),
        repeat(goes_on, count, async || parts.render(view()).await.map(drop)),
        repeat(goes_on, count, async || crowd.render(view().size(4000, 4000)).await.map(drop)),
        repeat(goes_on, count, async || leave_unread(server, &blob).await),
    );
}

async fn repeat(
    goes_on: impl Fn() -> bool,
    count: impl Fn(Option<Code>),
    call: impl AsyncFn() -> oriel_client::Result<()>,
) {
    while goes_on() {
        count(call().await.err().map(|error| error.code()));
        sleep(Duration::from_millis(500)).await;
    }
}

/// Asks for downloads, snapshots and frames, reads none, and hangs up.
async fn leave_unread(server: &PrivateServer, blob: &str) -> oriel_client::Result<()> {
    let channel = Channel::from_shared(server.url()).unwrap().initial_stream_window_size(1 << 16);
    let (channel, world, mut unread) = (channel.connect().await.unwrap(), || "crowd".to_owned(), Vec::new());
    for _ in 0..8 {
        let frame =
            v1::RenderRequest { world: world(), view: Some(view().size(1600, 1200).into()), ..Default::default() };
        let download = v1::DownloadRequest { world: world(), blob: blob.into() };
        unread.push((
            BlobServiceClient::new(channel.clone()).download(download).await?,
            WorldServiceClient::new(channel.clone()).snapshot(v1::SnapshotRequest { world: world() }).await?,
            RenderServiceClient::new(channel.clone()).render(frame).await?,
        ));
    }
    sleep(Duration::from_secs(1)).await;
    Ok(())
}
