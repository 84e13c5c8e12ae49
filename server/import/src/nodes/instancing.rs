//! `EXT_mesh_gpu_instancing`.

use glam::{Quat, Vec3};

use super::placement::Placement;
use crate::Context;
use crate::error::{Locate, Result, require};
use crate::file::schema::{Instancing, Shape};

const ATTRIBUTES: [(&str, Shape); 3] =
    [("TRANSLATION", Shape::Vec3), ("ROTATION", Shape::Vec4), ("SCALE", Shape::Vec3)];

/// Where each copy stands in its node's space. `bytes_each` is what a copy will cost.
pub fn placements(context: &Context, instancing: &Instancing, bytes_each: usize) -> Result<Vec<Placement>> {
    let file = &context.file;
    let any_shape = [Shape::Scalar, Shape::Vec2, Shape::Vec3, Shape::Vec4, Shape::Mat2, Shape::Mat3, Shape::Mat4];
    let first =
        instancing.attributes.values().next().map(|&accessor| file.accessor(accessor, &any_shape)).transpose()?;
    let count = first.map_or(1, |accessor| accessor.count.0);
    file.budget.spawn(count)?;
    file.budget.charge(count, bytes_each)?;

    let [translations, rotations, scales] = ATTRIBUTES.map(|(name, shape)| {
        let Some(&accessor) = instancing.attributes.get(name) else {
            return Ok(Default::default());
        };
        let values = file.floats(accessor, &[shape]).at(name)?;
        require!(values.len() == count * shape.width(), "{name} does not have {count} elements, as the others do");
        require!(values.iter().all(|value| value.is_finite()), "{name} holds a value that is not finite");
        Ok(values)
    });
    let (translations, rotations, scales) = (translations?, rotations?, scales?);
    let place = |copy: usize| {
        let vector = |values: &[f32]| values.as_chunks().0.get(copy).copied().map(Vec3::from_array);
        let rotation = rotations.as_chunks().0.get(copy).copied().map(Quat::from_array);
        Placement::from_parts(vector(&translations), rotation, vector(&scales))
    };
    Ok((0..count).map(place).collect())
}
