// The reflectance model of the glTF 2.0 specification, appendix B.

const PI = 3.14159265;
const DIELECTRIC_F0 = vec3f(0.04);

// A point to be lit.
struct Point {
    normal: vec3f,
    to_eye: vec3f,
    n_dot_v: f32,
    // Reflectance at normal incidence.
    f0: vec3f,
    roughness: f32,
}

// The radiance that a point sends towards the eye. `diffuse` is that of a white surface.
struct Reflection {
    diffuse: vec3f,
    specular: vec3f,
}

// The share of the surrounding light that the specular lobe reflects is `head_on + rise * min(cap, (1 - n.v)^6)`.
struct AlbedoCurve {
    head_on: vec3f,
    rise: vec3f,
    cap: f32,
}

// `towards_eye` may have any length.
fn lit_point(normal: vec3f, towards_eye: vec3f, f0: vec3f, roughness: f32) -> Point {
    let scale = inverseSqrt(max(dot(towards_eye, towards_eye), 1e-36));
    return Point(normal, towards_eye * scale, abs(dot(normal, towards_eye)) * scale, f0, roughness);
}

fn added(a: Reflection, b: Reflection) -> Reflection {
    return Reflection(a.diffuse + b.diffuse, a.specular + b.specular);
}

fn fifth_power(x: f32) -> f32 {
    let square = x * x;
    return square * square * x;
}

fn reflected(p: Point, to_light: vec3f, illuminance: vec3f) -> Reflection {
    let n_dot_l = saturate(dot(p.normal, to_light));
    let n_dot_v = clamp(p.n_dot_v, 1e-4, 1.0);
    let sum = to_light + p.to_eye;
    let halfway = sum * inverseSqrt(max(dot(sum, sum), 1e-12));
    let n_dot_h = saturate(dot(p.normal, halfway));
    // A perfect mirror would show a point light in no pixel at all.
    let alpha = max(p.roughness * p.roughness, 0.002);
    let alpha2 = alpha * alpha;
    let spread = (1.0 - n_dot_h * n_dot_h) + n_dot_h * n_dot_h * alpha2;
    let masking = n_dot_l * sqrt(n_dot_v * n_dot_v * (1.0 - alpha2) + alpha2)
        + n_dot_v * sqrt(n_dot_l * n_dot_l * (1.0 - alpha2) + alpha2);
    let specular = 0.5 * alpha2 / (spread * spread * masking);
    let fresnel = mix(p.f0, vec3f(1.0), fifth_power(1.0 - saturate(dot(p.to_eye, halfway))));
    let arriving = illuminance * (n_dot_l * (1.0 / PI));
    return Reflection((1.0 - fresnel) * arriving, fresnel * arriving * specular);
}

// Single scattering is Karis's fit ("Physically Based Shading on Mobile", 2014). What that loses on rough metal is
// scattered again, so that white stays white.
fn albedo_curve(f0: vec3f, roughness: f32) -> AlbedoCurve {
    let r = roughness * vec4f(-1.0, -0.0275, -0.572, 0.022) + vec4f(1.0, 0.0425, 1.04, -0.04);
    @if(METAL) let gain = 1.0 + f0 * (1.0 / (r.z + r.w) - 1.0);
    @else let gain = 1.0;
    let grazing = 1.04 * (1.0 - f0);
    return AlbedoCurve(gain * (f0 * r.z + r.w + grazing * r.y), gain * grazing * r.x, r.x * r.x);
}

fn specular_albedo(curve: AlbedoCurve, n_dot_v: f32) -> vec3f {
    let square = (1.0 - n_dot_v) * (1.0 - n_dot_v);
    let albedo = curve.head_on + curve.rise * min(curve.cap, square * square * square);
    @if(METAL) return saturate(albedo);
    @else return albedo;
}
