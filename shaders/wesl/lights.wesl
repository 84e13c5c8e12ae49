// Finds the lights that reach a pixel, in a grid of screen tiles and depth slices.
//
// The tables are textures because a software driver reads those several times faster than storage buffers.

import package::frame::frame;

const TABLE_WIDTH_SHIFT = 11u;

// Three texels a light, in the order of `Light`.
@group(0) @binding(1) var light_table: texture_2d<f32>;
// For each cell, where its list starts; one more entry for the last one's end; then the lists.
@group(0) @binding(2) var light_lists: texture_2d<u32>;

// The light that arrives at a point from one source.
struct Arrival {
    to_light: vec3f,
    illuminance: vec3f,
    shadow_slot: u32,
}

// The lights that reach a cell: `unbounded` that reach every cell, and then those of the list at `start`.
struct LightList {
    start: u32,
    unbounded: u32,
    count: u32,
}

fn table_texel(index: u32) -> vec2u {
    return vec2u(index & ((1u << TABLE_WIDTH_SHIFT) - 1u), index >> TABLE_WIDTH_SHIFT);
}

fn list_entry(index: u32) -> u32 {
    return textureLoad(light_lists, table_texel(index), 0).x;
}

fn lights_at(pixel: vec2f, depth: f32) -> LightList {
    let grid = frame.light_grid;
    let tile = vec2u(pixel) >> vec2u(grid.tile_shift);
    let warped = (log2(max(depth, 0.0) + 1.0) - grid.slice_start) * grid.slice_scale;
    let slice = u32(clamp(warped, 0.0, f32(grid.slices - 1u)));
    let cell = (slice * grid.rows + tile.y) * grid.columns + tile.x;
    let start = list_entry(cell);
    return LightList(start, grid.unbounded, list_entry(cell + 1u) - start + grid.unbounded);
}

// The `n`th light of a list, attenuated as in KHR_lights_punctual.
fn arrival(list: LightList, n: u32, position: vec3f) -> Arrival {
    let light = 3u * select(list_entry(list.start + n - min(n, list.unbounded)), n, n < list.unbounded);
    let place = textureLoad(light_table, table_texel(light), 0);
    let color = textureLoad(light_table, table_texel(light + 1u), 0);
    let cone = textureLoad(light_table, table_texel(light + 2u), 0);

    // `place.w` is one over the range squared, or negative for a directional light, whose `xyz` is a unit vector.
    let offset = select(place.xyz - position, place.xyz, place.w < 0.0);
    let distance2 = max(dot(offset, offset), 1e-8);
    let inverse_distance = inverseSqrt(distance2);
    let to_light = offset * inverse_distance;
    let reach = distance2 * max(place.w, 0.0);
    let spot = saturate(cone.w - dot(cone.xyz, to_light));
    let attenuation = saturate(1.0 - reach * reach) * inverse_distance * inverse_distance * spot * spot;
    return Arrival(to_light, color.rgb * attenuation, u32(color.w));
}
