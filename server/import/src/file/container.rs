//! Opens a `.glb` or a `.gltf`, and decides whether its version and extensions can be honoured.

use bytes::Bytes;
use serde::de::DeserializeOwned;

use super::schema::{Document, Header};
use crate::error::{Result, invalid, require, shortened};
use crate::warnings::Warnings;

const SUPPORTED_EXTENSIONS: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "MSFT_lod",
];

const GLB_HEADER_BYTES: usize = 12;
const CHUNK_HEADER_BYTES: usize = 8;

/// The document, and the binary chunk if the file has one.
pub fn open(file: &Bytes, warnings: &Warnings) -> Result<(Document, Option<Bytes>)> {
    let (json, binary) = if file.starts_with(b"glTF") { split_glb(file)? } else { (file.clone(), None) };
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json);
    require!(!json.is_empty(), "the file is empty");
    if let Some(format) = other_format(json) {
        return Err(invalid!(
            "this is {format} file, and Oriel reads only glTF: convert it to .glb, for instance in Blender"
        ));
    }
    require!(
        json.trim_ascii_start().starts_with(b"{"),
        "not a glTF file: it starts with \"{}\", which is neither a .glb's mark nor a JSON object in UTF-8",
        json[..json.len().min(32)].escape_ascii()
    );
    // Some writers pad the JSON chunk with zeros, not spaces.
    let json = &json[..json.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    check_header(&parse(json)?, warnings)?;
    Ok((parse(json)?, binary))
}

/// Names the formats that people most often take for glTF.
fn other_format(file: &[u8]) -> Option<&'static str> {
    const OBJ_STATEMENTS: [&[u8]; 9] = [b"v", b"vn", b"vt", b"f", b"o", b"g", b"s", b"mtllib", b"usemtl"];
    const STL_HEADER_BYTES: usize = 80;
    const STL_TRIANGLE_BYTES: u64 = 50;
    let count = file.get(STL_HEADER_BYTES..).and_then(<[u8]>::split_first_chunk);
    let is_binary_stl = count
        .is_some_and(|(count, rest)| u64::from(u32::from_le_bytes(*count)) * STL_TRIANGLE_BYTES == rest.len() as u64);
    let mut lines = file.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let statement = lines.find(|line| !line.is_empty() && !line.starts_with(b"#")).unwrap_or_default();
    match statement.split(u8::is_ascii_whitespace).next().unwrap_or_default() {
        _ if file.starts_with(b"Kaydara FBX Binary") || file.starts_with(b"; FBX") => Some("an FBX"),
        word if is_binary_stl || word == b"solid" => Some("an STL"),
        b"ply" => Some("a PLY"),
        word => OBJ_STATEMENTS.contains(&word).then_some("an OBJ"),
    }
}

fn split_glb(file: &Bytes) -> Result<(Bytes, Option<Bytes>)> {
    let word = |at: usize| {
        let bytes = file.get(at..).and_then(<[u8]>::first_chunk);
        let word = bytes.ok_or_else(|| invalid!("the .glb is truncated: it ends in a header, at byte {}", file.len()));
        word.map(|bytes| u32::from_le_bytes(*bytes) as usize)
    };
    let (version, length) = (word(4)?, word(8)?);
    require!(version == 2, "the .glb has container version {version}, and only 2 is supported");
    require!(length <= file.len(), "the .glb is truncated: it has {} of the {length} bytes that it states", file.len());

    let (mut json, mut binary) = (None, None);
    let mut at = GLB_HEADER_BYTES;
    while at + CHUNK_HEADER_BYTES <= length {
        let (size, start) = (word(at)?, at + CHUNK_HEADER_BYTES);
        require!(size <= length - start, "the .glb is truncated: the chunk of {size} bytes at {at} runs past its end");
        let chunk = match &file[at + 4..start] {
            b"JSON" => &mut json,
            b"BIN\0" => &mut binary,
            _ => &mut None,
        };
        chunk.get_or_insert_with(|| file.slice(start..start + size));
        at = start + size;
    }
    Ok((json.ok_or_else(|| invalid!("the .glb has no JSON chunk"))?, binary))
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        if error.is_eof() {
            return invalid!("the glTF is truncated: {error}");
        }
        // Tracking the path is slow, so only a file that fails is read again with it.
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json)) {
            Err(located) if located.path().iter().len() > 0 => invalid!("malformed glTF: {located}"),
            _ => invalid!("malformed glTF: {error}"),
        }
    })
}

fn check_header(header: &Header, warnings: &Warnings) -> Result<()> {
    let version = &header.asset.version;
    require!(version.split('.').next() == Some("2"), "asset.version is {version:?}, and only glTF 2 is supported");
    if let Some(least) = &header.asset.min_version {
        require!(least == "2.0", "asset.minVersion asks for glTF {least:?}, and only 2.0 is supported");
    }
    let is_unknown = |name: &&String| !SUPPORTED_EXTENSIONS.contains(&name.as_str());
    let needed: Vec<_> = header.extensions_required.iter().filter(is_unknown).take(10).map(String::as_str).collect();
    require!(needed.is_empty(), "the file requires extensions that are not supported: {}", needed.join(", "));
    for name in header.extensions_used.iter().filter(is_unknown) {
        let message = format!("the extension {name} is not supported, and is ignored");
        warnings.add("gltf_extension_ignored", &shortened(name.clone()), message);
    }
    Ok(())
}
