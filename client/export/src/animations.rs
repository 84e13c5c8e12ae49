//! Writes a clip as an animation, with a channel for each node that it changes in any rig.

use glam::Quat;
use oriel_proto::v1::{self, Interpolation};
use oriel_proto::{Owner, Property};
use serde_json::{Value, json};

use crate::buffers::{floats_of, unit};
use crate::contents::Contents;
use crate::deformation::fitted;
use crate::document::{Document, UNSIGNED_BYTE};
use crate::extras;
use crate::materials::Materials;
use crate::rigs::Rigs;

/// It runs after the nodes and materials are written, and adds to them what its pointers need to be there.
pub(crate) struct Animator<'a> {
    pub document: &'a mut Document,
    pub contents: &'a Contents,
    pub rigs: &'a Rigs<'a>,
    pub materials: &'a Materials<'a>,
}

impl Animator<'_> {
    pub fn write(&mut self, clip: &v1::Clip) {
        let (mut channels, mut samplers) = (Vec::new(), Vec::new());
        for channel in &clip.channels {
            let Some(property) = Property::from_path(&channel.property) else { continue };
            // The channel gets a sampler for each number of weights, since that differs between meshes.
            let mut own: Vec<(usize, usize)> = Vec::new();
            for (target, weights) in self.targets(clip, channel, property) {
                let sampler = own.iter().find(|own| own.0 == weights).map(|own| own.1).unwrap_or_else(|| {
                    samplers.push(sampler(self.document, channel, property, weights));
                    own.push((weights, samplers.len() - 1));
                    samplers.len() - 1
                });
                channels.push(json!({ "sampler": sampler, "target": target }));
            }
        }
        // glTF has no animation without a channel, but it has channels without a node.
        if channels.is_empty() {
            let (input, output) = (
                self.document.push_floats(&[0.0], 1, None, true),
                self.document.push_floats(&[0.0; 3], 3, None, false),
            );
            samplers.push(json!({ "input": input, "output": output }));
            channels.push(json!({ "sampler": 0, "target": { "path": "translation" } }));
        }
        let (name, extras) =
            (extras::name(&clip.name, &clip.id), extras::of(clip.user_data.as_ref(), json!({ "id": clip.id })));
        self.document
            .push("animations", json!({ "name": name, "channels": channels, "samplers": samplers, "extras": extras }));
    }

    /// The glTF targets of a channel. For the weights, each comes with how many of them its node has.
    fn targets(&mut self, clip: &v1::Clip, channel: &v1::Channel, property: Property) -> Vec<(Value, usize)> {
        if property.owner() == Owner::Material {
            return Vec::from_iter(self.material_target(&channel.material, property).map(|target| (target, 0)));
        }
        let nodes = self.rigs.driven(&clip.id, &channel.target).into_iter();
        nodes.filter_map(|node| self.node_target(node, property)).collect()
    }

    fn node_target(&mut self, node: usize, property: Property) -> Option<(Value, usize)> {
        let written = &*self.document.item("nodes", node);
        let [mesh, camera, light] = ["/mesh", "/camera", "/extensions/KHR_lights_punctual/light"]
            .map(|pointer| written.pointer(pointer).and_then(Value::as_u64).map(|index| index as usize));
        let targets = mesh.and_then(|mesh| {
            Some(self.document.item("meshes", mesh).pointer("/primitives/0/targets")?.as_array()?.len())
        });
        let core = |path: &str| json!({ "node": node, "path": path });
        let target = match property {
            Property::Translation => core("translation"),
            Property::Rotation => core("rotation"),
            Property::Scale => core("scale"),
            Property::Weights => return Some((core("weights"), targets?)),
            Property::Weight(one) if usize::from(one) >= targets? => return None,
            _ => match property.owner() {
                Owner::Camera => self.pointer("cameras", camera?, property)?,
                Owner::Light => self.pointer("lights", light?, property)?,
                _ => self.pointer("nodes", node, property)?,
            },
        };
        Some((target, 0))
    }

    fn material_target(&mut self, id: &str, property: Property) -> Option<Value> {
        let (index, material) = (self.materials.index(id)?, self.contents.materials.get(id)?);
        if property.map().is_some_and(|slot| material.map(slot).is_none()) {
            return None;
        }
        // A material that is dark at rest was written without its strength.
        if let (Property::Emissive, Some(strength)) = (property, material.emissive_strength) {
            let pointer = Property::EmissiveStrength.gltf_pointers().next()?;
            let written = self.document.member("materials", index, pointer);
            *written = written.as_f64().unwrap_or(strength.into()).into();
        }
        self.pointer("materials", index, property)
    }

    /// Returns `None` for a property that this kind of camera or light does not have.
    fn pointer(&mut self, list: &'static str, index: usize, property: Property) -> Option<Value> {
        let holder = |pointer: &'static str| pointer.rsplit_once('/').map_or("", |(holder, _)| holder);
        let item = self.document.item(list, index);
        let present = property.gltf_pointers().rfind(|pointer| item.pointer(holder(pointer)).is_some());
        let pointer = present.or(property.gltf_pointers().next().filter(|_| matches!(list, "nodes" | "materials")))?;
        if present.is_none() && !matches!(property, Property::Weight(_)) {
            *self.document.member(list, index, holder(pointer)) = json!({});
        }
        let pointer = json!({ "pointer": format!("{}/{index}{pointer}", property.owner().gltf_list()) });
        Some(
            json!({ "path": "pointer", "extensions": self.document.extensions([("KHR_animation_pointer", Some(pointer))]) }),
        )
    }
}

fn sampler(document: &mut Document, channel: &v1::Channel, property: Property, weights: usize) -> Value {
    let (mut times, mut values) = (floats_of(&channel.times), floats_of(&channel.values));
    // glTF's times rise strictly, from 0 on.
    let mut least = 0f32;
    for time in &mut times {
        *time = time.max(least);
        least = time.next_up();
    }
    let mut is_spline = channel.interpolation() == Interpolation::CubicSpline;
    let width = (values.len() / times.len().max(1) / if is_spline { 3 } else { 1 }).max(1);
    if is_spline && (times.len() == 1 || property == Property::Hidden) {
        (values, is_spline) = (values.chunks(width).skip(1).step_by(3).flatten().copied().collect(), false);
    }
    match property {
        Property::Weights => values = values.chunks(width).flat_map(|own| fitted(own, weights)).collect(),
        Property::OrthographicHeight => values.iter_mut().for_each(|height| *height /= 2.0),
        Property::Rotation => {
            let rotations = values.chunks_exact_mut(4).skip(is_spline.into()).step_by(if is_spline { 3 } else { 1 });
            rotations.for_each(|rotation| unit(Quat::from_slice(rotation)).write_to_slice(rotation));
        }
        _ => {}
    }
    let input = document.push_floats(&times, 1, None, true);
    if property == Property::Hidden {
        let view = document.push_view(&Vec::from_iter(values.iter().map(|&hidden| u8::from(hidden == 0.0))), None);
        let visible =
            json!({ "bufferView": view, "componentType": UNSIGNED_BYTE, "count": values.len(), "type": "SCALAR" });
        return json!({ "input": input, "output": document.push("accessors", visible), "interpolation": "STEP" });
    }
    let interpolation = match channel.interpolation() {
        _ if is_spline => "CUBICSPLINE",
        Interpolation::Step => "STEP",
        _ => "LINEAR",
    };
    let output = document.push_floats(&values, property.width().unwrap_or(1), None, false);
    json!({ "input": input, "output": output, "interpolation": interpolation })
}
