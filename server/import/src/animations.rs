//! Animations become clips.

use std::collections::{BTreeMap, BTreeSet};

use oriel_proto::v1::{self, Interpolation, op::Kind};
use oriel_proto::{Owner, Property};
use oriel_scene::Limits;

use crate::context::Context;
use crate::error::{Locate, Result, invalid, item, require};
use crate::extras::AssetNotes;
use crate::file::schema::{AccessorType, Animation, AnimationSampler, AnimationTarget, Document, Node};
use crate::file::{Array, File};
use crate::targets::{self, Targets};

/// The most bytes that a channel takes in a stored op, apart from its names, once both its buffers are blobs.
const CHANNEL_BYTES: usize = 160;
/// The bytes of an op that are left for channels, after its inline data and its labels.
const MOST_CHANNEL_BYTES: usize = Limits::OP_BYTES as usize * 5 / 8;

/// Appends an op for each animation, and returns the clips' ids. Where the nodes of an export name a clip by its old
/// id, they are given the new one.
pub fn import(context: &Context, targets: &mut Targets, ops: &mut Vec<v1::Op>) -> Result<Vec<String>> {
    let (animations, users) = (&context.document().animations, NodesByObject::new(context));
    let (mut ids, mut new_ids) = (Vec::new(), BTreeMap::new());
    for (index, animation) in animations.iter().enumerate() {
        let id = context.root.asset(index);
        let channels = channels(context, animation, &users, targets).at_item("animations", index)?;
        let bytes = |own: &v1::Channel| CHANNEL_BYTES + own.target.len() + own.material.len() + own.property.len();
        if channels.iter().map(bytes).sum::<usize>() > MOST_CHANNEL_BYTES {
            let message =
                format!("animations[{index}] is left out: its {} channels do not fit one clip", channels.len());
            context.file.warnings.add("gltf_animation_skipped", context.root.0, message);
            continue;
        }
        let (name, user_data) = context.file.labels(&animation.name, &animation.extras, context.root.0)?;
        ops.push(Kind::PutClip(v1::Clip { id: id.clone(), channels, name, user_data }).into());
        new_ids.insert(AssetNotes::read(&animation.extras).id, id.clone());
        ids.push(id);
    }
    for animation in targets.entities.iter_mut().filter_map(|entity| entity.animation.as_mut()) {
        for id in animation.clips.iter_mut().chain([&mut animation.clip]).filter(|id| !id.is_empty()) {
            new_ids.get(id).into_iter().for_each(|new| id.clone_from(new));
        }
    }
    Ok(ids)
}

/// The nodes of the scene that each object of the file stands for.
struct NodesByObject(BTreeMap<(Owner, usize), Vec<usize>>);

impl NodesByObject {
    fn new(context: &Context) -> Self {
        let (document, mut users) = (context.document(), BTreeMap::<_, Vec<_>>::new());
        for &index in context.tree.order.iter().take_while(|_| !document.animations.is_empty()) {
            let Node { camera, extensions, .. } = &document.nodes[index];
            let light = extensions.light.as_ref().map(|light| (Owner::Light, light.light.0));
            let owners = [Some((Owner::Node, index)), camera.map(|camera| (Owner::Camera, camera.0)), light];
            owners.into_iter().flatten().for_each(|owner| users.entry(owner).or_default().push(index));
        }
        Self(users)
    }
}

fn channels(
    context: &Context,
    animation: &Animation,
    users: &NodesByObject,
    targets: &mut Targets,
) -> Result<Vec<v1::Channel>> {
    let (file, mut channels, mut seen) = (&context.file, Vec::new(), BTreeSet::new());
    for (place, channel) in animation.channels.iter().enumerate() {
        let sampler = item(&animation.samplers, "samplers", channel.sampler.0).at_item("channels", place)?;
        let Some((index, property)) = subject(context, &channel.target).at_item("channels", place)? else { continue };
        let (keys, bytes) = keys(file, sampler, property).at_item("samplers", channel.sampler.0)?;
        let mut subjects =
            Vec::from_iter((property.owner() == Owner::Material).then(|| (String::new(), context.root.asset(index))));
        for &node in users.0.get(&(property.owner(), index)).into_iter().flatten() {
            subjects.push((target_of(context, node, property, targets), String::new()));
        }
        for (target, material) in subjects {
            file.budget.charge(1, size_of::<v1::Channel>() + 2 * target.len())?;
            // An export has a channel for each copy of a rig, and they all have one name.
            if seen.insert((target.clone(), material.clone(), property)) {
                file.budget.emit(bytes)?;
                channels.push(v1::Channel { target, material, ..keys.clone() });
            }
        }
    }
    Ok(channels)
}

