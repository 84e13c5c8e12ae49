// Shows the environment wherever nothing opaque was drawn.

import package::display::{displayed, stored};
import package::environment::backdrop;
import package::frame::frame;

struct Varyings {
    @builtin(position) pixel: vec4f,
    @location(0) ray: vec3f,
}

// One triangle covers the screen, at the depth that the pass was cleared to.
@vertex
fn vertex_main(@builtin(vertex_index) index: u32) -> Varyings {
    let clip = vec2f(vec2u(index & 1u, index >> 1u)) * 4.0 - 1.0;
    @if(ORTHOGRAPHIC) let farthest = 1.0;
    @else let farthest = 0.0;
    return Varyings(vec4f(clip, farthest, 1.0), frame.ray_from_clip * vec3f(clip, 1.0));
}

@fragment
fn fragment_main(in: Varyings) -> @location(0) vec4f {
    return vec4f(stored(displayed(backdrop(normalize(in.ray)))), 1.0);
}
