//! Reading a glTF model and the files that it names.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use serde::Deserialize;
use tonic::Code;

use crate::{Error, Result};

/// A `.glb` or `.gltf` model to import. Any path converts into one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Import {
    source: ImportSource,
    pub(crate) root: String,
    pub(crate) scene: Option<u32>,
    pub(crate) replace: bool,
    pub(crate) keep_ids: bool,
    allowed_folders: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
enum ImportSource {
    File(PathBuf),
    Memory(ModelFiles),
}

/// A model's bytes, and those of its external files by URI as written.
#[derive(Clone, Debug)]
pub(crate) struct ModelFiles {
    pub(crate) bytes: Bytes,
    pub(crate) files: BTreeMap<String, Bytes>,
}

impl Import {
    /// A model on disk, with the buffers and images that it names. Its root entity is the file's stem.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let root = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self::new(ImportSource::File(path.to_owned()), root)
    }

    /// A self-contained model in memory.
    pub fn bytes(root: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self::new(ImportSource::Memory(ModelFiles { bytes: bytes.into(), files: BTreeMap::new() }), root.into())
    }

    fn new(source: ImportSource, root: String) -> Self {
        Self { source, root, scene: None, replace: false, keep_ids: false, allowed_folders: Vec::new() }
    }

    /// Names the root entity. Nodes become `ROOT/NAME`, and importing a root again merges the file's changes.
    pub fn root(mut self, root: impl Into<String>) -> Self {
        self.root = root.into();
        self
    }

    /// Deletes what the root holds first, with all that people did to it, in place of merging.
    pub fn replace(mut self) -> Self {
        self.replace = true;
        self
    }

    /// Gives what an Oriel export holds the ids that it had, with no root above it, if none of them is taken.
    pub fn keep_ids(mut self) -> Self {
        self.keep_ids = true;
        self
    }

    /// Imports the scene with this index, and not the file's default one.
    pub fn scene(mut self, scene: u32) -> Self {
        self.scene = Some(scene);
        self
    }

    /// Lets the model name files in this folder too. By default it may only name those in or below its own.
    pub fn allow_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.allowed_folders.push(folder.into());
        self
    }

    /// The id that the root entity will have.
    pub fn root_id(&self) -> &str {
        &self.root
    }

    /// The model's JSON, for what a world does not keep of it, such as the names of its scenes.
    pub fn document(&self) -> Result<serde_json::Value> {
        let bytes = match &self.source {
            ImportSource::Memory(model) => model.bytes.clone(),
            ImportSource::File(path) => read_file(path, u64::MAX)?,
        };
        parse(&bytes).map_err(|error| Error::invalid(format!("{:?} is not glTF: {error}", self.root)))
    }

    /// Fails with `ResourceExhausted`, unread, on a file of more than `limit` bytes.
    pub(crate) fn read(&self, limit: u64) -> Result<ModelFiles> {
        let path = match &self.source {
            ImportSource::Memory(model) => return Ok(model.clone()),
            ImportSource::File(path) => path,
        };
        let bytes = read_file(path, limit)?;
        let mut files = BTreeMap::new();
        // Many URIs can spell one file; it is held once.
        let mut contents: BTreeMap<PathBuf, Bytes> = BTreeMap::new();
        for (uri, is_image) in external_uris(&bytes) {
            let named = |error: Error| error.context(format_args!("{} names {uri:?}", path.display()));
            let file = match self.locate(path, &uri) {
                // The server warns of an image that it was not given, and draws the rest.
                Err(error) if is_image && error.code() != Code::PermissionDenied => continue,
                file => file.map_err(named)?,
            };
            if !contents.contains_key(&file) {
                contents.insert(file.clone(), read_file(&file, limit).map_err(named)?);
            }
            files.insert(uri, contents[&file].clone());
        }
        Ok(ModelFiles { bytes, files })
    }

    /// The real path of the file that a URI names, if the model may name it.
    fn locate(&self, model: &Path, uri: &str) -> Result<PathBuf> {
        let real = |path: &Path| path.canonicalize().map_err(|error| Error::file("read", path, &error));
        let home = real(model.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")))?;
        let allowed = self.allowed_folders.iter().map(|folder| real(folder)).collect::<Result<Vec<_>>>()?;
        let confine = |path: PathBuf| match allowed.iter().chain([&home]).any(|folder| path.starts_with(folder)) {
            true => Ok(path),
            false => Err(Error::local(
                Code::PermissionDenied,
                format!("{} is outside the model's folder; allow its folder to have it read", path.display()),
            )),
        };
        // Once as spelled, so that nothing outside is even looked for, and once with links followed.
        let spelled = confine(without_dots(&home.join(uri_to_path(uri)?)))?;
        let file = confine(real(&spelled)?)?;
        if file.is_file() { Ok(file) } else { Err(Error::invalid(format!("{} is not a file", file.display()))) }
    }
}

impl<P: AsRef<Path>> From<P> for Import {
    fn from(path: P) -> Self {
        Self::file(path)
    }
}

fn read_file(path: &Path, limit: u64) -> Result<Bytes> {
    if let Some(bytes) = path.metadata().ok().map(|file| file.len()).filter(|bytes| *bytes > limit) {
        let message = format!("{} has {bytes} bytes, and the server's limit blob_bytes is {limit}", path.display());
        return Err(Error::local(Code::ResourceExhausted, message));
    }
    std::fs::read(path).map(Bytes::from).map_err(|error| Error::file("read", path, &error))
}

