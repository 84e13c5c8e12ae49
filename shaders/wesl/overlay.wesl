// Debug lines.

import package::frame::frame;

struct Varyings {
    @builtin(position) pixel: vec4f,
    @location(0) color: vec4f,
}

@vertex
fn vertex_main(@location(0) position: vec3f, @location(1) color: vec4f) -> Varyings {
    // A little towards the eye, so that a line on a wall wins against the wall.
    @if(ORTHOGRAPHIC) let nudged = position - 0.002 * dot(position, frame.forward) * frame.forward;
    @else let nudged = position * 0.995;
    return Varyings(frame.clip_from_relative * vec4f(nudged, 1.0), color);
}

@fragment
fn fragment_main(in: Varyings) -> @location(0) vec4f {
    @if(HIDDEN) return vec4f(in.color.rgb, 0.2 * in.color.a);
    @else return in.color;
}
