use std::{env, error::Error, fs, path::PathBuf};

const SERVICES: [&str; 3] =
    ["oriel/v1/blob_service.proto", "oriel/v1/render_service.proto", "oriel/v1/world_service.proto"];
const MATERIAL_EXTENSIONS: &str =
    "specular transmission volume diffuse_transmission clearcoat sheen iridescence anisotropy specular_glossiness";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=oriel");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).include_imports(true).open_files(SERVICES)?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    let mut messages = tonic_prost_build::Config::new();
    messages
        .enable_type_names()
        .bytes(["."])
        .btree_map(["."])
        .boxed(".oriel.v1.Entity.file")
        .boxed(".oriel.v1.Entity.animation");
    // Every op is as large as a material, so what few materials have lies behind a pointer.
    for extension in MATERIAL_EXTENSIONS.split(' ') {
        messages.boxed(format!(".oriel.v1.Material.{extension}"));
    }
    tonic_prost_build::configure().compile_fds_with_config(compiler.file_descriptor_set(), messages)?;
    Ok(())
}
