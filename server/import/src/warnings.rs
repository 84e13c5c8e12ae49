//! What was accepted but not wholly honoured.

use std::cell::RefCell;
use std::collections::BTreeMap;

use oriel_proto::{Reference, v1};
use oriel_scene::SubjectKind;

use crate::error::shortened;

/// The warnings of an import. Only the first message for each code and subject is kept, except by `add_each`.
#[derive(Default)]
pub struct Warnings(RefCell<BTreeMap<(&'static str, String, usize), String>>);

impl Warnings {
    pub fn add(&self, code: &'static str, subject: &str, message: impl Into<String>) {
        self.0.borrow_mut().entry((code, subject.to_owned(), 0)).or_insert_with(|| shortened(message.into()));
    }

    /// Adds a warning even if there is already one with this code and subject.
    pub fn add_each(&self, code: &'static str, subject: &str, message: String) {
        let mut all = self.0.borrow_mut();
        let number = all.len() + 1;
        all.insert((code, subject.to_owned(), number), shortened(message));
    }

    pub fn take(&self) -> Vec<(v1::Warning, SubjectKind)> {
        let warning = |((code, subject, _), message): ((&str, _, _), _)| {
            (v1::Warning { code: code.into(), subject, message }, subject_kind(code))
        };
        self.0.take().into_iter().map(warning).collect()
    }
}

fn subject_kind(code: &str) -> SubjectKind {
    match code {
        "gltf_primitive_skipped" | "gltf_vertices_mended" => |id| Reference::Mesh(id),
        "gltf_texture_skipped" | "gltf_alpha_mode_unknown" => |id| Reference::Material(id),
        _ => |id| Reference::Entity(id),
    }
}
