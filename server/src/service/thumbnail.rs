//! `GetThumbnail`: an asset is drawn in a small world of its own.

use std::collections::BTreeSet;
use std::f32::consts::{PI, TAU};

use futures_util::TryStreamExt;
use glam::{Vec2, Vec3, Vec4};
use oriel_proto::Reference;
use oriel_proto::v1::{self, op::Kind};
use oriel_scene::{Aabb, World};

use super::one_shot::render_in;
use crate::call::Call;
use crate::error::Error;

const DEFAULT_SIZE: u32 = 128;
/// Even noise of this size fits one message.
const MOST_SIZE: u32 = 512;
/// The id of whatever is made up to show the asset. No asset of that kind is brought along.
const PROP: &str = "thumbnail";
const BALL_RINGS: u32 = 24;

pub(super) async fn get_thumbnail(
    call: Call,
    request: v1::GetThumbnailRequest,
) -> Result<v1::GetThumbnailResponse, Error> {
    let world = call.world_or_version(&request.world, "").await?;
    let size = if request.size == 0 { DEFAULT_SIZE } else { request.size };
    if size > MOST_SIZE {
        return Err(Error::invalid("size", format_args!("must be up to {MOST_SIZE}, not {size}")));
    }
    let (ops, bounds) = world.turn(move |pipeline| stage(pipeline.world(), &request.asset.unwrap_or_default())).await?;
    let staged = world.derive(world.id.clone(), 0, || Ok(ops)).await?;
    let request = v1::RenderRequest { view: Some(view(bounds, size)), ..Default::default() };
    let parts: Vec<v1::RenderResponse> = render_in(staged.lease(), &call, request).await?.try_collect().await?;
    let chunks = parts.into_iter().filter_map(|response| response.part).flat_map(|part| part.chunks);
    Ok(v1::GetThumbnailResponse { png: chunks.flat_map(|chunk| chunk.data).collect() })
}

/// The ops of a world that shows only the asset, and the box around what it shows.
fn stage(world: &World, asset: &v1::AssetRef) -> Result<(Vec<v1::Op>, Aabb), Error> {
    let asset = asset.reference().ok_or_else(|| Error::invalid("asset", "is required"))?;
    let absent = |noun| Error::from(oriel_scene::Error::not_found(noun, asset.id()).at("asset"));
    let (mut ops, mesh, bounds) = match asset {
        Reference::Mesh(id) => (Vec::new(), id, world.mesh(id).ok_or_else(|| absent("mesh"))?.bounds),
        Reference::Material(id) => {
            world.material(id).ok_or_else(|| absent("material"))?;
            // A ball leaves the corners of its box empty, so a smaller box frames it well.
            (vec![ball(id)], PROP, Aabb::new(Vec3::splat(-0.7), Vec3::splat(0.7)))
        }
        Reference::Clip(_) => return Err(Error::invalid("asset", "a clip has no picture")),
        _ => {
            let texture = world.texture(asset.id()).ok_or_else(|| absent("texture"))?;
            let half = Vec2::new(texture.width as f32, texture.height as f32).normalize();
            (card(asset.id(), half).into(), PROP, Aabb::new(-half.extend(0.0), half.extend(0.0)))
        }
    };
    let (mut pending, mut seen) = (vec![asset], BTreeSet::new());
    if let (Reference::Mesh(_), Some(fallback)) = (asset, &world.settings().fallback_material) {
        let extraction = Some(v1::ExtractionSettings { fallback_material: fallback.clone(), ..Default::default() });
        ops.push(Kind::SetSettings(v1::WorldSettings { extraction, ..Default::default() }).into());
        pending.push(Reference::Material(fallback));
    }
    while let Some(needed) = pending.pop() {
        if let Some(op) = world.asset_op(needed).filter(|_| seen.insert(needed)) {
            pending.extend(op.references());
            ops.push(op.clone());
        }
    }
    let instance = Some(v1::Instance { mesh: mesh.into(), ..Default::default() });
    ops.push(Kind::Spawn(v1::Entity { id: PROP.into(), instance, ..Default::default() }).into());
    Ok((ops, bounds))
}

