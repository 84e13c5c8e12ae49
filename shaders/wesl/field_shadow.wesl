// Soft shadows, from how closely a ray passes by things (after Quilez, "Soft shadows in raymarched SDFs").
//
// The field cannot tell a ray that grazes a surface from one that crosses it. So a ray is held clear of the surface
// that it starts on, and of a wall that it is leaving, until it is clear of them by itself.

import package::field_sample::{
    SURFACE, along_surface, field_cell_size, field_distance, field_level, is_in_field, tetrahedron,
};

const MOST_STEPS = 256u;
// How far a ray is held from the surfaces that it is leaving, in cells.
const CLEARANCE = 1.0;
// Beside a thin wall the field reads up to half a cell too much, so a ray is moved farther than it seems to need.
const OVERSHOOT = 2.2;
// The penumbra widens by this much for each metre, between these widths in cells.
const SPREAD = 0.04;
const NARROWEST = 0.4;
const WIDEST = 1.0;

// A point that shadows fall on.
struct Receiver {
    position: vec3f,
    normal: vec3f,
    // The direction and the distance, along the surface, that take it clear of a wall beside it.
    escape: vec3f,
    crowding: f32,
    // Falls to zero at the edge of the field, so that shadows do not end in a line.
    strength: f32,
}

fn receiver(position: vec3f, normal: vec3f, to_eye: vec3f) -> Receiver {
    let level = field_level(position, 0.0, 2.0 * CLEARANCE);
    let cell = level.cell_size;
    let lifted = position + normal * CLEARANCE * cell;
    let crowding = clamp(CLEARANCE * cell - field_distance(lifted, level.index), 0.0, 0.7 * cell);
    // Within a cell of a thin wall the field does not show which side a point is on, but a wider ring does.
    let ring = lifted + (0.4 * normal + 0.3 * to_eye) * cell;
    var away = vec3f(0.0);
    for (var i = 0u; i < 4u; i++) {
        let offset = along_surface(tetrahedron(i), normal);
        away += offset * field_distance(ring + offset * cell, level.index);
    }
    let escape = away / max(length(away), 0.05 * cell);
    // A way out that leads away from the eye may lead through the wall.
    let trust = smoothstep(-0.7, -0.3, dot(escape, to_eye));
    let strength = select(1.0 - level.blend, 1.0, is_in_field(level.index + 1u));
    return Receiver(position, normal, escape, OVERSHOOT * crowding * trust, strength);
}

// How much of a light that is `far` metres away reaches a point. Nothing outside the field casts a shadow.
fn shadow(point: Receiver, to_light: vec3f, far: f32) -> f32 {
    let facing = dot(point.normal, to_light);
    let leaving = dot(point.escape, to_light);
    let crowding = point.crowding * smoothstep(-0.9, -0.2, leaving);
    var visibility = f32(facing > 0.0);
    var t = 0.0;
    // In the open a coarser level allows longer steps.
    var coarse = 0u;
    for (var i = 0u; i < MOST_STEPS && visibility > 0.0; i++) {
        let on_ray = point.position + to_light * t + point.escape * max(crowding - t * max(leaving, 0.2), 0.0);
        let level = field_level(on_ray, 0.0, 2.0 * CLEARANCE);
        let cell = level.cell_size;
        // Stopping short keeps a lamp's own housing from putting it out.
        if !is_in_field(level.index) || t > far - 2.0 * cell {
            break;
        }
        let height = max(t * facing, CLEARANCE * cell);
        let index = max(level.index, coarse);
        let distance = field_distance(on_ray + point.normal * (height - t * facing), index);
        let width = min(clamp(SPREAD * t, NARROWEST * cell, WIDEST * cell), height - SURFACE * cell);
        visibility = min(visibility, (distance - SURFACE * cell) / width);
        let cells = distance / field_cell_size(index);
        coarse = select(select(0u, index, cells > 2.0), index + 1u, cells > 4.0 && is_in_field(index + 1u));
        t += max(0.3 * cell, distance - width - 0.25 * field_cell_size(index));
    }
    return f32(facing > 0.0) * (1.0 - point.strength * (1.0 - smoothstep(0.0, 1.0, visibility)));
}
