// What is the same for every draw of a frame. Positions are relative to the eye, along the world's axes.

struct Frame {
    clip_from_relative: mat4x4f,
    forward: vec3f,
    exposure: f32,
    to_sun: vec3f,
    decal_bias: f32,
    sun_color: vec3f,
    environment_intensity: f32,
    // The direction through a point of clip space is `ray_from_clip * vec3(x, y, 1)`.
    ray_from_clip: mat3x3f,
    light_grid: LightGrid,
    // The cosine and the sine of the environment's rotation.
    environment_turn: vec4f,
    // A pixel's side at a depth of one metre, or at any depth when orthographic.
    pixel_size: f32,
    // How many pixels the surfaces that are drawn may be from the true ones.
    pixel_error: f32,
    blur_scale: f32,
    // Spherical harmonics of the irradiance over pi, with the basis functions' constants multiplied in.
    irradiance: array<vec4f, 9>,
}

struct LightGrid {
    columns: u32,
    rows: u32,
    slices: u32,
    tile_shift: u32,
    slice_start: f32,
    slice_scale: f32,
    // How many lights, from the first, reach every cell and are in no list.
    unbounded: u32,
    padding: u32,
}

@group(0) @binding(0) var<uniform> frame: Frame;

// Like `normalize`, but a zero vector stays zero.
fn unit(v: vec3f) -> vec3f {
    return v * inverseSqrt(max(dot(v, v), 1e-36));
}

// The depth in metres along the view axis. `pixel` is the fragment's position, whose w is one over that under
// perspective.
fn view_depth(pixel: vec4f, position: vec3f) -> f32 {
    @if(ORTHOGRAPHIC) return dot(position, frame.forward);
    @else return 1.0 / pixel.w;
}

// The direction to the eye, which is not normalised.
fn towards_eye(position: vec3f) -> vec3f {
    @if(ORTHOGRAPHIC) return -frame.forward;
    @else return -position;
}
