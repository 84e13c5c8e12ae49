// Composites the distance field: a workgroup for each brick, an invocation for each cell. `composite.rs` is the twin.
//
// A cell's search is cut into rounds, one a dispatch, since drivers end long shaders: lavapipe 22 does so silently,
// after 65,535 turns of all loops together.

import package::field_sample::BAND;
import package::field_triangle::{crossing, squared_distance_to_triangle};

// Each is one node, with up to four triangles.
override STEPS_A_ROUND: u32;

struct Node {
    center: vec3f,
    skip: u32,
    half_size: vec3f,
    // The first triangle times eight, plus their number.
    leaf: u32,
}

struct Placement {
    x_axis: vec3f,
    first_node: u32,
    y_axis: vec3f,
    node_count: u32,
    z_axis: vec3f,
    first_triangle: u32,
    origin_cell: vec3i,
    // Makes a winding number positive inside. Zero if there is no inside.
    orientation: i32,
    origin_fraction: vec3f,
    slack: f32,
}

struct Brick {
    corner: vec3i,
    first_binned: u32,
    texel: vec3u,
    end_binned: u32,
    wanted: vec2u,
    first_slice: u32,
    steps: u32,
}

// How far a cell's search has come. All zeros is its start.
struct Search {
    // Which of the brick's placements, and which of its nodes.
    instance: u32,
    node: u32,
    // A solid is walked first for the winding number and then for the distance.
    knows_winding: u32,
    winding: i32,
    // Squared distances: to the nearest surface, and to the surface of what the cell is deepest in.
    nearest: f32,
    depth: f32,
}

@group(0) @binding(0) var<storage> nodes: array<Node>;
@group(0) @binding(1) var<storage> corners: array<array<f32, 3>>;
@group(0) @binding(2) var<storage> placements: array<Placement>;
@group(0) @binding(3) var<storage> bricks: array<Brick>;
@group(0) @binding(4) var<storage> binned: array<u32>;
@group(0) @binding(5) var<storage, read_write> searches: array<Search>;
@group(0) @binding(6) var cells: texture_storage_3d<r32float, write>;

@compute @workgroup_size(4, 4, 4)
fn compute_main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(local_invocation_id) cell: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let brick = bricks[group.x];
    if ((select(brick.wanted.x, brick.wanted.y, lane >= 32u) >> (lane % 32u)) & 1u) == 0u {
        return;
    }
    var search = searches[group.x * 64u + lane];
    if search.instance == 0u && search.node == 0u && search.knows_winding == 0u {
        search.nearest = BAND * BAND;
    }
    for (var step = 0u; step < STEPS_A_ROUND && brick.first_binned + search.instance < brick.end_binned; step++) {
        search = advance(search, placements[binned[brick.first_binned + search.instance]], brick.corner, vec3f(cell));
    }
    searches[group.x * 64u + lane] = search;
    store(brick, cell, sqrt(search.nearest) - sqrt(search.depth));
}

// One step of a search.
fn advance(from_search: Search, placement: Placement, corner: vec3i, cell: vec3f) -> Search {
    var search = from_search;
    let counting = placement.orientation != 0 && search.knows_winding == 0u;
    if search.node == placement.node_count {
        return finish_walk(search, placement.orientation, counting);
    }
    let linear = mat3x3f(placement.x_axis, placement.y_axis, placement.z_axis);
    let translation = vec3f(placement.origin_cell - corner) + placement.origin_fraction;
    let node = nodes[placement.first_node + search.node];
    let half_size = mat3x3f(abs(linear[0]), abs(linear[1]), abs(linear[2])) * node.half_size + placement.slack;
    let offset = cell - (linear * node.center + translation);
    let gap = max(abs(offset) - half_size, vec3f(0.0));
    // The ray matters only from within the root's box, and there meets the boxes that are not behind the cell.
    let on_ray = gap.y + gap.z == 0.0 && (gap.x == 0.0 || (offset.x < 0.0 && search.node > 0u));
    if !select(dot(gap, gap) < search.nearest, on_ray, counting) {
        search.node = node.skip;
        return search;
    }
    for (var i = 0u; i < (node.leaf & 7u); i++) {
        let first = 3u * (placement.first_triangle + (node.leaf >> 3u) + i);
        let a = linear * local_corner(first) + translation;
        let b = linear * local_corner(first + 1u) + translation;
        let c = linear * local_corner(first + 2u) + translation;
        if counting {
            search.winding += crossing(cell, a, b, c);
        } else {
            let distance = squared_distance_to_triangle(cell, a, b, c);
            search.nearest = select(search.nearest, distance, distance < search.nearest);
        }
    }
    search.node++;
    return search;
}

// While a cell is inside the current instance, `nearest` is its distance to that instance alone. Afterwards it is
// zero, which no box is nearer than.
fn finish_walk(search: Search, orientation: i32, counting: bool) -> Search {
    let inside = search.winding * orientation > 0;
    if counting {
        let nearest = select(search.nearest, BAND * BAND, inside);
        return Search(search.instance, 0u, 1u, search.winding, nearest, search.depth);
    }
    let depth = max(search.depth, select(0.0, search.nearest, inside));
    return Search(search.instance + 1u, 0u, 0u, 0, select(search.nearest, 0.0, inside), depth);
}

fn local_corner(index: u32) -> vec3f {
    let corner = corners[index];
    return vec3f(corner[0], corner[1], corner[2]);
}

fn store(brick: Brick, cell: vec3u, distance: f32) {
    let resolution = textureDimensions(cells).x;
    let texel = (brick.texel + cell) % resolution;
    textureStore(cells, texel + vec3u(0u, 0u, brick.first_slice), vec4f(distance));
    if texel.z == 0u {
        textureStore(cells, vec3u(texel.xy, brick.first_slice + resolution), vec4f(distance));
    }
}
