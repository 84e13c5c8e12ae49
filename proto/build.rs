use std::{env, error::Error, fs, path::PathBuf};

const SERVICES: [&str; 3] =
    ["oriel/v1/blob_service.proto", "oriel/v1/render_service.proto", "oriel/v1/world_service.proto"];

include!("src/boxed.rs");

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=oriel");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).include_imports(true).open_files(SERVICES)?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    let mut messages = tonic_prost_build::Config::new();
    messages.enable_type_names().bytes(["."]).btree_map(["."]);
    for field in BOXED_FIELDS {
        messages.boxed(field);
    }
    tonic_prost_build::configure().compile_fds_with_config(compiler.file_descriptor_set(), messages)?;
    Ok(())
}
