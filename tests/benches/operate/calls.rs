//! Measures each call at a usual size and at ten times that. No job needs more than ten times the time or memory.

use oriel_client::v1::{self, asset_ref};
use oriel_client::{BlobId, Edit, Entity, Material, PrivateServer, Query, StreamOptions, View, World};
use oriel_tests::bench::{at_most, resident_mib, timed};

use crate::{cube_mesh, data_folder, start_in};

const USUAL_ENTITIES: usize = 10_000;
/// Ten, with room for logarithms and caches.
const MOST_GROWTH: f64 = 20.0;
/// Less than this is noise, and is counted as this.
const LEAST_MILLISECONDS: f64 = 1.0;
/// The allocator keeps freed buffers of up to this size, and a call that reuses one shows no growth for it.
const LEAST_MIB: f64 = 16.0;

/// A name, milliseconds, and how far the resident memory rose in MiB.
type CallCost = (&'static str, f64, f64);

pub async fn run() {
    let (usual, large) = (costs(USUAL_ENTITIES).await, costs(10 * USUAL_ENTITIES).await);
    for ((name, time, memory), (_, large_time, large_memory)) in usual.into_iter().zip(large) {
        let growth = (large_time / time.max(LEAST_MILLISECONDS)).max(large_memory / memory.max(LEAST_MIB));
        let name = format!("{name}: {time:.1} to {large_time:.1} ms, {memory:.0} to {large_memory:.0} MiB");
        at_most(&name, growth, "x", MOST_GROWTH);
    }
}

struct Meter<'a> {
    server: &'a PrivateServer,
    costs: Vec<CallCost>,
}

impl Meter<'_> {
    async fn measure<T, E: std::fmt::Debug>(
        &mut self,
        name: &'static str,
        call: impl Future<Output = Result<T, E>>,
    ) -> T {
        // This sets the peak back to what is resident now.
        std::fs::write(format!("/proc/{}/clear_refs", self.server.pid()), "5").unwrap();
        let before = resident_mib(self.server.pid()).0;
        let (outcome, time) = timed(call).await;
        self.costs.push((name, time, resident_mib(self.server.pid()).1 - before));
        outcome.expect(name)
    }
}

/// `n` cubes in rows of 100, and a room and a material for each row.
fn level(n: usize) -> Edit {
    let cube = |index: usize| {
        Entity::new(index.to_string()).mesh("cube").at([(index % 100) as f32, 0.0, (index / 100) as f32])
    };
    let row = |edit: Edit, row: usize| {
        let room =
            Entity::new(format!("room {row}")).box_room([-1.0, -1.0, row as f32 - 0.5], [100.0, 1.0, row as f32 + 0.5]);
        edit.put_material(Material::new(row.to_string())).spawn(room)
    };
    (0..n / 100).fold(cube_mesh(), row).spawn_all((0..n).map(cube))
}

async fn costs(n: usize) -> Vec<CallCost> {
    let folder = data_folder();
    let server = start_in(&folder).await;
    let (client, mut meter) = (server.connect().await.unwrap(), Meter { server: &server, costs: Vec::new() });
    let (world, edit) = (client.create_world("w").await.unwrap(), level(n));
    meter.measure("Edit", world.edit(edit)).await;
    reads(&mut meter, &world, n).await;
    frames(&mut meter, &world, n).await;

    let stream = async {
        let mut edits = world.edit_stream().await?;
        for index in 0..n / 10 {
            edits.send(Edit::new().update(Entity::new(index.to_string()).named("moved"))).await?;
        }
        edits.flush().await
    };
    meter.measure("StreamEdits", stream).await;
    let blob = meter.measure("Upload", world.upload(vec![7; n * 400])).await;
    meter.measure("Download", world.download(blob)).await;
    let absent = Vec::from_iter((0..n / 10).map(|index| BlobId::of(&index.to_le_bytes())));
    meter.measure("FindMissing", world.find_missing(&absent)).await;
    meter.measure("SaveVersion", world.save_version("v", "")).await;
    meter.measure("ListVersions", world.versions()).await;
    meter.measure("DeleteVersion", world.delete_version("v")).await;
    let fork = meter.measure("CreateWorld, as a fork", world.fork("")).await;
    meter.measure("DeleteWorld", fork.delete()).await;
    for _ in 0..n / 100 {
        client.temporary_world().await.unwrap();
    }
    meter.measure("ListWorlds", client.worlds()).await;
    meter.measure("GetServerInfo", client.info()).await;
    meter.costs
}

async fn reads(meter: &mut Meter<'_>, world: &World, n: usize) {
    meter.measure("GetWorld", world.describe()).await;
    meter.measure("GetEntities", world.entities((0..n / 10).map(|index| index.to_string()))).await;
    meter.measure("QueryEntities", world.query(Query::new().having("instance"))).await;
    meter.measure("ListAssets", world.assets()).await;
    meter.measure("GetRooms", world.rooms()).await;
    meter.measure("Snapshot", world.snapshot()).await;
    meter.measure("Watch", async { world.watch(0).await?.next().await }).await;
    let export = async {
        let request = v1::ExportRequest { world: world.id().into(), ..Default::default() };
        let mut parts = world.client().world_service().export(request).await?.into_inner();
        while parts.message().await?.is_some() {}
        Ok::<_, tonic::Status>(())
    };
    meter.measure("Export", export).await;
}

async fn frames(meter: &mut Meter<'_>, world: &World, n: usize) {
    let overview = View::look_at([50.0, 30.0, -40.0], [50.0, 0.0, 50.0]).culling(v1::Culling::None);
    let (side, points) = ((n as f64 * 10.0).sqrt() as u32, (0..n / 10).map(|index| [(index % 100) as f32, 5.0, 3.0]));
    meter.measure("Render, statistics", world.render(overview.clone())).await;
    meter.measure("Render, a picture", world.render(overview.clone().size(side, side).png())).await;
    let stream = async {
        world.stream(overview.clone().size(side, side).jpeg(0), StreamOptions::lockstep()).await?.next().await
    };
    meter.measure("StreamView", stream).await;
    meter.measure("Explain", world.explain(overview.clone(), "0")).await;
    meter.measure("Raycast", world.raycast(points.clone().map(|from| (from.into(), glam::Vec3::NEG_Y)))).await;
    meter.measure("SampleField", world.sample_field([50.0, 0.0, 3.0], points)).await;
    meter.measure("GetViewpoint", world.viewpoint(1.0)).await;
    meter.measure("GetThumbnail", world.thumbnail(asset_ref::Kind::Mesh("cube".into()), side / 2)).await;
}
