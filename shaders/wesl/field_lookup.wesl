// Gives a pixel the visibility that was traced at a lower resolution, from the texels that lie on its own surface.

import package::field_texel::{DEPTH_PRECISION, facing, unpack_depths, unpack_facings, unpack_shades};

struct Traced {
    // Pixels along the side of a texel.
    divisor: f32,
    // The shadow slots of the sun and of the layers after the first: the sun's is below `first_slot`.
    first_slot: u32,
    slot_count: u32,
}

@group(2) @binding(0) var<uniform> traced: Traced;
@group(2) @binding(1) var traced_texels: texture_2d_array<u32>;
@group(2) @binding(2) var traced_sampler: sampler;

struct FieldVisibility {
    ambient: f32,
    sun: f32,
    // The corner between the four texels around the pixel, and their shares.
    corner: vec2f,
    weights: vec4f,
}

// Takes derivatives, so control flow must be uniform. `depth` is in metres along the view axis.
fn field_visibility(pixel: vec2f, depth: f32, normal: vec3f) -> FieldVisibility {
    let divisor = traced.divisor;
    let position = pixel * (1.0 / divisor) - 0.5;
    let within = fract(position);
    let corner = (position - within + 1.0) / vec2f(textureDimensions(traced_texels));
    let texels = textureGather(0, traced_texels, traced_sampler, corner, 0);

    // These are the offsets from the pixel to each texel, in the order of a gather.
    let x = vec4f(0.0, 1.0, 1.0, 0.0) - within.x;
    let y = vec4f(1.0, 1.0, 0.0, 0.0) - within.y;
    let slope = vec2f(dpdx(depth), dpdy(depth)) * divisor;
    let tolerance = 2.0 * DEPTH_PRECISION * depth + 0.1 * (abs(slope.x) + abs(slope.y));
    let off_plane = (unpack_depths(texels) - depth - slope.x * x - slope.y * y) * (1.0 / max(tolerance, 1e-6));
    let turned = (unpack_facings(texels) - facing(normal)) * 0.6;
    let unlike = 1.0 + off_plane * off_plane + turned * turned;
    // The nearest texels count for most, but one farther off that is on this surface beats one that is not.
    let shares = ((1.0 - abs(x)) * (1.0 - abs(y)) + 0.002) / min(unlike * unlike, vec4f(1e30));
    let weights = shares * (1.0 / dot(shares, vec4f(1.0)));

    let ambient = 1.0 - dot(weights, unpack_shades(texels, 0u));
    return FieldVisibility(ambient, 1.0 - dot(weights, unpack_shades(texels, 1u)), corner, weights);
}

fn ambient_visibility(visibility: FieldVisibility) -> f32 {
    return visibility.ambient;
}

// The visibility of the first directional light that casts shadows, which is in slot 0. It is 1 if there is none.
fn sun_visibility(visibility: FieldVisibility) -> f32 {
    return visibility.sun;
}

// Returns the visibility of the light in any shadow slot, at the price of another gather. It is 1 for a slot that was
// not traced.
fn light_visibility(visibility: FieldVisibility, slot: u32) -> f32 {
    let index = slot - traced.first_slot;
    if index >= traced.slot_count {
        return select(1.0, visibility.sun, slot < traced.first_slot);
    }
    let texels = textureGather(0, traced_texels, traced_sampler, visibility.corner, 1u + index / 4u);
    return 1.0 - dot(visibility.weights, unpack_shades(texels, index % 4u));
}
