//! glTF files in and out of a real server, judged by their pictures.

#![allow(clippy::unwrap_used)]

mod animation;
mod compression;
mod default_material;
mod export;
mod files;
mod generator;
mod ktx;
mod levels;
mod marks;
mod merge;
#[allow(dead_code)]
#[path = "../../../server/import/tests/import/model.rs"]
mod model;
mod picture;
mod reference_pose;
mod samples;
mod tools;
