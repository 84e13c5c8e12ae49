// The reflectance model of a material with glTF's extensions. One without any takes the shorter way of `brdf.wesl`.

import package::brdf::{PI, Point, albedo_curve, fifth_power, metal_albedo};
import package::environment::{diffuse_light, specular_light};
import package::frame::{frame, unit};
import package::iridescence::film_reflectance;
import package::material::{bent_normal, layer_texels, material, tangent_frame};
import package::sheen::{LEAST_SHEEN_ROUGHNESS, sheen_albedo, sheen_lobe};
import package::transmission::refracted;
import package::vertex::Varyings;

// What the extensions make of a point. A field is read only under its flag.
struct Layers {
    p: Point,
    // A dielectric's reflectance at normal incidence, and what all of its reflection is multiplied by.
    f0: vec3f,
    specular: f32,
    transmission: f32,
    // The thickness in metres, and the share of the light that is left after it.
    thickness: f32,
    attenuation: vec3f,
    diffuse_transmission: f32,
    diffuse_transmission_color: vec3f,
    // The share of the light that the coat reflects, which the layers under it lose.
    coat: f32,
    coat_roughness: f32,
    coat_normal: vec3f,
    sheen_color: vec3f,
    sheen_roughness: f32,
    iridescence: f32,
    dielectric_film: vec3f,
    metal_film: vec3f,
    anisotropy: f32,
    // The direction in which highlights stretch, and the one across it.
    along: vec3f,
    across: vec3f,
}

fn layers_at(in: Varyings, front: bool, surface_normal: vec3f, p: Point) -> Layers {
    let factors = material.layers;
    let texels = layer_texels(in);
    var layers: Layers;
    layers.p = p;
    @if(SPECULAR_GLOSSINESS) {
        layers.p.metallic = 0.0;
        layers.p.roughness = 1.0 - factors.glossiness * texels.specular_glossiness.a;
        layers.f0 = factors.f0 * texels.specular_glossiness.rgb;
    }
    @else { layers.f0 = min(factors.f0 * texels.specular.rgb, vec3f(1.0)); }
    layers.specular = factors.specular * texels.specular.a;
    layers.transmission = factors.transmission * texels.transmission;
    @if(VOLUME) { layers.thickness = factors.thickness * texels.thickness * in.scale; }
    layers.attenuation = exp2(layers.thickness * factors.absorption);
    layers.diffuse_transmission = factors.diffuse_transmission * texels.diffuse_transmission.a;
    layers.diffuse_transmission_color = factors.diffuse_transmission_color * texels.diffuse_transmission.rgb;
    @if(CLEARCOAT) {
        @if(CLEARCOAT_NORMAL_TEXTURE) {
            layers.coat_normal = bent_normal(in, surface_normal, front, texels.clearcoat_normal, factors.clearcoat_normal_scale);
        }
        @else { layers.coat_normal = surface_normal; }
        let grazing = fifth_power(1.0 - min(abs(dot(layers.coat_normal, p.to_eye)), 1.0));
        layers.coat = factors.clearcoat * texels.clearcoat.x * (0.04 + 0.96 * grazing);
        layers.coat_roughness = factors.clearcoat_roughness * texels.clearcoat.y;
    }
    layers.sheen_color = factors.sheen_color * texels.sheen.rgb;
    layers.sheen_roughness = max(factors.sheen_roughness * texels.sheen.a, LEAST_SHEEN_ROUGHNESS);
    @if(IRIDESCENCE) {
        let thickness = mix(factors.iridescence_thickness.x, factors.iridescence_thickness.y, texels.iridescence.y);
        let cosine = min(abs(dot(p.normal, p.to_eye)), 1.0);
        layers.iridescence = select(0.0, factors.iridescence * texels.iridescence.x, thickness > 0.0);
        layers.dielectric_film = film_reflectance(layers.f0 * layers.specular, factors.iridescence_ior, thickness, cosine);
        @if(METAL) { layers.metal_film = film_reflectance(p.base, factors.iridescence_ior, thickness, cosine); }
    }
    @if(ANISOTROPY) {
        let turn = factors.anisotropy_turn;
        let direction = mat2x2f(turn, vec2f(-turn.y, turn.x)) * (2.0 * texels.anisotropy.xy - 1.0);
        layers.across = unit(cross(p.normal, tangent_frame(in, surface_normal, front) * direction));
        layers.along = cross(layers.across, p.normal);
        // Without a direction there is no grain.
        layers.anisotropy = select(0.0, factors.anisotropy * texels.anisotropy.z, dot(layers.across, layers.across) > 0.5);
    }
    return layers;
}

