//! Keyframes, and the values between them, as glTF's appendix C defines those.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::Vec4;
use oriel_proto::v1::{self, Interpolation};
use oriel_proto::{Owner, Property};

use super::buffer::{ReadBuffer, floats};
use crate::{At, Error, Limits, check};

/// Rotations whose cosine is nearer to 1 than this are blended linearly, which is then as exact.
const NEARLY_PARALLEL: f32 = 0.9999;

#[derive(Debug)]
pub struct Clip {
    /// The time of its last key, or 0.
    pub duration: f32,
    /// The channels that change entities, keyed by `animation_target`.
    pub(crate) of_entities: BTreeMap<Box<str>, Arc<[Channel]>>,
    /// The channels that change materials, keyed by material id.
    pub(crate) of_materials: BTreeMap<Box<str>, Arc<[Channel]>>,
    /// The keys of each channel, in the order of the clip's message.
    keys: Vec<Arc<Keys>>,
}

#[derive(Debug)]
pub(crate) struct Channel {
    pub property: Property,
    keys: Arc<Keys>,
}

#[derive(Debug)]
struct Keys {
    interpolation: Interpolation,
    /// The times of the keys. There is at least one, and they never decrease.
    times: Vec<f32>,
    values: Vec<f32>,
    /// How many numbers one value has.
    width: usize,
    /// The least and the greatest that each number of a value can be at any time.
    ranges: Vec<(f32, f32)>,
}

impl Clip {
    pub(crate) fn parse(source: &v1::Clip, read: ReadBuffer<'_>) -> Result<Self, Error> {
        Self::assemble(source, |channel, property| Keys::parse(channel, property, read).map(Arc::new))
    }

    /// The clip of a message that differs from this one's in anything but its keys, which are shared.
    pub(crate) fn with_same_keys(&self, source: &v1::Clip) -> Result<Self, Error> {
        let mut own = self.keys.iter();
        Self::assemble(source, |_, _| Ok(own.next().expect("both have the same channels").clone()))
    }

    fn assemble(
        source: &v1::Clip,
        mut keys_of: impl FnMut(&v1::Channel, Property) -> Result<Arc<Keys>, Error>,
    ) -> Result<Self, Error> {
        let mut by_subject: [BTreeMap<&str, Vec<Channel>>; 2] = Default::default();
        let keys = check::each("channels", &source.channels, |channel| {
            let unknown =
                || Error::invalid(format_args!("{:.200?} is nothing that a clip can change", channel.property));
            let property = Property::from_path(&channel.property).ok_or_else(unknown).at("property")?;
            let (list, subject) = match property.owner() {
                Owner::Material => (1, check::id(&channel.material).at("material")?),
                _ => (0, check::reference(&channel.target).at("target")?),
            };
            let others = by_subject[list].entry(subject).or_default();
            if others.iter().any(|other| other.property == property) {
                return Err(
                    Error::invalid(format_args!("an earlier channel changes it in {subject:?} too")).at("property")
                );
            }
            let keys = keys_of(channel, property)?;
            others.push(Channel { property, keys: keys.clone() });
            Ok(keys)
        })?;
        let [of_entities, of_materials] =
            by_subject.map(|lists| lists.into_iter().map(|(subject, list)| (subject.into(), list.into())).collect());
        let duration = keys.iter().filter_map(|keys| keys.times.last().copied()).fold(0.0, f32::max);
        Ok(Self { duration, of_entities, of_materials, keys })
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.keys.iter().map(|keys| (size_of_val(&keys.times[..]) + size_of_val(&keys.values[..])) as u64).sum()
    }
}

