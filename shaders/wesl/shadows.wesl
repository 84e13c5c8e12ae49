// Looks a pixel up in the pages of a light's sharp shadows, and notes which pages it reads.
//
// Each of the four samples round the pixel holds the plane of what the light meets first there. It hides the pixel if:
// - the pixel is behind that plane, which spares a lit floor the wall beside it;
// - the sample is above the pixel's own plane, which spares the top of a box its lit side;
// - and the plane is not the pixel's own, as another level of detail has it.
// A sample that is high above needs only the last two, so that a plane which is edge on to the light hides what it should.

import package::frame::{frame, towards_eye, unit, view_depth};

// A pixel is moved this share of its size towards the eye. That is clear of every surface that the eye sees.
const PULL = 0.25;
// The cosine of the widest angle between planes that may be one surface.
const PARALLEL = 0.7;
// A sample counts as low up to `LOW` texels high, and its plane touches the pixel within `CONTACT` texels.
const LOW = 8.0;
const CONTACT = 1.5;
// A page follows the slant of a surface to the eye and to the light, down to these cosines.
const FORESHORTENED = 1.0 / 4.0;
const GRAZING = 1.0 / 16.0;

// These constants match those in `oriel_render::shadow`.
const TEXELS = 64.0;
const SAMPLES = 65u;
const FINEST_LAMP_LEVEL = 12;
const METRE_LEVEL = 64;
const EYE_PAGE = 2048;
const NO_SHADOW = 1048576u;
// These constants match those in `shadow_pages.rs`.
const TABLE_BITS = 17u;
const MISSING_BITS = 21u;

struct ShadowSource {
    place: vec3f,
    coarseness: f32,
    across: vec4f,
    down: vec4f,
    eye: vec4f,
}

// An entry is made of whole vectors, since each load is a loop in a software driver's code.
struct PageEntry {
    // One more than its light's slot, or 0 in an empty entry; its key; and its first tint, which is 0 without glass.
    name: vec4u,
    // The opaque layer and the glass each have the index of their first plane and that of their first samples. The
    // latter is 0 if the layer has one plane.
    layers: vec4u,
    shift: vec4f,
    // All is dark behind this plane.
    umbra: vec4f,
}

struct Requests {
    count: atomic<u32>,
    table_mask: u32,
    // Each page that was read or missed is listed once.
    pages: array<vec2u>,
}

// Each sample holds the `tagged_depth` that the solid triangle which wins it has at the pixel's centre.
@group(0) @binding(8) var solid_depth: texture_multisampled_2d<f32>;
@group(3) @binding(0) var<storage> shadow_sources: array<ShadowSource>;
@group(3) @binding(1) var<storage> page_table: array<PageEntry>;
@group(3) @binding(2) var<storage> page_words: array<u32>;
// This is the same buffer as `page_words`, read as planes.
@group(3) @binding(3) var<storage> page_planes: array<vec4f>;
@group(3) @binding(4) var<storage, read_write> requests: Requests;
// A bit for each entry of the table, and then one for each hash of a page that is missing.
@group(3) @binding(5) var<storage, read_write> requested: array<atomic<u32>>;

// A point that shadows fall on.
struct Receiver {
    position: vec3f,
    // The triangle's own, on the eye's side.
    normal: vec3f,
    to_eye: vec3f,
    pixel: f32,
    surface_normal: vec3f,
    // The area of the surface that a page would cover, with a texel to each pixel.
    page_area: f32,
}

struct Location {
    key: u32,
    // The position, in texels from the corner of the page.
    at: vec2f,
    texel: f32,
    // The directions in which the page's columns and rows count.
    right: vec3f,
    below: vec3f,
    to_light: vec3f,
}

fn sample_offset(sample: u32) -> vec2f {
    var offsets = array(vec2f(-0.125, -0.375), vec2f(0.375, -0.125), vec2f(-0.375, 0.125), vec2f(0.125, 0.375));
    return offsets[sample];
}

// A point of a pixel's surface that the eye sees. Where that runs into a wall, the pixel's centre may lie beyond it.
// The sample mask is not read, since wgpu 31 declares it in SPIR-V that is not valid. A centroid will not serve either:
// Mesa 22.3 gets its perspective wrong, and on SwiftShader it lets light through walls.
fn seen_point(pixel: vec4f, position: vec3f, tag: u32) -> vec3f {
    let depth = view_depth(pixel, position);
    var won = 0u;
    var farthest = -3e38;
    for (var n = 0u; n < 4u; n++) {
        let winner = textureLoad(solid_depth, vec2u(pixel.xy), n).x;
        won |= u32(abs(winner - depth) <= 1e-4 * abs(depth) && (bitcast<u32>(winner) & 255u) == tag) << n;
        farthest = max(farthest, winner);
    }
    let offset = select(sample_offset(firstTrailingBit(won) & 3u), vec2f(0.0), won == 15u);
    @if(ORTHOGRAPHIC) let center = vec4f(position, 1.0);
    @else let center = vec4f(position, 1.0) / dot(position, frame.forward);
    let moved = center + dpdx(center) * offset.x + dpdy(center) * offset.y;
    // Glass wins no sample, so it is held in front of what does.
    let back = towards_eye(position);
    let in_front = position - back * (max(depth - farthest, 0.0) / dot(back, frame.forward));
    return select(moved.xyz / moved.w, in_front, won == 0u);
}

