//! The files of one case: `NAME.png`, `NAME.json` with what drew it, and `OUTPUT/NAME.png` for the other outputs.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use glam::Vec3;
use image::{
    RgbaImage,
    codecs::png::{CompressionType, FilterType, PngEncoder},
};
use oriel_client::{Camera, Viewpoint};
use percent_encoding::{percent_decode_str, percent_encode_byte};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, picture::Output};

const FORMAT: u32 = 1;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// What made a reference.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Provenance {
    format: u32,
    pub adapter: String,
    pub driver: String,
    server: String,
    /// The entities in the id picture.
    pub entities: Vec<String>,
    /// The camera that was chosen for a case that gives none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub camera: Option<ChosenCamera>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChosenCamera {
    eye: [f32; 3],
    target: [f32; 3],
    fov_y: f32,
    near: f32,
    /// What is added to the eye and to the target, far from the origin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    offsets: Option<[[f32; 3]; 2]>,
}

impl From<Viewpoint> for ChosenCamera {
    fn from(viewpoint: Viewpoint) -> Self {
        let Viewpoint { eye, target, fov_y, near, .. } = viewpoint;
        let offsets = viewpoint.exact().map(|point| (point - point.as_vec3().as_dvec3()).as_vec3().to_array());
        Self {
            eye: eye.into(),
            target: target.into(),
            fov_y,
            near,
            offsets: (offsets != [[0.0; 3]; 2]).then_some(offsets),
        }
    }
}

impl From<ChosenCamera> for Camera {
    fn from(ChosenCamera { eye, target, fov_y, near, offsets }: ChosenCamera) -> Self {
        let [eye_offset, target_offset] = offsets.unwrap_or_default();
        let exact = |point, offset| Vec3::from_array(point).as_dvec3() + Vec3::from_array(offset).as_dvec3();
        Self::look_at_exact(exact(eye, eye_offset), exact(target, target_offset)).fov_y(fov_y).near(near)
    }
}

impl Provenance {
    pub fn new(info: oriel_client::v1::GetServerInfoResponse) -> Self {
        let adapter = info.adapter.unwrap_or_default();
        Self {
            format: FORMAT,
            adapter: adapter.name,
            driver: adapter.driver,
            server: info.version,
            entities: Vec::new(),
            camera: None,
        }
    }

    pub fn of_picture(&self, entities: &[String], camera: Option<ChosenCamera>) -> Self {
        Self { entities: entities.to_vec(), camera, ..self.clone() }
    }
}

#[derive(Clone)]
pub(crate) struct Reference {
    folder: PathBuf,
    stem: String,
}

impl Reference {
    /// A name stays one file name: what some file system would read as more is percent-encoded.
    pub fn new(folder: &Path, name: &str) -> Self {
        let mut stem = String::new();
        for letter in name.chars() {
            match letter.is_ascii_control() || r#"/\:*?"<>|%"#.contains(letter) {
                true => stem.push_str(percent_encode_byte(letter as u8)),
                false => stem.push(letter),
            }
        }
        Self { folder: folder.to_owned(), stem }
    }

    /// The names of the cases that have references in a folder. Every such case has an id picture.
    pub fn names_in(folder: &Path) -> Vec<String> {
        let files = fs::read_dir(folder.join(Output::Id.to_string())).into_iter().flatten().flatten();
        let name = |file: fs::DirEntry| {
            Some(percent_decode_str(file.file_name().to_str()?.strip_suffix(".png")?).decode_utf8().ok()?.into_owned())
        };
        let mut names: Vec<_> = files.filter_map(name).collect();
        names.sort();
        names
    }

    pub fn picture_path(&self, output: Output) -> PathBuf {
        let folder = if output == Output::Color { self.folder.clone() } else { self.folder.join(output.to_string()) };
        folder.join(format!("{}.png", self.stem))
    }

    pub fn provenance_path(&self) -> PathBuf {
        self.folder.join(format!("{}.json", self.stem))
    }

    pub fn picture(&self, output: Output) -> Result<Option<RgbaImage>, Error> {
        let path = self.picture_path(output);
        let decode = |file: Vec<u8>| image::load_from_memory(&file);
        let picture = read(&path)?.map(decode).transpose().map_err(|error| Error::in_file(&path, error))?;
        Ok(picture.map(image::DynamicImage::into_rgba8))
    }

    pub fn provenance(&self) -> Result<Option<Provenance>, Error> {
        self.read_json()
    }

    /// Refuses references of a newer format. Only the format is read, since the other fields may have changed.
    pub fn check_format(&self) -> Result<(), Error> {
        match self.read_json().ok().flatten().and_then(|json: serde_json::Value| json["format"].as_u64()) {
            Some(format) if format > FORMAT.into() => Err(Error::in_file(
                &self.provenance_path(),
                format_args!("has format {format}, which needs a newer oriel"),
            )),
            _ => Ok(()),
        }
    }

    fn read_json<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let path = self.provenance_path();
        let parse = |file: Vec<u8>| serde_json::from_slice(file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file));
        read(&path)?.map(parse).transpose().map_err(|error| Error::in_file(&path, error))
    }

    pub fn write_picture(&self, output: Output, picture: &RgbaImage) -> Result<(), Error> {
        write(&self.picture_path(output), &png(picture, CompressionType::Default)?)
    }

    pub fn write_provenance(&self, provenance: &Provenance) -> Result<(), Error> {
        let text = serde_json::to_string_pretty(provenance).map_err(Error::new)? + "\n";
        write(&self.provenance_path(), text.as_bytes())
    }
}

pub(crate) fn png(picture: &RgbaImage, compression: CompressionType) -> Result<Vec<u8>, Error> {
    let mut file = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut file, compression, FilterType::Adaptive);
    picture.write_with_encoder(encoder).map_err(Error::new)?;
    Ok(file)
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(file) if file.starts_with(LFS_POINTER) => {
            Err(Error::in_file(path, "is a Git LFS pointer; fetch the file with `git lfs pull`"))
        }
        file => file.map(Some).map_err(|error| Error::in_file(path, error)),
    }
}

/// Writes a file, and the folders that lead to it.
pub(crate) fn write(path: &Path, contents: &[u8]) -> Result<(), Error> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, contents)).map_err(|error| Error::in_file(path, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_never_leaves_the_folder() {
        let path = |name| Reference::new(Path::new("golden"), name).picture_path(Output::Color);
        assert_eq!(path("../up"), Path::new("golden/..%2Fup.png"));
        assert_eq!(path("Große Halle v1.2"), Path::new("golden/Große Halle v1.2.png"));
    }
}
