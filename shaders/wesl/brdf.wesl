// The reflectance model of the glTF 2.0 specification, appendix B.

const PI = 3.14159265;
// A dielectric's reflectance at normal incidence.
const DIELECTRIC_F0 = 0.04;

// A point to be lit.
struct Point {
    normal: vec3f,
    to_eye: vec3f,
    base: vec3f,
    metallic: f32,
    roughness: f32,
}

// The share of the surrounding light that the specular lobe reflects is `f0 * scale + bias`.
struct AlbedoCurve {
    scale: f32,
    bias: f32,
}

fn fifth_power(x: f32) -> f32 {
    let square = x * x;
    return square * square * x;
}

// The radiance that a point sends towards the eye, for an illuminance of one.
fn reflected(p: Point, to_light: vec3f) -> vec3f {
    let n_dot_l = saturate(dot(p.normal, to_light));
    let n_dot_v = clamp(abs(dot(p.normal, p.to_eye)), 1e-4, 1.0);
    let sum = to_light + p.to_eye;
    let halfway = sum * inverseSqrt(max(dot(sum, sum), 1e-12));
    let n_dot_h = saturate(dot(p.normal, halfway));
    // A perfect mirror would show a point light in no pixel at all.
    let alpha = max(p.roughness * p.roughness, 0.002);
    let alpha2 = alpha * alpha;
    let spread = (1.0 - n_dot_h * n_dot_h) + n_dot_h * n_dot_h * alpha2;
    let masking = n_dot_l * sqrt(n_dot_v * n_dot_v * (1.0 - alpha2) + alpha2)
        + n_dot_v * sqrt(n_dot_l * n_dot_l * (1.0 - alpha2) + alpha2);
    let specular = vec3f(0.5 * alpha2 / (spread * spread * masking));
    let grazing = fifth_power(1.0 - saturate(dot(p.to_eye, halfway)));
    let dielectric = mix(p.base, specular, mix(DIELECTRIC_F0, 1.0, grazing));
    let metal = specular * mix(p.base, vec3f(1.0), grazing);
    return mix(dielectric, metal, p.metallic) * (n_dot_l * (1.0 / PI));
}

// Karis's fit ("Physically Based Shading on Mobile", 2014).
fn albedo_curve(roughness: f32, n_dot_v: f32) -> AlbedoCurve {
    let r = roughness * vec4f(-1.0, -0.0275, -0.572, 0.022) + vec4f(1.0, 0.0425, 1.04, -0.04);
    let square = (1.0 - n_dot_v) * (1.0 - n_dot_v);
    let grazing = 1.04 * (min(r.x * r.x, square * square * square) * r.x + r.y);
    return AlbedoCurve(r.z - grazing, r.w + grazing);
}

fn dielectric_albedo(curve: AlbedoCurve) -> f32 {
    return DIELECTRIC_F0 * curve.scale + curve.bias;
}

// What single scattering loses on rough metal is scattered again, so that white stays white.
fn metal_albedo(curve: AlbedoCurve, f0: vec3f) -> vec3f {
    return saturate((f0 * curve.scale + curve.bias) * (f0 * (1.0 / (curve.scale + curve.bias) - 1.0) + 1.0));
}
