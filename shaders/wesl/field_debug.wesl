// Shows the distance field itself, by sphere tracing it from the camera. Each level has its own tint.

import package::field_sample::{
    SURFACE, clipmap, field_cell_size, field_distance, field_gradient, field_level, is_in_field,
};
import package::field_view::{Fragment, cover, ray_through};

const MOST_STEPS = 256u;
const BACKGROUND = vec3f(0.02, 0.025, 0.035);

@vertex
fn vertex_main(@builtin(vertex_index) vertex: u32) -> Fragment {
    return cover(vertex, 0u);
}

@fragment
fn fragment_main(in: Fragment) -> @location(0) vec4f {
    let ray = ray_through(in.texel.xy);
    let direction = normalize(ray.direction);
    var position = ray.origin + direction * distance_to_field(ray.origin, direction);
    var level = field_level(position, 0.0, 1.0).index;
    for (var i = 0u; i < MOST_STEPS && is_in_field(level); i++) {
        let cell_size = field_cell_size(level);
        let gap = field_distance(position, level) - SURFACE * cell_size;
        if gap < 0.005 * cell_size {
            break;
        }
        position += direction * max(gap, 0.02 * cell_size);
        level = field_level(position, 0.0, 1.0).index;
    }
    if !is_in_field(level) {
        return vec4f(BACKGROUND, 1.0);
    }
    let gradient = field_gradient(position, level, 0.5 * field_cell_size(level));
    let normal = gradient / max(length(gradient), 1e-6);
    let tint = 0.62 + 0.25 * cos(f32(level) * 1.3 + vec3f(0.0, 1.2, 2.8));
    return vec4f(tint * tint * (0.35 + 0.25 * normal.y + 0.6 * saturate(-dot(normal, direction))), 1.0);
}

// How far a ray goes until it is well within the coarsest level. For one that misses, that is somewhere outside.
fn distance_to_field(origin: vec3f, direction: vec3f) -> f32 {
    let half_width = (clipmap.reach - 1.5) * field_cell_size(clipmap.levels - 1u);
    let entries = ((clipmap.center - origin) * sign(direction) - half_width) / max(abs(direction), vec3f(1e-9));
    return max(max(entries.x, entries.y), max(entries.z, 0.0));
}
