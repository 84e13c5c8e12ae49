// The build script includes this file too.

/// The fields that lie behind a pointer. Every op is as large as the largest, so it must not hold what few of them use.
#[doc(hidden)]
pub const BOXED_FIELDS: [&str; 11] = [
    ".oriel.v1.Entity.animation",
    ".oriel.v1.Entity.file",
    ".oriel.v1.Material.anisotropy",
    ".oriel.v1.Material.clearcoat",
    ".oriel.v1.Material.diffuse_transmission",
    ".oriel.v1.Material.iridescence",
    ".oriel.v1.Material.sheen",
    ".oriel.v1.Material.specular",
    ".oriel.v1.Material.specular_glossiness",
    ".oriel.v1.Material.transmission",
    ".oriel.v1.Material.volume",
];
