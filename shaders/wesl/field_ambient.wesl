// Ambient occlusion. Above open ground the distance equals the height, and whatever is nearer than that occludes.

import package::field_sample::{
    BAND, along_surface, clipmap, field_cell_size, field_distance, field_level, is_in_field, tetrahedron,
};

// One sample above the point and a ring of four above that, in radii. The sizes and the weights are fitted to the
// share of cosine-weighted rays that hit something within the radius, in real levels.
const LOW = 0.25;
const HIGH = 0.5;
const RING = 0.36;
const LOW_WEIGHT = 0.15;
const RING_WEIGHT = 0.68;

// From 0 in the open to nearly 1. It fades out at the edge of the field.
fn ambient_occlusion(position: vec3f, normal: vec3f, wanted_radius: f32) -> f32 {
    // The ring must stay within the band, so a large radius takes a coarser level.
    let radius = min(wanted_radius, BAND / HIGH * field_cell_size(clipmap.levels - 1u));
    let finest = u32(max(ceil(log2(radius * HIGH / (BAND * clipmap.cell_size)) - 0.001), 0.0));
    let level = field_level(position, radius * length(vec2f(HIGH, RING)), 0.0);
    var index = max(level.index, finest);
    var share = select(1.0, 1.0 - level.blend, index == level.index);
    var rest = 1.0;
    var occlusion = 0.0;
    loop {
        occlusion += f32(is_in_field(index)) * share * occlusion_in(index, position, normal, radius);
        rest -= share;
        share = rest;
        index++;
        continuing {
            break if rest <= 0.0;
        }
    }
    return occlusion;
}

fn occlusion_in(level: u32, position: vec3f, normal: vec3f, radius: f32) -> f32 {
    let ring = position + normal * HIGH * radius;
    let distances = vec4f(
        field_distance(ring + along_surface(tetrahedron(0u), normal) * RING * radius, level),
        field_distance(ring + along_surface(tetrahedron(1u), normal) * RING * radius, level),
        field_distance(ring + along_surface(tetrahedron(2u), normal) * RING * radius, level),
        field_distance(ring + along_surface(tetrahedron(3u), normal) * RING * radius, level),
    );
    let low = saturate(1.0 - field_distance(position + normal * LOW * radius, level) / (LOW * radius));
    return LOW_WEIGHT * low + dot(saturate(1.0 - distances / (HIGH * radius)), vec4f(RING_WEIGHT / 4.0));
}
