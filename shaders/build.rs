//! Embeds every file of `wesl/`.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=wesl");
    let mut paths = fs::read_dir("wesl")?.map(|entry| entry?.path().canonicalize()).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "wesl"));
    paths.sort();
    let entry = |path: &PathBuf| format!("({:?}, include_str!({path:?})),", path.file_stem().unwrap_or_default());
    let entries: String = paths.iter().map(entry).collect();
    let out_dir = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(PathBuf::from(out_dir).join("modules.rs"), format!("&[{entries}]"))
}
