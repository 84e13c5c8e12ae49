// The camera and the lights, as the passes that trace the field see them. Positions are relative to the eye.

struct TraceView {
    // The point at a depth behind a texel of the target is `origin + direction * depth`.
    origin_from_texel: mat3x3f,
    direction_from_texel: mat3x3f,
    to_sun: vec3f,
    ambient_radius: f32,
    // The opacities of the three grades of glass. A grade that the world lacks has 0.
    glass_opacities: vec3f,
    // How many of `lights` are in use.
    light_count: u32,
    // The direction to a light and 0, or its position and its range.
    lights: array<vec4f, 256>,
}

@group(1) @binding(0) var<uniform> view: TraceView;

struct Ray {
    origin: vec3f,
    // The direction is scaled to be one metre long along the view axis.
    direction: vec3f,
}

fn ray_through(texel: vec2f) -> Ray {
    return Ray(view.origin_from_texel * vec3f(texel, 1.0), view.direction_from_texel * vec3f(texel, 1.0));
}

struct Fragment {
    @builtin(position) texel: vec4f,
    @location(0) @interpolate(flat) instance: u32,
}

// A corner of a triangle that covers the target.
fn cover(vertex: u32, instance: u32) -> Fragment {
    return Fragment(vec4f(vec2f(vec2u(vertex & 1u, vertex >> 1u)) * 4.0 - 1.0, 0.0, 1.0), instance);
}
