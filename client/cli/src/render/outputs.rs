//! The files that `oriel render` writes.

use std::path::{Path, PathBuf};

use anyhow::bail;
use oriel_client::v1::{Encoding, OutputKind};
use oriel_client::{Frame, View};
use oriel_export::planes;

use crate::output;

/// A frame's number has at least this many digits, unless the file's name says how many.
const DIGITS: usize = 4;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Outputs {
    /// Write the picture: a .png, a .jpg, - for a PNG on standard output, linear light as .exr or .npy, or a video as
    /// .mp4. Several frames are numbered where the name has ####, or else at its end
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write depth: exactly as .npy, or to look at as .png
    #[arg(long, value_name = "FILE")]
    depth: Option<PathBuf>,
    /// Write which entity owns each pixel, as .npy or .png. --stats then lists the ids
    #[arg(long, value_name = "FILE")]
    pub ids: Option<PathBuf>,
    /// Write world-space normals, as .npy or .png
    #[arg(long, value_name = "FILE")]
    normals: Option<PathBuf>,
    /// Write ambient and sun visibility, as .npy or .png
    #[arg(long, value_name = "FILE")]
    occlusion: Option<PathBuf>,
    /// Print the frame's figures as JSON. Alone, it needs no GPU
    #[arg(long)]
    pub stats: bool,
}

/// An image to write.
pub struct OutputFile<'a> {
    pub kind: OutputKind,
    pub path: &'a Path,
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Png,
    Jpeg,
    Npy,
    Exr,
    Mp4,
}

impl Outputs {
    /// The files to write. They are checked here, before anything slow is done.
    pub fn files(&self, inputs: &[&Path]) -> anyhow::Result<Vec<OutputFile<'_>>> {
        let asked = [
            (OutputKind::Color, &self.output),
            (OutputKind::Depth, &self.depth),
            (OutputKind::Id, &self.ids),
            (OutputKind::Normal, &self.normals),
            (OutputKind::Occlusion, &self.occlusion),
        ];
        let mut files: Vec<OutputFile> = Vec::new();
        for (kind, path) in asked.into_iter().filter_map(|(kind, path)| Some((kind, path.as_deref()?))) {
            let format = format_of(kind, path)?;
            let is_linear = kind == OutputKind::Color && matches!(format, Format::Exr | Format::Npy);
            files.push(OutputFile { kind: if is_linear { OutputKind::LinearColor } else { kind }, path, format });
        }
        let paths: Vec<_> = files.iter().map(|file| file.path).chain(self.stats.then_some(Path::new("-"))).collect();
        output::prepare(inputs, &paths)?;
        Ok(files)
    }
}

fn format_of(kind: OutputKind, path: &Path) -> anyhow::Result<Format> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    Ok(match (extension.as_str(), kind == OutputKind::Color) {
        _ if path == "-" => Format::Png,
        ("png", _) => Format::Png,
        ("jpg" | "jpeg", true) => Format::Jpeg,
        ("exr", true) => Format::Exr,
        ("mp4", true) => Format::Mp4,
        ("npy", _) => Format::Npy,
        (_, true) => bail!("{} must end in .png, .jpg, .exr, .npy or .mp4", path.display()),
        (_, false) => bail!("{} must end in .npy or .png", path.display()),
    })
}

impl OutputFile<'_> {
    /// The view with the image that this needs.
    pub fn asked_of(&self, view: View, quality: u32) -> View {
        match (self.kind, self.format) {
            (OutputKind::Color, Format::Jpeg) => view.jpeg(quality),
            (OutputKind::Color, Format::Mp4) => view.encoded(Encoding::H264, quality),
            (OutputKind::Color, _) => view.png(),
            (kind, _) => view.output(kind),
        }
    }

    /// Writes one still, with its number if it is one of several.
    pub fn write(&self, frame: &Frame, number: Option<u64>) -> anyhow::Result<()> {
        let bytes = match (self.kind, self.format) {
            (OutputKind::Color, _) => frame.image(self.kind)?.1.clone(),
            (_, Format::Exr) => planes::to_exr(frame)?.into(),
            (kind, Format::Npy) => planes::to_npy(frame, kind)?.into(),
            (kind, _) => planes::to_png(frame, kind)?.into(),
        };
        output::write(&number.map_or_else(|| self.path.to_owned(), |number| numbered(self.path, number)), &bytes)
    }

    /// The files that this many frames go to.
    pub fn paths(&self, frames: u64) -> Vec<PathBuf> {
        match self.format {
            Format::Mp4 => vec![self.path.to_owned()],
            _ => (0..frames).map(|number| numbered(self.path, number)).collect(),
        }
    }
}

/// The number goes in place of the last run of `#` in the file's stem, or else after it.
fn numbered(path: &Path, number: u64) -> PathBuf {
    let [stem, extension] = [path.file_stem(), path.extension()].map(|part| part.unwrap_or_default().to_string_lossy());
    let stem = match stem.rsplit_once('#') {
        Some((marked, after)) => {
            let before = marked.trim_end_matches('#');
            format!("{before}{number:0digits$}{after}", digits = marked.len() - before.len() + 1)
        }
        None => format!("{stem}-{number:0DIGITS$}"),
    };
    path.with_file_name(format!("{stem}.{extension}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_goes_where_the_name_has_marks_or_else_at_its_end() {
        for (given, expected) in
            [("a#/walk.png", "a#/walk-0012.png"), ("f###.v2.exr", "f012.v2.exr"), ("#.jpg", "12.jpg")]
        {
            assert_eq!(numbered(Path::new(given), 12), Path::new(expected));
        }
    }
}