fn target_of(context: &Context, node: usize, property: Property, targets: &mut Targets) -> String {
    let entity = &targets.entities[node];
    if context.is_export && entity.animation.is_some() && entity.animation_target.is_none() {
        return String::new();
    }
    let is_instanced = context.document().nodes[node].extensions.instancing.is_some();
    match property {
        Property::Weights | Property::Weight(_) if is_instanced => targets::of_copies(targets.of(node)),
        _ => targets.of(node).into(),
    }
}

/// The index of the object that a channel changes, and its property. `None` for a channel that is passed over.
fn subject(context: &Context, target: &AnimationTarget) -> Result<Option<(usize, Property)>> {
    let pointer = match (target.path.as_str(), target.node) {
        ("pointer", _) => {
            let pointer =
                target.extensions.pointer("/KHR_animation_pointer/pointer").and_then(|pointer| pointer.as_str());
            pointer.ok_or_else(|| invalid!("its path is \"pointer\", and it has no KHR_animation_pointer"))?.to_owned()
        }
        (path, Some(node)) => format!("/nodes/{}/{path}", node.0),
        (_, None) => return Ok(None),
    };
    require!(pointer.starts_with('/'), "{pointer:?} is not a JSON pointer, which starts with a slash");
    let found = locate(context.document(), &pointer).at(format_args!("{pointer:?}"))?;
    // The picture's size sets a camera's aspect.
    if found.is_none() && !pointer.ends_with("/aspectRatio") && !pointer.ends_with("/xmag") {
        let message = format!("{pointer:?} is nothing that can be animated, so it stays as it is");
        context.file.warnings.add("gltf_channel_skipped", context.root.0, message);
    }
    Ok(found)
}

fn locate(document: &Document, pointer: &str) -> Result<Option<(usize, Property)>> {
    let within = |owner: Owner| Some((owner, pointer.strip_prefix(owner.gltf_list())?.strip_prefix('/')?));
    let Some((owner, rest)) = Owner::ALL.into_iter().find_map(within) else { return Ok(None) };
    let (index, member) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let index = index.parse().map_err(|_| invalid!("{index:?} is not an index"))?;
    match owner {
        Owner::Node => item(&document.nodes, "nodes", index).map(drop),
        Owner::Light => item(&document.extensions.punctual.lights, "lights", index).map(drop),
        Owner::Camera => item(&document.cameras, "cameras", index).map(drop),
        Owner::Material => item(&document.materials, "materials", index).map(drop),
    }?;
    Ok(Property::from_gltf(owner, member).map(|property| (index, property)))
}

/// Returns a channel that has its keys but no subject yet, and the size of its buffers in bytes.
fn keys(file: &File, sampler: &AnimationSampler, property: Property) -> Result<(v1::Channel, usize)> {
    let (interpolation, elements) = match sampler.interpolation.as_deref() {
        None | Some("LINEAR") => (Interpolation::Linear, 1),
        Some("STEP") => (Interpolation::Step, 1),
        Some("CUBICSPLINE") => (Interpolation::CubicSpline, 3),
        Some(other) => return Err(invalid!("interpolation {other:?} is unknown")),
    };
    let read = |accessor, kind| {
        file.credible_count(accessor)?;
        let values = file.floats(accessor, &[kind])?;
        file.budget.charge(values.len(), 1)?;
        require!(
            values.iter().all(|value| value.abs() <= Limits::COORDINATE),
            "it holds a value that is not finite, or is past 1e9"
        );
        Ok(values)
    };
    let times = read(sampler.input, AccessorType::Scalar).at("input")?;
    require!(!times.is_empty(), "input: it has no keys");
    require!(times.is_sorted(), "input: its times do not rise");
    let kinds = [AccessorType::Scalar, AccessorType::Vec2, AccessorType::Vec3, AccessorType::Vec4];
    let mut values: Array<f32> = read(sampler.output, kinds[property.width().unwrap_or(1) - 1]).at("output")?;
    let (found, wanted) = (values.len() / property.width().unwrap_or(1), elements * times.len());
    let fits = if property.width().is_some() { found == wanted } else { found > 0 && found.is_multiple_of(wanted) };
    require!(
        fits,
        "output: it has {found} elements, and the {} keys of its input need {wanted} for each value",
        times.len()
    );
    match property {
        Property::Hidden => values.make_mut().iter_mut().for_each(|visible| *visible = f32::from(*visible == 0.0)),
        Property::OrthographicHeight => values.make_mut().iter_mut().for_each(|half| *half *= 2.0),
        _ => {}
    }
    let bytes = size_of::<f32>() * (times.len() + values.len());
    let [times, values] = [times, values].map(|array| Some(v1::Buffer::inline(array.into_bytes())));
    let (property, interpolation) = (property.path().into(), interpolation.into());
    Ok((v1::Channel { property, interpolation, times, values, ..Default::default() }, bytes))
}
