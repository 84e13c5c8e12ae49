//! `EXT_mesh_gpu_instancing`.

use glam::{Quat, Vec3};

use crate::context::Context;
use crate::error::{Locate, Result, require};
use crate::file::schema::{AccessorType, Instancing};
use crate::hierarchy::Placement;

const ATTRIBUTES: [(&str, AccessorType); 3] =
    [("TRANSLATION", AccessorType::Vec3), ("ROTATION", AccessorType::Vec4), ("SCALE", AccessorType::Vec3)];

/// Where each copy stands in its node's space. `bytes_each` is what a copy will cost.
pub fn placements(context: &Context, instancing: &Instancing, bytes_each: usize) -> Result<Vec<Placement>> {
    let file = &context.file;
    let count = instancing.attributes.values().next().map_or(Ok(1), |&accessor| file.credible_count(accessor))?;
    file.budget.spawn(count)?;
    file.budget.charge(count, bytes_each)?;

    let [translations, rotations, scales] = ATTRIBUTES.map(|(name, shape)| {
        let Some(&accessor) = instancing.attributes.get(name) else {
            return Ok(Default::default());
        };
        let stated = file.accessor(accessor, &[shape]).at(name)?.count.0;
        require!(stated == count, "{name} has {stated} elements, and another attribute has {count}");
        let values = file.floats(accessor, &[shape]).at(name)?;
        require!(values.iter().all(|value| value.is_finite()), "{name} holds a value that is not finite");
        Ok(values)
    });
    let (translations, rotations, scales) = (translations?, rotations?, scales?);
    let place = |copy: usize| {
        let vector = |values: &[f32]| values.as_chunks().0.get(copy).copied().map(Vec3::from_array);
        let rotation = rotations.as_chunks().0.get(copy).copied().map(Quat::from_array);
        Placement::from_parts(vector(&translations).map(Vec3::as_dvec3), rotation, vector(&scales))
    };
    Ok((0..count).map(place).collect())
}
