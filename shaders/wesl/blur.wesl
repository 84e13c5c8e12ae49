// Makes one mip level of the picture behind glass. It is filtered with a tent, since a box would show its edges.

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var source_sampler: sampler;

struct Varyings {
    @builtin(position) pixel: vec4f,
    @location(0) uv: vec2f,
}

// One triangle covers the screen.
@vertex
fn vertex_main(@builtin(vertex_index) index: u32) -> Varyings {
    let uv = vec2f(vec2u(index & 1u, index >> 1u)) * 2.0;
    return Varyings(vec4f(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, 0.0, 1.0), uv);
}

@fragment
fn fragment_main(in: Varyings) -> @location(0) vec4f {
    let reach = 0.75 / vec2f(textureDimensions(source));
    var sum = vec4f(0.0);
    for (var n = 0u; n < 4u; n++) {
        let corner = vec2f(vec2u(n & 1u, n >> 1u)) * 2.0 - 1.0;
        sum += textureSampleLevel(source, source_sampler, in.uv + corner * reach, 0.0);
    }
    return 0.25 * sum;
}