fn uri_to_path(uri: &str) -> Result<PathBuf> {
    // Exporters on Windows write backslashes.
    let uri = uri.replace('\\', "/");
    if uri.split('/').next().is_some_and(|first| first.ends_with(':')) || uri.starts_with("//") {
        return Err(Error::invalid("only files are read, by their path from the model: put it beside the model"));
    }
    let decoded = percent_encoding::percent_decode_str(&uri).decode_utf8();
    Ok(PathBuf::from(&*decoded.map_err(|_| Error::invalid("its percent escapes are not UTF-8"))?))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            component => plain.push(component),
        }
    }
    plain
}

#[derive(Default, Deserialize)]
struct Resources<'a> {
    #[serde(default, borrow)]
    buffers: Vec<Resource<'a>>,
    #[serde(default, borrow)]
    images: Vec<Resource<'a>>,
}

#[derive(Deserialize)]
struct Resource<'a> {
    #[serde(default, borrow)]
    uri: Cow<'a, str>,
}

fn parse<'a, T: Deserialize<'a>>(model: &'a [u8]) -> serde_json::Result<T> {
    const GLB_JSON_OFFSET: usize = 20;
    let json = if model.starts_with(b"glTF") { model.get(GLB_JSON_OFFSET..).unwrap_or_default() } else { model };
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    // This reads one value and stops, so a binary chunk may follow.
    T::deserialize(&mut serde_json::Deserializer::from_slice(json))
}

/// The URIs of the files that a model names, each with whether it is an image's. A model that does not parse names
/// nothing here, and the server says what is wrong with it.
fn external_uris(model: &[u8]) -> Vec<(String, bool)> {
    let document: Resources = parse(model).unwrap_or_default();
    let embedded =
        |uri: &str| uri.is_empty() || uri.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("data:"));
    let buffers = document.buffers.into_iter().map(|buffer| (buffer.uri, false));
    let uris = buffers.chain(document.images.into_iter().map(|image| (image.uri, true)));
    uris.filter(|(uri, _)| !embedded(uri)).map(|(uri, is_image)| (uri.into_owned(), is_image)).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// A folder with `model/scene.gltf`, which names `uri`, and `private.bin` beside `model/`.
    fn model_naming(uri: &str) -> (tempfile::TempDir, Import) {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir_all(folder.path().join("model/maps")).unwrap();
        fs::write(folder.path().join("private.bin"), "private").unwrap();
        fs::write(folder.path().join("model/maps/bois doré 100%.png"), "wood").unwrap();
        let json = serde_json::json!({ "buffers": [{ "uri": uri }], "images": [{ "uri": "lost.png" }, { "uri": "data:,x" }, { "bufferView": 0 }] });
        let path = folder.path().join("model/scene.gltf");
        fs::write(&path, format!("\u{feff}{json:#}").replace('\n', "\r\n")).unwrap();
        (folder, Import::file(path))
    }

    #[test]
    fn every_spelling_of_a_name_finds_its_file() {
        for uri in [
            "maps/bois doré 100%.png",
            "maps/bois%20dor%C3%A9%20100%25.png",
            "./maps/../maps/bois doré 100%.png",
            "maps\\bois doré 100%.png",
        ] {
            let (_folder, import) = model_naming(uri);
            assert_eq!(import.read(u64::MAX).unwrap().files, BTreeMap::from([(uri.to_owned(), Bytes::from("wood"))]));
        }
    }

    #[test]
    fn a_file_outside_the_folder_is_read_only_when_allowed() {
        for uri in ["../private.bin", "%2E%2E%2Fprivate.bin", "maps/../../private.bin", "..\\private.bin"] {
            let (folder, import) = model_naming(uri);
            assert_eq!(import.read(u64::MAX).unwrap_err().code(), Code::PermissionDenied, "{uri}");
            assert_eq!(import.allow_folder(folder.path()).read(u64::MAX).unwrap().files[uri], "private");
        }
    }

    #[test]
    fn an_absolute_path_does_not_leave_the_folder() {
        let elsewhere = tempfile::NamedTempFile::new().unwrap();
        let (_folder, import) = model_naming(elsewhere.path().to_str().unwrap());
        assert_eq!(import.read(u64::MAX).unwrap_err().code(), Code::PermissionDenied);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_does_not_leave_the_folder() {
        let (folder, import) = model_naming("link.bin");
        std::os::unix::fs::symlink(folder.path().join("private.bin"), folder.path().join("model/link.bin")).unwrap();
        assert_eq!(import.read(u64::MAX).unwrap_err().code(), Code::PermissionDenied);
    }

    #[test]
    fn a_url_a_folder_and_a_missing_file_are_named() {
        for (uri, cause) in [("https://host.invalid/a.png", "only files"), ("maps", "not a file"), ("gone.bin", "read")]
        {
            let error = model_naming(uri).1.read(u64::MAX).unwrap_err();
            assert!(error.message().contains(uri) && error.message().contains(cause), "{error}");
        }
    }

    #[test]
    fn a_glb_may_name_files_too() {
        let glb = [b"glTF".as_slice(), &[0; 16], br#"{"buffers":[{},{"uri":"more.bin"}]}  "#, &[0xff; 9]].concat();
        assert_eq!(external_uris(&glb), [("more.bin".to_owned(), false)]);
        assert!(external_uris(b"glTF\x02").is_empty());
    }
}