// `inside` is `position`, or a point of the same pixel. It takes derivatives, so control flow must be uniform.
fn shadow_receiver(position: vec3f, inside: vec3f, surface_normal: vec3f) -> Receiver {
    let to_eye = unit(towards_eye(position));
    @if(TRIANGLES) let normal = unit(cross(dpdy(position), dpdx(position)));
    @else let normal = to_eye;
    @if(ORTHOGRAPHIC) let pixel = frame.pixel_size;
    @else let pixel = frame.pixel_size * dot(inside, frame.forward);
    let page_area = pixel * pixel * (TEXELS * TEXELS) / max(abs(dot(surface_normal, to_eye)), FORESHORTENED);
    return Receiver(inside + to_eye * (PULL * pixel), normal, to_eye, pixel, surface_normal, page_area);
}

// The share of each colour that reaches a point. A page that is missing hides nothing, and the frame is drawn again.
fn passed(receiver: Receiver, slot: u32) -> vec3f {
    if slot == NO_SHADOW {
        return vec3f(1.0);
    }
    let source = shadow_sources[slot];
    var location: Location;
    if any(source.across != vec4f(0.0)) {
        location = in_sunlight(receiver, source);
    } else {
        location = in_lamplight(receiver, source);
    }
    let place = find_page(slot + 1u, location.key);
    let name = page_table[place].name;
    let layers = page_table[place].layers;
    let position = receiver.position + page_table[place].shift.xyz;
    let umbra = page_table[place].umbra;
    if dot(position, umbra.xyz) < umbra.w {
        return vec3f(0.0);
    }
    var share = vec3f(1.0);
    for (var layer = 0u; layer < min(name.x, 1u) + min(name.z, 1u); layer++) {
        let lost = hidden(receiver, location, position, select(layers.xy, layers.zw, layer == 1u));
        if layer == 0u {
            share -= lost;
        } else if lost > 0.0 {
            share *= tint(name.z, location.at);
        }
    }
    return share;
}

fn in_lamplight(receiver: Receiver, source: ShadowSource) -> Location {
    let offset = receiver.position - source.place;
    let size = abs(offset);
    let depth = max(max(max(size.x, size.y), size.z), 1e-30);
    let on_x = size.x >= depth;
    let on_y = !on_x && size.y >= size.z;
    let axis = select(select(2, 1, on_y), 0, on_x);
    let right = select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 1.0, 0.0), on_x);
    let below = select(vec3f(0.0, 0.0, 1.0), vec3f(0.0, 1.0, 0.0), axis == 2);
    let to_face = 0.5 / depth;
    let slant = max(abs(dot(receiver.surface_normal, offset)) * 2.0 * to_face, GRAZING);
    let share_of_face = (receiver.page_area * source.coarseness) * (slant * to_face * to_face);
    let level = clamp(-(exponent(share_of_face) >> 1u), 0, FINEST_LAMP_LEVEL);
    let on_face = clamp(vec2f(dot(offset, right), dot(offset, below)) * to_face + 0.5, vec2f(0.0), vec2f(0.9999999));
    let pages = on_face * power_of_two(level);
    let face = 2 * axis + i32(offset[axis] < 0.0);
    let texel = depth * (2.0 / TEXELS) * power_of_two(-level);
    return Location(page_key(16 * face + level, pages, 0), within_page(pages), texel, right, below, unit(-offset));
}

fn in_sunlight(receiver: Receiver, source: ShadowSource) -> Location {
    let across = vec2f(dot(receiver.position, source.across.xyz), dot(receiver.position, source.down.xyz));
    // Pages grow where a key could not count that far from the eye.
    let least_side = max(abs(across.x), abs(across.y)) * (4.0 / f32(EYE_PAGE));
    let area = receiver.page_area * source.coarseness * max(abs(dot(receiver.surface_normal, source.place)), GRAZING);
    let level = clamp(exponent(max(area, least_side * least_side)) >> 1u, -60, 60);
    let scale = power_of_two(-level);
    let last = vec2f(f32(EYE_PAGE - 1));
    let pages = clamp((across + source.eye.zw) * scale + fract(source.eye.xy * scale), -last, last);
    let key = page_key(level + METRE_LEVEL, pages, EYE_PAGE);
    return Location(key, within_page(pages), power_of_two(level) / TEXELS, source.across.xyz, source.down.xyz, source.place);
}