impl Keys {
    fn parse(source: &v1::Channel, property: Property, read: ReadBuffer<'_>) -> Result<Self, Error> {
        let interpolation = check::known(source.interpolation).at("interpolation")?;
        let times: Vec<f32> = floats(&source.times, "key", read).at("times")?;
        let values: Vec<f32> = floats(&source.values, "number", read).at("values")?;
        if times.is_empty() {
            return Err(Error::invalid("a channel needs at least one key").at("times"));
        }
        if let Some(key) = times.windows(2).position(|pair| pair[1] < pair[0]) {
            return Err(Error::invalid(format_args!("key {} is earlier than the one before", key + 1)).at("times"));
        }
        let elements = times.len() * if interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        let width = property.width().unwrap_or((values.len() / elements).max(1));
        if values.len() != elements * width {
            let (found, keys, wanted) = (values.len(), times.len(), elements * width);
            return Err(Error::invalid(format_args!("has {found} numbers, and {keys} keys need {wanted}")).at("values"));
        }
        let mut keys = Self { interpolation, times, values, width, ranges: Vec::new() };
        keys.ranges = (0..width).map(|part| keys.range(part)).collect();
        Ok(keys)
    }

    fn is_spline(&self) -> bool {
        self.interpolation == Interpolation::CubicSpline
    }

    fn element(&self, index: usize) -> &[f32] {
        &self.values[index * self.width..][..self.width]
    }

    fn value(&self, key: usize) -> &[f32] {
        self.element(if self.is_spline() { 3 * key + 1 } else { key })
    }

    /// The Bezier control points of one number of a spline, between a key and the next. The curve lies between them.
    fn controls(&self, key: usize, part: usize) -> [f32; 4] {
        let third = (self.times[key + 1] - self.times[key]) / 3.0;
        let [from, leaving, arriving, to] = [1, 2, 3, 4].map(|place| self.element(3 * key + place)[part]);
        [from, from + third * leaving, to - third * arriving, to]
    }

    fn range(&self, part: usize) -> (f32, f32) {
        let values = (0..self.times.len()).map(|key| self.value(key)[part]);
        let spans = if self.is_spline() { self.times.len() - 1 } else { 0 };
        let all = values.chain((0..spans).flat_map(|key| self.controls(key, part)));
        all.map(within_limits).fold((f32::MAX, f32::MIN), |(least, most), value| (least.min(value), most.max(value)))
    }
}

impl Channel {
    /// Replaces `value` with the one at a time of the clip. A rotation is not normalized. It takes log n for n keys.
    pub fn sample(&self, time: f32, value: &mut Vec<f32>) {
        let keys = &*self.keys;
        let next = keys.times.partition_point(|&at| at <= time);
        let key = next.saturating_sub(1);
        value.clear();
        let is_stepped = keys.interpolation == Interpolation::Step || self.property == Property::Hidden;
        if next == 0 || next == keys.times.len() || is_stepped {
            return value.extend(keys.value(key));
        }
        let share = (time - keys.times[key]) / (keys.times[next] - keys.times[key]);
        let (from, to) = (keys.value(key), keys.value(next));
        let mix = |from: f32, to: f32| from + (to - from) * share;
        if keys.is_spline() {
            value.extend((0..keys.width).map(|part| {
                let [a, b, c, d] = keys.controls(key, part);
                within_limits(mix(mix(mix(a, b), mix(b, c)), mix(mix(b, c), mix(c, d))))
            }));
        } else if self.property == Property::Rotation {
            value.extend(slerp(Vec4::from_slice(from), Vec4::from_slice(to), share).to_array());
        } else {
            value.extend(from.iter().zip(to).map(|(&from, &to)| mix(from, to)));
        }
    }

    /// For each number of a value, the least and the greatest that it can be at any time.
    pub fn ranges(&self) -> &[(f32, f32)] {
        &self.keys.ranges
    }
}

fn within_limits(value: f32) -> f32 {
    value.clamp(-Limits::COORDINATE, Limits::COORDINATE)
}

/// Interpolates rotations. glam's own `slerp` takes its sines from the platform, and they differ between machines.
fn slerp(from: Vec4, to: Vec4, share: f32) -> Vec4 {
    let (from, to) = (from.normalize_or(Vec4::W), to.normalize_or(Vec4::W));
    let cosine = from.dot(to);
    let to = if cosine < 0.0 { -to } else { to };
    if cosine.abs() > NEARLY_PARALLEL {
        return from + (to - from) * share;
    }
    let angle = libm::acosf(cosine.abs());
    from * libm::sinf(angle * (1.0 - share)) + to * libm::sinf(angle * share)
}
