//! Checks of single fields. Callers add the field's name with [`At::at`].

use std::{fmt::Display, ops::RangeInclusive};

use glam::{DVec3, Quat, Vec2, Vec3, Vec4};
use oriel_proto::{user_data, v1};

use crate::{Aabb, At, Error, Limits};

pub fn finite(value: f32) -> Result<f32, Error> {
    if value.is_finite() { Ok(value) } else { Err(Error::invalid(format_args!("{value} is not a finite number"))) }
}

pub fn positive(value: f32) -> Result<f32, Error> {
    if finite(value)? > 0.0 { Ok(value) } else { Err(Error::invalid(format_args!("must be above 0, not {value}"))) }
}

pub fn non_negative(value: f32) -> Result<f32, Error> {
    if finite(value)? >= 0.0 { Ok(value) } else { Err(Error::invalid(format_args!("must be 0 or more, not {value}"))) }
}

pub fn within<T: PartialOrd + Display>(value: T, range: RangeInclusive<T>) -> Result<T, Error> {
    if range.contains(&value) {
        return Ok(value);
    }
    Err(Error::invalid(format_args!("must be from {} to {}, not {value}", range.start(), range.end())))
}

pub fn coordinate(value: f32) -> Result<f32, Error> {
    within(finite(value)?, -Limits::COORDINATE..=Limits::COORDINATE)
}

/// A vertical field of view. People often give degrees, so the refusal names the unit.
pub fn view_angle(radians: f32) -> Result<f32, Error> {
    if (1e-6..std::f32::consts::PI).contains(&radians) {
        return Ok(radians);
    }
    Err(Error::invalid(format_args!("must be in radians, above 0 and below pi, not {radians}")))
}

pub fn vec2(value: v1::Vec2) -> Result<Vec2, Error> {
    Ok(Vec2::new(finite(value.x).at("x")?, finite(value.y).at("y")?))
}

pub fn vec3(value: v1::Vec3) -> Result<Vec3, Error> {
    Ok(Vec3::new(coordinate(value.x).at("x")?, coordinate(value.y).at("y")?, coordinate(value.z).at("z")?))
}

/// A point with the offset that is added to it. `name` is the point's field.
pub fn point(name: &str, point: Option<v1::Vec3>, offset: Option<v1::Offset>) -> Result<DVec3, Error> {
    point.map(vec3).transpose().at(name)?;
    let exact = v1::Offset::join(point, offset);
    offset.map(|_| vec3(exact.as_vec3().into())).transpose().at(format_args!("{name}_offset"))?;
    Ok(exact)
}

/// A time, or a rate at which time passes. Products of such numbers stay finite.
pub fn seconds(value: f64) -> Result<f64, Error> {
    within(value, -1e15..=1e15)
}

pub fn rotation(value: v1::Quat) -> Result<Quat, Error> {
    for (part, name) in [(value.x, "x"), (value.y, "y"), (value.z, "z"), (value.w, "w")] {
        finite(part).at(name)?;
    }
    let exact = Quat::from(value).as_dquat();
    if exact.length_squared() == 0.0 {
        return Err(Error::invalid("a zero quaternion is no rotation; leave it unset, or set w to 1"));
    }
    Ok(exact.normalize().as_quat())
}

pub fn transform(value: &v1::Transform) -> Result<(), Error> {
    point("translation", value.translation, value.translation_offset)?;
    value.rotation.map(rotation).transpose().at("rotation")?;
    value.scale.map(vec3).transpose().at("scale")?;
    Ok(())
}

pub fn color(value: Option<v1::Color>, default: Vec4) -> Result<Vec4, Error> {
    let rgba = value.map_or(default, Vec4::from);
    for (channel, name) in [(rgba.x, "r"), (rgba.y, "g"), (rgba.z, "b")] {
        non_negative(channel).at(name)?;
    }
    within(rgba.w, 0.0..=1.0).at("a")?;
    Ok(rgba)
}

pub fn known<E: TryFrom<i32>>(value: i32) -> Result<E, Error> {
    E::try_from(value).map_err(|_| Error::invalid(format_args!("{value} is not a value of this enum")))
}

pub fn missing() -> Error {
    Error::invalid("is required")
}

/// An id that may be empty.
pub fn reference(id: &str) -> Result<&str, Error> {
    Limits::check("id_bytes", Limits::ID_BYTES, id.len() as u64).map(|()| id)
}

pub fn id(id: &str) -> Result<&str, Error> {
    if id.is_empty() { Err(missing()) } else { reference(id) }
}

/// Parses a repeated field, naming the element that fails.
pub fn each<'a, T, U>(
    name: &str,
    items: &'a [T],
    mut parse: impl FnMut(&'a T) -> Result<U, Error>,
) -> Result<Vec<U>, Error> {
    items.iter().enumerate().map(|(index, item)| parse(item).at(format_args!("{name}[{index}]"))).collect()
}

pub fn user_data(data: Option<&user_data::Struct>) -> Result<(), Error> {
    data.map_or(Ok(()), user_data::check).map_err(Error::invalid)
}

pub fn bounds(source: v1::Bounds) -> Result<Aabb, Error> {
    let corner = |point: Option<v1::Vec3>| vec3(point.unwrap_or_default());
    let bounds = Aabb::new(corner(source.min).at("min")?, corner(source.max).at("max")?);
    if bounds.is_empty() {
        return Err(Error::invalid(format_args!("{} is below min, {}", bounds.max, bounds.min)).at("max"));
    }
    Ok(bounds)
}
