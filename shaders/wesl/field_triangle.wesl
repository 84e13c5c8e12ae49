// One cell against one triangle, in cells from the brick's corner. `lanes.rs` is the twin, and explains the method.

const TINY = 1e-12;

// The triangle may be a line or a point.
fn squared_distance_to_triangle(cell: vec3f, a: vec3f, b: vec3f, c: vec3f) -> f32 {
    let lengths = vec3f(dot(b - a, b - a), dot(c - b, c - b), dot(a - c, a - c));
    var corners = mat3x3f(c, a, b);
    if lengths.x >= lengths.y && lengths.x >= lengths.z {
        corners = mat3x3f(a, b, c);
    } else if lengths.y >= lengths.z {
        corners = mat3x3f(b, c, a);
    }
    let base = corners[1] - corners[0];
    let side = corners[2] - corners[0];
    let along = unit_or(base, vec3f(1.0, 0.0, 0.0));
    let any_up = normalize(cross(along, select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 1.0, 0.0), abs(along.x) > 0.7)));
    let up = unit_or(cross(cross(along, side), along), any_up);

    let p = (cell - corners[0]) * mat3x3f(along, up, cross(along, up));
    let end = vec2f(dot(base, along), 0.0);
    let left = vec2f(dot(side, along), max(dot(side, up), 0.0));
    let right = left - end;
    let past_end = p.xy - end;
    let beside_base = max(max(-p.x, past_end.x), 0.0);
    let past_sides = p.y * left.x > p.x * left.y || p.y * right.x < past_end.x * right.y;
    let outside = past_sides || beside_base > 0.0 || p.y > left.y;
    let above = select(0.0, min(to_edge(p.xy, left), to_edge(past_end, right)), outside);
    return select(above, beside_base * beside_base + p.y * p.y, p.y <= 0.0) + p.z * p.z;
}

fn unit_or(v: vec3f, fallback: vec3f) -> vec3f {
    return select(fallback, v / sqrt(max(dot(v, v), TINY)), dot(v, v) > TINY);
}

fn to_edge(p: vec2f, edge: vec2f) -> f32 {
    let offset = p - edge * saturate(dot(p, edge) / max(dot(edge, edge), TINY));
    return dot(offset, offset);
}

// 1 if the cell's ray along +x leaves through the triangle, -1 if it enters, and otherwise 0.
fn crossing(cell: vec3f, a: vec3f, b: vec3f, c: vec3f) -> i32 {
    let turns = turn(cell.yz, a.yz, b.yz) + turn(cell.yz, b.yz, c.yz) + turn(cell.yz, c.yz, a.yz);
    let normal = cross(b - a, c - a);
    let on_plane = a.x - dot(normal.yz, cell.yz - a.yz) / select(normal.x, TINY, normal.x == 0.0);
    return select(0, turns, cell.x < clamp(on_plane, min(a.x, min(b.x, c.x)), max(a.x, max(b.x, c.x))));
}

fn turn(p: vec2f, start: vec2f, end: vec2f) -> i32 {
    let rises = start.y < end.y;
    let low = select(end, start, rises);
    let high = select(start, end, rises);
    let is_left = (high.x - low.x) * (p.y - low.y) > (p.x - low.x) * (high.y - low.y);
    return select(0, select(-1, 1, rises), low.y <= p.y && p.y < high.y && is_left);
}