fn page_key(level: i32, pages: vec2f, first: i32) -> u32 {
    let page = vec2u(vec2i(floor(pages)) + first);
    return (u32(level) << 24u) | (page.x << 12u) | page.y;
}

fn within_page(pages: vec2f) -> vec2f {
    return min(fract(pages), vec2f(0.9999999)) * TEXELS;
}

fn exponent(x: f32) -> i32 {
    return (bitcast<i32>(x) >> 23u) - 127;
}

fn power_of_two(power: i32) -> f32 {
    return bitcast<f32>((power + 127) << 23u);
}

// The page's place in the table, or that of an empty entry.
fn find_page(light: u32, key: u32) -> u32 {
    let mixed = (key ^ (light * 0x01234567u)) * 0x9e3779b9u;
    let mask = requests.table_mask;
    var place = (mixed ^ (mixed >> 15u)) & mask;
    var name: vec2u;
    loop {
        name = page_table[place].name.xy;
        if name.x == 0u || all(name == vec2u(light, key)) {
            break;
        }
        place = (place + 1u) & mask;
    }
    let bit = select(place, (1u << TABLE_BITS) + (mixed >> (32u - MISSING_BITS)), name.x == 0u);
    let flag = 1u << (bit & 31u);
    // Most pixels find the bit set, and a load does not hold the others up.
    if (atomicLoad(&requested[bit >> 5u]) & flag) == 0u && (atomicOr(&requested[bit >> 5u], flag) & flag) == 0u {
        let number = atomicAdd(&requests.count, 1u);
        if number < arrayLength(&requests.pages) {
            requests.pages[number] = vec2u(light - 1u, key);
        }
    }
    return place;
}

// The share of the light that a layer hides. `position` is relative to the page's origin.
fn hidden(receiver: Receiver, location: Location, position: vec3f, layer: vec2u) -> f32 {
    var places = vec4u(0u);
    if layer.y != 0u {
        let corner = vec2u(location.at);
        for (var n = 0u; n < 4u; n++) {
            let index = (corner.y + (n >> 1u)) * SAMPLES + corner.x + (n & 1u);
            places[n] = (page_words[layer.y + (index >> 1u)] >> (16u * (index & 1u))) & 0xffffu;
        }
    }
    var normal = receiver.normal;
    @if(TRANSMISSION || DIFFUSE_TRANSMISSION) { normal *= select(-1.0, 1.0, dot(normal, location.to_light) >= 0.0); }
    let cosine = dot(normal, location.to_light);
    // A smooth surface is lit a little past where its triangles turn from the light.
    let is_turned = cosine <= 0.0;
    let is_one = all(places == places.xxxx);
    let lift = PULL * receiver.pixel * dot(normal, receiver.to_eye);
    let slack = 1.25 * location.texel + (1.25 * frame.pixel_error + PULL) * receiver.pixel;
    var share = 0.0;
    for (var n = 0u; n < select(4u, 1u, is_one); n++) {
        let plane = page_planes[layer.x + places[n]];
        let behind = plane.w - dot(position, plane.xyz);
        let to_sample = vec2f(vec2u(n & 1u, n >> 1u)) - fract(location.at);
        let step = (location.right * to_sample.x + location.below * to_sample.y) * location.texel;
        // The sample's height over the pixel's plane, times the slant.
        let slant = dot(plane.xyz, location.to_light);
        let height = (behind - dot(plane.xyz, step)) * cosine + (lift + dot(normal, step)) * slant;
        let is_low = height < LOW * location.texel * slant;
        let is_own = dot(normal, plane.xyz) > PARALLEL && (behind < slack || is_turned);
        if !is_own && select(height > 0.0 && (behind > 0.0 || !is_low), behind > 0.0, is_one || is_turned) {
            // Where a wall meets the floor, a soft edge would let light into a sealed room.
            if is_one || (behind > 0.0 && behind * cosine < CONTACT * location.texel) {
                return 1.0;
            }
            share += (1.0 - abs(to_sample.x)) * (1.0 - abs(to_sample.y));
        }
    }
    return min(share, 1.0);
}

fn tint(first: u32, at: vec2f) -> vec3f {
    var sum = vec3f(0.0);
    for (var n = 0u; n < 4u; n++) {
        let corner = vec2u(at) + vec2u(n & 1u, n >> 1u);
        let fields = (vec3u(page_words[first + corner.y * SAMPLES + corner.x]) >> vec3u(0u, 10u, 20u)) & vec3u(1023u);
        let shares = 1.0 - abs(vec2f(corner) - at);
        sum += vec3f(fields) * (shares.x * shares.y);
    }
    return sum / 1023.0;
}
