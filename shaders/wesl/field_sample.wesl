// The one way to read the distance field. Positions are relative to the eye, and distances are in metres.

// Distances are clamped to this many cells.
const BAND = 4.5;

// A wall of no thickness between two cells filters to half a cell, so anything below this is a surface.
const SURFACE = 0.55;

// The part of a level's reach beyond which it gives way to the next.
const BLEND_START = 0.86;

struct Clipmap {
    center: vec3f,
    // The cell size of level 0.
    cell_size: f32,
    // The eye's position, less whole widths of the coarsest level, after which every level repeats.
    phase: vec3f,
    // How many of its cells from the centre a level can be read.
    reach: f32,
    resolution: f32,
    levels: u32,
}

@group(0) @binding(0) var<uniform> clipmap: Clipmap;
@group(0) @binding(1) var clipmap_cells: texture_3d<f32>;
@group(0) @binding(2) var clipmap_sampler: sampler;
// The fields of the three grades of glass.
@group(0) @binding(3) var clear_glass_cells: texture_3d<f32>;
@group(0) @binding(4) var middle_glass_cells: texture_3d<f32>;
@group(0) @binding(5) var dense_glass_cells: texture_3d<f32>;

struct Level {
    // The level's index. Outside all levels it is the number of levels, or more.
    index: u32,
    // Rises from 0 to 1 toward the level's edge. It follows the centre smoothly, however the level has snapped.
    blend: f32,
    // The cell size, blended towards the next level's by `blend`.
    cell_size: f32,
}

fn field_cell_size(level: u32) -> f32 {
    return clipmap.cell_size * f32(1u << level);
}

fn is_in_field(level: u32) -> bool {
    return level < clipmap.levels;
}

// The finest level that holds all within `margin` metres and `margin_cells` of its cells around `position`.
fn field_level(position: vec3f, margin: f32, margin_cells: f32) -> Level {
    let offset = abs(position - clipmap.center);
    let farthest = max(offset.x, max(offset.y, offset.z)) + margin;
    let needed = farthest / (clipmap.cell_size * (clipmap.reach - margin_cells));
    // The exponent of a float is its logarithm, rounded down.
    let index = min(bitcast<u32>(max(needed, 0.5)) >> 23u, 126u + 30u) - 126u;
    let scale = f32(1u << index);
    let blend = smoothstep(BLEND_START, 1.0, needed / scale);
    return Level(index, blend, clipmap.cell_size * scale * (1.0 + blend));
}

// The signed distance at a position that `level` holds.
fn field_distance(position: vec3f, level: u32) -> f32 {
    return distance_in(clipmap_cells, position, level);
}

fn distance_in(cells: texture_3d<f32>, position: vec3f, level: u32) -> f32 {
    let cell_size = field_cell_size(level);
    let turns = (position + clipmap.phase) / (cell_size * clipmap.resolution);
    // The sampler wraps x and y. Levels are stacked along z, each followed by a copy of its first slice.
    let slices = clipmap.resolution + 1.0;
    let z = (fract(turns.z) * clipmap.resolution + 0.5 + f32(level) * slices) / (f32(clipmap.levels) * slices);
    let texel = vec3f(turns.xy + 0.5 / clipmap.resolution, z);
    return textureSampleLevel(cells, clipmap_sampler, texel, 0.0).x * cell_size;
}

// A corner of a regular tetrahedron: four of these are spread evenly, and need no tangent frame.
fn tetrahedron(corner: u32) -> vec3f {
    return (vec3f(vec3u(corner, corner >> 1u, corner ^ (corner >> 1u)) & vec3u(1u)) * 2.0 - 1.0) * inverseSqrt(3.0);
}

// The direction in which the distance grows, from four samples `step` metres away. It is about one long.
fn field_gradient(position: vec3f, level: u32, step: f32) -> vec3f {
    var gradient = vec3f(0.0);
    for (var i = 0u; i < 4u; i++) {
        gradient += tetrahedron(i) * field_distance(position + tetrahedron(i) * step, level);
    }
    return gradient * 0.75 / step;
}

// The part of a vector that lies in the plane with this normal.
fn along_surface(vector: vec3f, normal: vec3f) -> vec3f {
    return vector - normal * dot(vector, normal);
}
