//! The shaders. Internal to `oriel-server`: its API can change in any release.
//!
//! They are written in [WESL](https://wesl-lang.dev), which is WGSL with imports and `@if` flags, so that each
//! pipeline holds only the code that it runs.

use wesl::syntax::PathOrigin;
use wesl::{ModulePath, VirtualResolver, Wesl};

/// The name and the source of each file of `wesl/`.
const MODULES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// A shader that does not link.
#[derive(Debug, thiserror::Error)]
#[error("shader {root} with flags {flags:?}: {message}")]
pub struct LinkError {
    root: String,
    flags: Vec<String>,
    message: String,
}

/// The WGSL of the entry points in `wesl/ROOT.wesl`, with `flags` on and every other flag off.
pub fn link(root: &str, flags: &[&str]) -> Result<String, LinkError> {
    let mut resolver = VirtualResolver::new();
    for &(name, source) in MODULES {
        resolver.add_module(module_path(name), source.into());
    }
    let mut linker = Wesl::new("").set_custom_resolver(resolver);
    linker.set_missing_feature_behavior(false).set_features(flags.iter().map(|flag| (flag, true)));
    linker.compile(&module_path(root)).map(|linked| linked.to_string()).map_err(|error| LinkError {
        root: root.to_owned(),
        flags: flags.iter().map(|&flag| flag.to_owned()).collect(),
        message: error.to_string(),
    })
}

fn module_path(name: &str) -> ModulePath {
    ModulePath::new(PathOrigin::Absolute, vec![name.to_owned()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_that_is_off_leaves_its_code_out() {
        assert!(!link("shade", &["UNLIT"]).unwrap().contains("textureSample"));
        assert!(link("shade", &["UNLIT", "BASE_COLOR_TEXTURE", "UV0"]).unwrap().contains("textureSample"));
    }

    #[test]
    fn an_unknown_shader_is_named() {
        assert!(link("absent", &[]).unwrap_err().to_string().contains("absent"));
    }
}