// The radiance towards the eye from the environment, times `intensity`, and from what is behind glass.
fn layered_ambient(layers: Layers, position: vec3f, intensity: f32) -> vec3f {
    let p = layers.p;
    let n_dot_v = min(abs(dot(p.normal, p.to_eye)), 1.0);
    let diffuse = diffuse_light(p.normal, n_dot_v);
    var mirror = p.normal;
    @if(ANISOTROPY) {
        // A stretched lobe is looked up once, with a normal that is bent round the grain.
        let bent = unit(cross(cross(layers.across, p.to_eye), layers.across));
        let kept = 1.0 - layers.anisotropy * (1.0 - p.roughness);
        mirror = unit(mix(bent, p.normal, (kept * kept) * (kept * kept)));
    }
    let specular = specular_light(mirror, p.to_eye, diffuse, p.roughness) * intensity;

    var under = p.base * diffuse * intensity;
    @if(DIFFUSE_TRANSMISSION) {
        let behind = diffuse_light(-p.normal, 0.0) * intensity;
        under = mix(under, behind * layers.diffuse_transmission_color * layers.attenuation, layers.diffuse_transmission);
    }
    @if(TRANSMISSION) {
        let eta = material.layers.eta;
        let roughness = p.roughness * material.layers.transmission_roughness;
        var seen = refracted(position, p.normal, p.to_eye, layers.thickness, roughness, eta.g);
        @if(DISPERSION) {
            seen.r = refracted(position, p.normal, p.to_eye, layers.thickness, roughness, eta.r).r;
            seen.b = refracted(position, p.normal, p.to_eye, layers.thickness, roughness, eta.b).b;
        }
        under = mix(under, seen * p.base * layers.attenuation / max(frame.exposure, 1e-20), layers.transmission);
    }

    let curve = albedo_curve(p.roughness, n_dot_v);
    var light = base(layers, metal_albedo(curve, layers.f0) * layers.specular, metal_albedo(curve, p.base), under, specular);
    @if(SHEEN) {
        let albedo = layers.sheen_color * sheen_albedo(n_dot_v, layers.sheen_roughness);
        light = light * (1.0 - max_element(albedo)) + albedo * diffuse * intensity;
    }
    @if(CLEARCOAT) {
        light = mix(light, specular_light(layers.coat_normal, p.to_eye, diffuse, layers.coat_roughness) * intensity, layers.coat);
    }
    return light;
}

// The radiance towards the eye from a light in this direction, for an illuminance of one.
fn layered_reflected(layers: Layers, to_light: vec3f) -> vec3f {
    let p = layers.p;
    let front = saturate(dot(p.normal, to_light));
    let back = saturate(-dot(p.normal, to_light));
    // Light from behind is mirrored to the front, where it has the same lobes.
    let mirrored = to_light + p.normal * (2.0 * back);
    let halfway = unit(mirrored + p.to_eye);
    let cosines = vec3f(front + back, clamp(abs(dot(p.normal, p.to_eye)), 1e-4, 1.0), saturate(dot(p.normal, halfway)));
    let alpha = max(p.roughness * p.roughness, 0.002);
    var specular = microfacets(cosines, alpha);
    @if(ANISOTROPY) if layers.anisotropy > 0.0 {
        specular = stretched(layers, cosines, mirrored, halfway, alpha);
    }

    var under = p.base * (front / PI);
    @if(DIFFUSE_TRANSMISSION) {
        under = mix(under, layers.diffuse_transmission_color * layers.attenuation * (back / PI), layers.diffuse_transmission);
    }
    @if(TRANSMISSION) {
        let lobe = microfacets(cosines, max(alpha * material.layers.transmission_roughness, 0.002));
        under = mix(under, p.base * layers.attenuation * (lobe * back), layers.transmission);
    }

    let grazing = fifth_power(1.0 - saturate(dot(p.to_eye, halfway)));
    let dielectric = mix(layers.f0, vec3f(1.0), grazing) * layers.specular;
    var light = base(layers, dielectric, mix(p.base, vec3f(1.0), grazing), under, vec3f(specular * front));
    @if(SHEEN) {
        let roughness = layers.sheen_roughness;
        let albedo = max(sheen_albedo(cosines.y, roughness), sheen_albedo(cosines.x, roughness));
        light = light * (1.0 - max_element(layers.sheen_color) * albedo) + layers.sheen_color * (sheen_lobe(cosines, roughness) * front);
    }
    @if(CLEARCOAT) {
        let normal = layers.coat_normal;
        let n_dot_l = saturate(dot(normal, to_light));
        let coat = vec3f(n_dot_l, max(abs(dot(normal, p.to_eye)), 1e-4), saturate(dot(normal, unit(to_light + p.to_eye))));
        light = mix(light, vec3f(microfacets(coat, max(layers.coat_roughness * layers.coat_roughness, 0.002)) * n_dot_l), layers.coat);
    }
    return light;
}

// Mixes the dielectric and the metal. `under` is what a dielectric sends out of the light that it does not reflect.
fn base(layers: Layers, bare_dielectric: vec3f, bare_metal: vec3f, under: vec3f, specular: vec3f) -> vec3f {
    let dielectric = mix(bare_dielectric, layers.dielectric_film, layers.iridescence);
    let metal = mix(bare_metal, layers.metal_film, layers.iridescence);
    return mix(under * (1.0 - max_element(dielectric)) + dielectric * specular, metal * specular, layers.p.metallic);
}

// `microfacets` with more roughness along the grain.
fn stretched(layers: Layers, cosines: vec3f, to_light: vec3f, halfway: vec3f, alpha: f32) -> f32 {
    let grain = mat2x3f(layers.along, layers.across);
    let alphas = vec2f(mix(alpha, 1.0, layers.anisotropy * layers.anisotropy), alpha);
    let slope = vec3f((halfway * grain) / alphas, cosines.z);
    let spread = max(dot(slope, slope), 1e-6);
    let masking = cosines.x * length(vec3f((layers.p.to_eye * grain) * alphas, cosines.y))
        + cosines.y * length(vec3f((to_light * grain) * alphas, cosines.x));
    return (0.5 / PI) / (alphas.x * alphas.y * spread * spread * max(masking, 1e-9));
}

// The GGX distribution times its height-correlated visibility, for the normal's cosines with the light, the eye and
// the halfway vector.
fn microfacets(cosines: vec3f, alpha: f32) -> f32 {
    let alpha2 = alpha * alpha;
    let squares = cosines * cosines;
    let spread = (1.0 - squares.z) + squares.z * alpha2;
    let masking = dot(cosines.xy, sqrt(squares.yx * (1.0 - alpha2) + alpha2));
    return (0.5 / PI) * alpha2 / (spread * spread * masking);
}

fn max_element(v: vec3f) -> f32 {
    return max(max(v.x, v.y), v.z);
}
