//! A frame that needs no world: one triangle of matte paint with normals, in a world without lights.

use std::sync::Arc;

use glam::{Affine3A, Vec3};
use oriel_packet::{Coverage, DrawList, FramePacket, Instance, Lighting, Surface, ViewDraws};
use oriel_proto::v1;
use oriel_scene::{Error, Geometry, Limits, Material, Settings, View, World};

pub fn trial_packet() -> FramePacket {
    build().expect("the trial frame is valid")
}

fn build() -> Result<FramePacket, Error> {
    let pose = Some(v1::camera::Pose::Transform(Default::default()));
    let view = v1::View {
        camera: Some(v1::Camera { pose, projection: None }),
        width: Some(16),
        height: Some(16),
        outputs: vec![v1::Output { kind: v1::OutputKind::Color.into(), ..Default::default() }],
        ..Default::default()
    };
    let view = View::parse(&view, &Limits::NONE)?;
    let camera = view.resolve_camera(&World::default())?;

    let buffer = |vectors: [Vec3; 3]| Some(v1::Buffer::inline(bytemuck::cast_slice(&vectors).to_vec()));
    let positions = buffer([Vec3::ZERO, Vec3::X, Vec3::Y].map(|corner| corner - Vec3::Z));
    let geometry =
        Geometry::from_inline(&v1::Primitive { positions, normals: buffer([Vec3::Z; 3]), ..Default::default() })?;
    let mut list = DrawList::new(&camera);
    let entity = list.entity("triangle".into(), &geometry.bounds);
    let instance = Instance {
        world_from_object: Affine3A::IDENTITY,
        entity,
        level: 0,
        coverage: Coverage::Whole,
        selected: false,
        tint: None,
    };
    let surface = Surface::plain(Arc::new(Material::neutral_grey()));
    list.push(&Arc::new(geometry), &surface, None, instance);

    let (draws, entities) = list.finish();
    let (lighting, environment) = (Lighting::default(), Settings::default().environment);
    let main = ViewDraws { camera, draws, lines: Vec::new() };
    Ok(FramePacket { view, main, entities, lighting, environment, environment_map: None })
}
