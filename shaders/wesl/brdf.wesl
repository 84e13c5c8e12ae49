// The reflectance model of the glTF 2.0 specification, appendix B.

const PI = 3.14159265;

// A point to be lit.
struct Point {
    position: vec3f,
    normal: vec3f,
    to_eye: vec3f,
    n_dot_v: f32,
    diffuse: vec3f,
    // Reflectance at normal incidence.
    f0: vec3f,
    roughness: f32,
}

fn lit_point(position: vec3f, normal: vec3f, to_eye: vec3f, base: vec3f, metallic: f32, roughness: f32) -> Point {
    @if(METAL) let diffuse = base * (1.0 - metallic);
    @else let diffuse = base;
    @if(METAL) let f0 = mix(vec3f(0.04), base, metallic);
    @else let f0 = vec3f(0.04);
    return Point(position, normal, to_eye, clamp(abs(dot(normal, to_eye)), 1e-4, 1.0), diffuse, f0, roughness);
}

fn fifth_power(x: f32) -> f32 {
    let square = x * x;
    return square * square * x;
}

// The radiance towards the eye for unit illuminance from `to_light`.
fn reflected(p: Point, to_light: vec3f) -> vec3f {
    let n_dot_l = saturate(dot(p.normal, to_light));
    let sum = to_light + p.to_eye;
    let halfway = sum * inverseSqrt(max(dot(sum, sum), 1e-12));
    let n_dot_h = saturate(dot(p.normal, halfway));
    // A perfect mirror would show a point light in no pixel at all.
    let alpha = max(p.roughness * p.roughness, 0.002);
    let alpha2 = alpha * alpha;
    let spread = (1.0 - n_dot_h * n_dot_h) + n_dot_h * n_dot_h * alpha2;
    let masking = n_dot_l * sqrt(p.n_dot_v * p.n_dot_v * (1.0 - alpha2) + alpha2)
        + p.n_dot_v * sqrt(n_dot_l * n_dot_l * (1.0 - alpha2) + alpha2);
    let specular = 0.5 * alpha2 / (spread * spread * masking);
    let fresnel = mix(p.f0, vec3f(1.0), fifth_power(1.0 - saturate(dot(p.to_eye, halfway))));
    return mix(p.diffuse, vec3f(specular), fresnel) * (n_dot_l / PI);
}

// The share of the surrounding light that the specular lobe reflects. Single scattering is Karis's fit ("Physically
// Based Shading on Mobile", 2014); what that loses on rough metal is scattered again, so that white stays white.
fn specular_albedo(p: Point) -> vec3f {
    let r = p.roughness * vec4f(-1.0, -0.0275, -0.572, 0.022) + vec4f(1.0, 0.0425, 1.04, -0.04);
    let grazing = min(r.x * r.x, fifth_power(1.0 - p.n_dot_v) * (1.0 - p.n_dot_v)) * r.x + r.y;
    let scale_bias = vec2f(-1.04, 1.04) * grazing + r.zw;
    let single = p.f0 * scale_bias.x + scale_bias.y;
    @if(METAL) return saturate(single * (1.0 + p.f0 * (1.0 / (r.z + r.w) - 1.0)));
    @else return single;
}
