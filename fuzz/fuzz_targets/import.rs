//! Any bytes are refused, or imported and played. Neither the importer, an image decoder nor the world panics.

#![no_main]

#[path = "../../server/import/tests/import/play.rs"]
mod play;

use bytes::Bytes;
use oriel_proto::BlobId;
use oriel_proto::v1::{GltfImport, op::Kind};
use oriel_scene::{EditContext, Limits, PreparedEdit, World};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let import = GltfImport { root: "root".into(), blob: BlobId([0; 32]).to_string(), ..Default::default() };
    let context = EditContext {
        blobs: &|_| Ok(Some(Bytes::copy_from_slice(file))),
        importer: oriel_import::import,
        limits: &Limits { import_bytes: 64 << 20, image_bytes: 16 << 20, entities: 100_000, ..Limits::default() },
        ..EditContext::INLINE
    };
    let mut world = World::default();
    if PreparedEdit::new(vec![Kind::ImportGltf(import).into()], context)
        .and_then(|edit| world.apply(edit, false))
        .is_ok()
    {
        world.settle();
        play::every_clip(&mut world);
    }
});