fn view(bounds: Aabb, size: u32) -> v1::View {
    let v1::GetViewpointResponse { eye, target, fov_y, z_near, .. } =
        v1::GetViewpointResponse::around(bounds.min, bounds.max, 1.0);
    let camera = v1::Camera {
        pose: Some(v1::camera::Pose::LookAt(v1::LookAt { eye, target, ..Default::default() })),
        projection: Some(v1::Projection {
            kind: Some(v1::projection::Kind::FovY(fov_y)),
            z_near: Some(z_near),
            z_far: None,
        }),
    };
    let png =
        v1::Output { kind: v1::OutputKind::Color.into(), encoding: v1::Encoding::Png.into(), ..Default::default() };
    let options = v1::RenderOptions { antialias: true, background: Some(Vec4::ZERO.into()), ..Default::default() };
    v1::View {
        camera: Some(camera),
        width: Some(size),
        height: Some(size),
        outputs: vec![png],
        options: Some(options),
        ..Default::default()
    }
}

/// A mesh of `cells` by `cells` squares. `surface` gives the position and the normal at each texture coordinate.
fn sheet(material: &str, cells: u32, surface: impl Fn(Vec2) -> [Vec3; 2]) -> v1::Op {
    let grid = |side: u32| (0..side).flat_map(move |row| (0..side).map(move |column| (column, row)));
    let uvs = || grid(cells + 1).map(|(column, row)| Vec2::new(column as f32, row as f32) / cells as f32);
    let vectors = |which: usize| {
        uvs().flat_map(|uv| surface(uv)[which].to_array()).flat_map(f32::to_le_bytes).collect::<Vec<u8>>()
    };
    let corners = grid(cells).flat_map(|(column, row)| {
        [(0, 0), (0, 1), (1, 1), (0, 0), (1, 1), (1, 0)].map(|(x, y)| (row + y) * (cells + 1) + column + x)
    });
    let primitive = v1::Primitive {
        positions: Some(v1::Buffer::inline(vectors(0))),
        normals: Some(v1::Buffer::inline(vectors(1))),
        uvs: Some(v1::Buffer::inline(
            uvs().flat_map(|uv| uv.to_array()).flat_map(f32::to_le_bytes).collect::<Vec<u8>>(),
        )),
        indices: Some(v1::Buffer::inline(corners.flat_map(u32::to_le_bytes).collect::<Vec<u8>>())),
        material: material.into(),
        ..Default::default()
    };
    Kind::PutMesh(v1::Mesh {
        id: PROP.into(),
        levels: vec![v1::MeshLevel { primitives: vec![primitive] }],
        ..Default::default()
    })
    .into()
}

fn ball(material: &str) -> v1::Op {
    sheet(material, 2 * BALL_RINGS, |uv| {
        let ((x, z), (radius, y)) = (libm::sincosf((uv.x - 0.5) * TAU), libm::sincosf(uv.y * PI));
        [Vec3::new(radius * x, y, radius * z); 2]
    })
}

fn card(texture: &str, half: Vec2) -> [v1::Op; 2] {
    let clamp = v1::Wrap::ClampToEdge.into();
    let sampler = Some(v1::Sampler { wrap_s: clamp, wrap_t: clamp, ..Default::default() });
    let material = v1::Material {
        id: PROP.into(),
        unlit: true,
        alpha_mode: v1::AlphaMode::Blend.into(),
        base_color_texture: Some(v1::TextureInfo { texture: texture.into(), sampler, ..Default::default() }),
        ..Default::default()
    };
    [
        Kind::PutMaterial(material).into(),
        sheet(PROP, 1, |uv| [((uv - 0.5) * half * Vec2::new(2.0, -2.0)).extend(0.0), Vec3::Z]),
    ]
}
