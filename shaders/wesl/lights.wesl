// Finds the lights that reach a pixel, in a grid of screen tiles and depth slices.

import package::frame::frame;

struct Light {
    // The light's position and one over its range squared; or the unit vector to a directional light, and -1.
    place: vec4f,
    // The light's colour times its intensity, and its shadow slot.
    color: vec4f,
    cone: vec4f,
}

@group(0) @binding(1) var<storage> light_table: array<Light>;
// This holds where each cell's list starts, then where the last list ends, and then the lists.
@group(0) @binding(2) var<storage> light_lists: array<u32>;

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

fn lights_at(pixel: vec2f, depth: f32) -> LightList {
    let grid = frame.light_grid;
    let tile = vec2u(pixel) >> vec2u(grid.tile_shift);
    let warped = (log2(max(depth, 0.0) + 1.0) - grid.slice_start) * grid.slice_scale;
    let slice = u32(clamp(warped, 0.0, f32(grid.slices - 1u)));
    let cell = (slice * grid.rows + tile.y) * grid.columns + tile.x;
    let start = light_lists[cell];
    return LightList(start, grid.unbounded, light_lists[cell + 1u] - start + grid.unbounded);
}

// The `n`th light of a list, attenuated as in KHR_lights_punctual.
fn arrival(list: LightList, n: u32, position: vec3f) -> Arrival {
    var light = n;
    if n >= list.unbounded {
        light = light_lists[list.start + n - list.unbounded];
    }
    let place = light_table[light].place;
    let color = light_table[light].color;
    let cone = light_table[light].cone;
    let offset = select(place.xyz - position, place.xyz, place.w < 0.0);
    let distance2 = max(dot(offset, offset), 1e-8);
    let inverse_distance = inverseSqrt(distance2);
    let to_light = offset * inverse_distance;
    let reach = distance2 * max(place.w, 0.0);
    let spot = saturate(cone.w - dot(cone.xyz, to_light));
    let attenuation = saturate(1.0 - reach * reach) * inverse_distance * inverse_distance * spot * spot;
    return Arrival(to_light, color.rgb * attenuation, u32(color.w));
}
