// Ambient occlusion. Above open ground the distance equals the height, and whatever is nearer than that occludes.

import package::field_sample::{
    BAND, along_surface, clipmap, distance_in, field_cell_size, field_level, is_in_field, tetrahedron,
};

// One sample above the point, and two rings of four that are turned against each other. Each has a height and a width,
// in radii, and a weight. They are fitted to the share of cosine-weighted rays that hit within the radius.
const LOW = vec3f(0.2, 0.0, 0.1);
const MIDDLE = vec3f(0.35, 0.25, 0.3);
const HIGH = vec3f(0.6, -0.42, 0.41);

// The occlusion runs from 0 in the open to about 0.8. It fades out at the edge of the field.
fn ambient_occlusion(cells: texture_3d<f32>, position: vec3f, normal: vec3f, wanted_radius: f32) -> f32 {
    // The samples must stay within the band, so a large radius takes a coarser level.
    let radius = min(wanted_radius, BAND / HIGH.x * field_cell_size(clipmap.levels - 1u));
    let finest = u32(max(ceil(log2(radius * HIGH.x / (BAND * clipmap.cell_size)) - 0.001), 0.0));
    // This sphere holds all of the samples.
    let level = field_level(position + normal * 0.4 * radius, 0.47 * radius, 0.0);
    let index = max(level.index, finest);
    let coarser_share = select(0.0, level.blend, index == level.index);
    var occlusion = 0.0;
    if is_in_field(index) {
        occlusion = (1.0 - coarser_share) * occlusion_in(cells, index, position, normal, radius);
    }
    if coarser_share > 0.0 && is_in_field(index + 1u) {
        occlusion += coarser_share * occlusion_in(cells, index + 1u, position, normal, radius);
    }
    return occlusion;
}

fn occlusion_in(cells: texture_3d<f32>, level: u32, position: vec3f, normal: vec3f, radius: f32) -> f32 {
    var occlusion = occlusion_at(cells, level, position + normal * LOW.x * radius, LOW.x * radius) * LOW.z;
    for (var i = 0u; i < 8u; i++) {
        let ring = select(MIDDLE, HIGH, i >= 4u);
        let offset = normal * ring.x + along_surface(tetrahedron(i % 4u), normal) * ring.y;
        occlusion += occlusion_at(cells, level, position + offset * radius, ring.x * radius) * ring.z / 4.0;
    }
    return occlusion;
}

fn occlusion_at(cells: texture_3d<f32>, level: u32, position: vec3f, height: f32) -> f32 {
    return saturate(1.0 - distance_in(cells, position, level) / height);
}
